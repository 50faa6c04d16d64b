// An open logical device, and the objects that it shares with its queues.
#pragma once

#include <mutex>

#include "vulkan/adapter.h"

namespace trefoil::detail::vulkan {

struct Context {
    /// Creates the device, unless it is given the engine's.
    explicit Context(std::unique_ptr<Adapter> chosen, const trefoil::vulkan::DeviceHandles &engine = {})
        : adapter(std::move(chosen)), borrowed(engine.device != VK_NULL_HANDLE),
          device(borrowed ? engine.device : adapter->create_device()),
          calls(device_calls(adapter->instance, device)), queue(engine.queue),
          queue_mutex(engine.queue_mutex != nullptr ? *engine.queue_mutex : own_mutex) {
        if (!borrowed) {
            calls.vkGetDeviceQueue(device, adapter->family.value_or(0), 0, &queue);
        }
    }
    Context(const Context &) = delete;
    Context &operator=(const Context &) = delete;
    ~Context() {
        if (!borrowed) {
            calls.vkDestroyDevice(device, nullptr);
        }
    }

    [[nodiscard]] VkDeviceAddress address_of(VkBuffer buffer) const {
        const VkBufferDeviceAddressInfo query{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                              .buffer = buffer};
        return (adapter->version >= VK_API_VERSION_1_2 ? calls.vkGetBufferDeviceAddress
                                                       : calls.vkGetBufferDeviceAddressKHR)(device, &query);
    }

    std::unique_ptr<Adapter> adapter;
    bool borrowed;
    VkDevice device;
    VolkDeviceTable calls;
    VkQueue queue;
    std::mutex own_mutex;
    std::mutex &queue_mutex;
};

/// Owns an object of a device.
template <class Handle, auto destroy> class Owned {
  public:
    explicit Owned(const Context &context) : context_(context) {}
    Owned(const Owned &) = delete;
    Owned &operator=(const Owned &) = delete;
    ~Owned() { (context_.calls.*destroy)(context_.device, handle, nullptr); }

    /// Calls a vkCreate function. One that fails may leave anything in its result.
    template <class Function, class... Args> void create(const char *call, Function function, Args... args) {
        Handle made = VK_NULL_HANDLE;
        check((context_.calls.*function)(context_.device, args..., nullptr, &made), call);
        handle = made;
    }

    Handle handle = VK_NULL_HANDLE;

  private:
    const Context &context_;
};

#define TREFOIL_VULKAN_CREATE(owned, function, ...)                                                          \
    (owned).create(#function, &VolkDeviceTable::function, __VA_ARGS__)

/// Calls a device function of the `context_` in scope.
#define TREFOIL_VULKAN_CALL(function, ...)                                                                   \
    check(context_.calls.function(context_.device, __VA_ARGS__), #function)

struct Pipeline final : Program {
    explicit Pipeline(const Context &context) : layout(context), pipeline(context) {}

    Owned<VkPipelineLayout, &VolkDeviceTable::vkDestroyPipelineLayout> layout;
    Owned<VkPipeline, &VolkDeviceTable::vkDestroyPipeline> pipeline;
    bool spilled = false;
};

class DeviceInContext : public BackendDevice {
  public:
    [[nodiscard]] virtual const Context &context() const = 0;
};

std::unique_ptr<BackendDevice> device_in(std::unique_ptr<Adapter> adapter,
                                         const trefoil::vulkan::DeviceHandles &engine);

} // namespace trefoil::detail::vulkan
