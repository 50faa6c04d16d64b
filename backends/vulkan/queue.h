#pragma once

#include "vulkan/allocator.h"

namespace trefoil::detail::vulkan {

std::unique_ptr<Queue> make_queue(const Context &context, const Allocator &allocator);

} // namespace trefoil::detail::vulkan
