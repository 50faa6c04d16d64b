#pragma once

#include "vulkan/allocator.h"

namespace trefoil::detail::vulkan {

std::unique_ptr<Queue> make_queue(const Context &context, const Allocator &allocator);
/// Queue::begin_recording, into the engine's command buffer. end_recording then returns null.
void record_into(Queue &queue, VkCommandBuffer borrowed);

} // namespace trefoil::detail::vulkan
