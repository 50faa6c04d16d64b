// An open logical device, and the objects that it shares with its queues.
#pragma once

#include <mutex>

#include "vulkan/adapter.h"

namespace trefoil::detail::vulkan {

struct Context {
    explicit Context(std::unique_ptr<Adapter> chosen)
        : adapter(std::move(chosen)), device(adapter->create_device()) {
        volkLoadDeviceTable(&calls, device);
        calls.vkGetDeviceQueue(device, *adapter->family, 0, &queue);
    }
    Context(const Context &) = delete;
    Context &operator=(const Context &) = delete;
    ~Context() { calls.vkDestroyDevice(device, nullptr); }

    std::unique_ptr<Adapter> adapter;
    VkDevice device;
    VolkDeviceTable calls{};
    VkQueue queue = VK_NULL_HANDLE;
    mutable std::mutex queue_mutex;
};

/// Owns an object of a device.
template <class Handle, auto destroy> class Owned {
  public:
    explicit Owned(const Context &context) : context_(context) {}
    Owned(const Owned &) = delete;
    Owned &operator=(const Owned &) = delete;
    ~Owned() { (context_.calls.*destroy)(context_.device, handle, nullptr); }

    Handle handle = VK_NULL_HANDLE;

  private:
    const Context &context_;
};

/// Calls a device function of the `context_` in scope.
#define TREFOIL_VULKAN_CALL(function, ...)                                                                   \
    check(context_.calls.function(context_.device, __VA_ARGS__), #function)

struct Pipeline final : Program {
    explicit Pipeline(const Context &context) : layout(context), pipeline(context) {}

    Owned<VkPipelineLayout, &VolkDeviceTable::vkDestroyPipelineLayout> layout;
    Owned<VkPipeline, &VolkDeviceTable::vkDestroyPipeline> pipeline;
    bool spilled = false;
};

} // namespace trefoil::detail::vulkan
