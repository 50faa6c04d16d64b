// Running on an engine's own Vulkan device, buffers and command buffers. docs/interop.md has the rules.
#pragma once

#include <mutex>

#include <vulkan/vulkan_core.h>

#include "trefoil/stream.h"

namespace trefoil::detail::vulkan {
class Adapter;
}

namespace trefoil::vulkan {

struct Instance {
    VkInstance handle = VK_NULL_HANDLE;
    uint32_t api_version = 0;                   ///< From its VkApplicationInfo; at least 1.1.
    PFN_vkGetInstanceProcAddr lookup = nullptr; ///< The engine's vkGetInstanceProcAddr.
};

/// What to create a device with, so that kernels can use all that a physical device offers.
class Wishes {
  public:
    /// Refuses a physical device that cannot run Trefoil.
    [[nodiscard]] static Result<Wishes> query(const Instance &instance, VkPhysicalDevice physical_device);

    [[nodiscard]] std::span<const char *const> extensions() const;
    /// A chain for VkDeviceCreateInfo::pNext, which lives as long as this.
    [[nodiscard]] const VkPhysicalDeviceFeatures2 *features() const;
    [[nodiscard]] uint32_t queue_family() const;

  private:
    Wishes() = default;
    std::shared_ptr<const detail::vulkan::Adapter> adapter_;
};

struct DeviceHandles {
    Instance instance;
    VkPhysicalDevice physical_device = VK_NULL_HANDLE;
    VkDevice device = VK_NULL_HANDLE;
    /// What `device` was created with. Kernels use only the features that it enables.
    const VkDeviceCreateInfo *created_with = nullptr;
    /// For uploads, and all other work that goes into no command buffer of the engine's.
    VkQueue queue = VK_NULL_HANDLE;
    uint32_t queue_family = 0;
    /// Held around each submit to `queue`. It is needed if the engine's threads submit there meanwhile.
    std::mutex *queue_mutex = nullptr;
};

[[nodiscard]] Result<Device> borrow_device(const DeviceHandles &handles, const DeviceOptions &options = {});

/// The first `bytes` of a buffer that has memory bound, and the usages SHADER_DEVICE_ADDRESS, TRANSFER_SRC
/// and TRANSFER_DST. Its device address and `bytes` are multiples of 16.
[[nodiscard]] Result<Buffer> borrow_buffer(const Device &device, VkBuffer buffer, std::size_t bytes);

/// Stream::begin_recording, but into a command buffer that the engine has begun, outside a render pass. It
/// first waits for the stream's earlier work. The Recording from end_recording cannot be replayed. Keep it
/// until the command buffer has run for the last time, since it keeps the commands' memory alive.
[[nodiscard]] Status begin_recording(Stream &stream, VkCommandBuffer commands);

} // namespace trefoil::vulkan
