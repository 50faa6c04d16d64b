#include "runtime/borrow.h"
#include "vulkan/queue.h"

namespace trefoil::vulkan {

using namespace detail;
using detail::vulkan::Adapter;
using detail::vulkan::DeviceInContext;

namespace {

std::unique_ptr<Adapter> usable_adapter(const Instance &instance, VkPhysicalDevice device,
                                        const VkDeviceCreateInfo *created_with) {
    require(instance.handle != VK_NULL_HANDLE && instance.lookup != nullptr,
            "instance.handle or instance.lookup is null");
    require(instance.api_version >= VK_API_VERSION_1_1, "instance.api_version is under 1.1");
    require(device != VK_NULL_HANDLE, "physical_device is null");
    auto adapter = std::make_unique<Adapter>(instance, device, created_with);
    adapter->require_usable();
    return adapter;
}

} // namespace

Result<Wishes> Wishes::query(const Instance &instance, VkPhysicalDevice physical_device) {
    return guarded("query wishes", [&] {
        Wishes wishes;
        wishes.adapter_ = usable_adapter(instance, physical_device, nullptr);
        return wishes;
    });
}

std::span<const char *const> Wishes::extensions() const { return adapter_->extensions(); }
const VkPhysicalDeviceFeatures2 *Wishes::features() const { return &adapter_->features(); }
uint32_t Wishes::queue_family() const { return adapter_->family.value_or(0); }

Result<Device> borrow_device(const DeviceHandles &handles, const DeviceOptions &options) {
    return guarded("borrow_device", [&] {
        require(handles.device != VK_NULL_HANDLE && handles.queue != VK_NULL_HANDLE,
                "device or queue is null");
        require(handles.created_with != nullptr, "created_with is null");
        auto adapter = usable_adapter(handles.instance, handles.physical_device, handles.created_with);
        adapter->use_family(handles.queue_family);
        return Access::device(device_in(std::move(adapter), handles), options);
    });
}

Result<Buffer> borrow_buffer(const Device &device, VkBuffer buffer, std::size_t bytes) {
    return guarded("borrow_buffer", [&] {
        const auto &context = backend_as<DeviceInContext>(device, Api::vulkan).context();
        require(buffer != VK_NULL_HANDLE, "buffer is null");
        VkMemoryRequirements needs{};
        context.calls.vkGetBufferMemoryRequirements(context.device, buffer, &needs);
        require(bytes <= needs.size, "bytes is ", bytes, ", but the buffer has at most ", needs.size);
        auto memory = std::make_unique<detail::vulkan::VulkanMemory>();
        memory->buffer = buffer;
        memory->origin = context.address_of(buffer);
        return borrowed_buffer(device, std::move(memory), bytes);
    });
}

Status begin_recording(Stream &stream, VkCommandBuffer commands) {
    return guarded("begin_recording", [&] {
        StreamState &state = Access::state(stream);
        backend_of(state.device(), Api::vulkan);
        require(commands != VK_NULL_HANDLE, "commands is null");
        state.begin_recording([&](Queue &queue) { detail::vulkan::record_into(queue, commands); });
        state.release();
    });
}

} // namespace trefoil::vulkan
