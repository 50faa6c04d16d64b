// Buffers, suballocated by VMA.
#pragma once

#include "vulkan/context.h"

namespace trefoil::detail::vulkan {

/// Its device address is its `origin`.
struct VulkanMemory : Memory {
    VkBuffer buffer = VK_NULL_HANDLE;
    std::byte *mapped = nullptr; ///< For host memory, which is coherent.
};

enum class Place { device, host };

class Allocator {
  public:
    virtual ~Allocator() = default;
    [[nodiscard]] virtual std::unique_ptr<VulkanMemory> allocate(std::size_t bytes, Place place) const = 0;
};

std::unique_ptr<Allocator> make_allocator(const Context &context);

} // namespace trefoil::detail::vulkan
