// An engine, with a volk of its own, that lends Trefoil its Vulkan device, buffer and command buffer.
#define VOLK_IMPLEMENTATION
#include <volk.h>

#include <bit>
#include <cstring>

#include "interop/work.h"
#include "trefoil/vulkan.h"

using namespace trefoil;

namespace {

struct HostBuffer {
    HostBuffer(VkPhysicalDevice physical, VkDevice device) {
        const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                      .size = sizeof(Values),
                                      .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                                               VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                               VK_BUFFER_USAGE_TRANSFER_DST_BIT};
        expect(vkCreateBuffer(device, &info, nullptr, &buffer) == VK_SUCCESS);
        VkMemoryRequirements needs{};
        vkGetBufferMemoryRequirements(device, buffer, &needs);
        VkPhysicalDeviceMemoryProperties kinds{};
        vkGetPhysicalDeviceMemoryProperties(physical, &kinds);
        for (uint32_t i = 0; i < kinds.memoryTypeCount; i++) {
            if ((kinds.memoryTypes[i].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) == 0) {
                needs.memoryTypeBits &= ~(1U << i);
            }
        }
        const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                              .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
        const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                              static_cast<uint32_t>(std::countr_zero(needs.memoryTypeBits))};
        expect(vkAllocateMemory(device, &allocation, nullptr, &memory) == VK_SUCCESS);
        vkBindBufferMemory(device, buffer, memory, 0);
        vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    }

    VkBuffer buffer = VK_NULL_HANDLE;
    VkDeviceMemory memory = VK_NULL_HANDLE;
    void *mapped = nullptr;
};

Capabilities run_on(const vulkan::DeviceHandles &handles, VkCommandBuffer commands, const HostBuffer &host) {
    const Device device = must(vulkan::borrow_device(handles));
    Stream stream = must(Stream::create(device));
    const Work work(device, stream);
    const Buffer first = must(vulkan::borrow_buffer(device, host.buffer, sizeof(Values)));
    const Buffer second = must(vulkan::borrow_buffer(device, host.buffer, sizeof(Values)));

    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    vkBeginCommandBuffer(commands, &begin);
    vkCmdUpdateBuffer(commands, host.buffer, 0, sizeof before, before.data());
    must(vulkan::begin_recording(stream, commands));
    work.encode(stream, first, second);
    const Recording kept = must(stream.end_recording());
    const VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                                  VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &to_host, 0, nullptr, 0, nullptr);
    vkEndCommandBuffer(commands);

    const VkSubmitInfo submit{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    vkQueueSubmit(handles.queue, 1, &submit, VK_NULL_HANDLE);
    vkQueueWaitIdle(handles.queue);
    expect(*static_cast<const Values *>(host.mapped) == after);

    expect(refused(stream.replay(kept), "the engine submits it"));
    expect(refused(vulkan::borrow_buffer(device, host.buffer, 1 << 20), "the buffer has at most"));
    return device.capabilities();
}

Capabilities run_with(vulkan::DeviceHandles handles, const void *features,
                      std::span<const char *const> extensions) {
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                        .queueFamilyIndex = handles.queue_family,
                                        .queueCount = 1,
                                        .pQueuePriorities = &priority};
    const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = features,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queue,
                                  .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                  .ppEnabledExtensionNames = extensions.data()};
    expect(vkCreateDevice(handles.physical_device, &info, nullptr, &handles.device) == VK_SUCCESS);
    vkGetDeviceQueue(handles.device, handles.queue_family, 0, &handles.queue);
    const VkDeviceCreateInfo without_features{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
    handles.created_with = &without_features;
    expect(refused(vulkan::borrow_device(handles), "bufferDeviceAddress"));
    handles.created_with = &info;

    const VkCommandPoolCreateInfo pool_info{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                            .queueFamilyIndex = handles.queue_family};
    VkCommandPool pool = VK_NULL_HANDLE;
    vkCreateCommandPool(handles.device, &pool_info, nullptr, &pool);
    const VkCommandBufferAllocateInfo commands_info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                    .commandPool = pool,
                                                    .commandBufferCount = 1};
    VkCommandBuffer commands = VK_NULL_HANDLE;
    vkAllocateCommandBuffers(handles.device, &commands_info, &commands);
    const HostBuffer host(handles.physical_device, handles.device);

    const Capabilities capabilities = run_on(handles, commands, host);

    vkDestroyBuffer(handles.device, host.buffer, nullptr);
    vkFreeMemory(handles.device, host.memory, nullptr);
    vkDestroyCommandPool(handles.device, pool, nullptr);
    vkDestroyDevice(handles.device, nullptr);
    return capabilities;
}

} // namespace

int main() {
    expect(volkInitialize() == VK_SUCCESS);
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                    .pApplicationInfo = &application};
    vulkan::DeviceHandles handles{
        .instance = {.api_version = application.apiVersion, .lookup = vkGetInstanceProcAddr}};
    expect(vkCreateInstance(&info, nullptr, &handles.instance.handle) == VK_SUCCESS);
    volkLoadInstance(handles.instance.handle);
    uint32_t count = 1;
    vkEnumeratePhysicalDevices(handles.instance.handle, &count, &handles.physical_device);

    const vulkan::Wishes wishes = must(vulkan::Wishes::query(handles.instance, handles.physical_device));
    handles.queue_family = wishes.queue_family();
    const Capabilities all = run_with(handles, wishes.features(), wishes.extensions());
    expect(all.half2 && all.subgroup_size > 0);

    // An engine with features of its own choice, and only those that Trefoil cannot do without.
    VkPhysicalDeviceVulkan11Features v11{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                         .storageBuffer16BitAccess = VK_TRUE};
    const VkPhysicalDeviceVulkan12Features v12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                               .pNext = &v11,
                                               .bufferDeviceAddress = VK_TRUE};
    const Capabilities least = run_with(handles, &v12, {});
    expect(!least.half2 && least.subgroup_size == 0 && !least.matrix_f16 && !least.workgroup_ordering);

    vkDestroyInstance(handles.instance.handle, nullptr);
}
