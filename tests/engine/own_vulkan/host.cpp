// Uses its own Vulkan device and allocator, and in between a device that Trefoil opens.
#if OWN_VOLK
#include <volk.h>
#endif
#include <vk_mem_alloc.h>

#include <print>

#include <trefoil/trefoil.h>

#include "../must.h"

namespace {

bool trefoil_fills_a_buffer() {
    using namespace trefoil;
    const Device device = must(Device::open(Api::vulkan));
    Stream stream = must(Stream::create(device));
    const Buffer buffer = must(device.allocate(4));
    const Tensor word(buffer, DType::i32, {1});
    uint32_t found = 0;
    return stream.fill(word, 42) && stream.download(std::as_writable_bytes(std::span(&found, 1)), word) &&
           found == 42;
}

bool host_allocates_a_buffer(VkInstance instance, VkPhysicalDevice physical_device, VkDevice device) {
    const VmaVulkanFunctions functions{vkGetInstanceProcAddr, vkGetDeviceProcAddr};
    const VmaAllocatorCreateInfo info{.physicalDevice = physical_device,
                                      .device = device,
                                      .pVulkanFunctions = &functions,
                                      .instance = instance};
    VmaAllocator allocator = nullptr;
    vmaCreateAllocator(&info, &allocator);
    const VkBufferCreateInfo wanted{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 16, .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    const VmaAllocationCreateInfo anywhere{.usage = VMA_MEMORY_USAGE_AUTO};
    VkBuffer buffer = VK_NULL_HANDLE;
    VmaAllocation allocation = nullptr;
    const VkResult result = vmaCreateBuffer(allocator, &wanted, &anywhere, &buffer, &allocation, nullptr);
    vmaDestroyBuffer(allocator, buffer, allocation);
    vmaDestroyAllocator(allocator);
    return result == VK_SUCCESS;
}

} // namespace

int main() {
    VkInstance instance = VK_NULL_HANDLE;
    const VkInstanceCreateInfo instance_info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
#if OWN_VOLK
    volkInitialize();
#endif
    vkCreateInstance(&instance_info, nullptr, &instance);
#if OWN_VOLK
    volkLoadInstance(instance);
#endif
    uint32_t count = 1;
    VkPhysicalDevice physical_device = VK_NULL_HANDLE;
    vkEnumeratePhysicalDevices(instance, &count, &physical_device);
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
    const VkDeviceCreateInfo device_info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                         .queueCreateInfoCount = 1,
                                         .pQueueCreateInfos = &queue};
    VkDevice device = VK_NULL_HANDLE;
    vkCreateDevice(physical_device, &device_info, nullptr, &device);

    std::println("trefoil {:d}", trefoil_fills_a_buffer());
    std::println("host {:d}", host_allocates_a_buffer(instance, physical_device, device));
    vkDestroyDevice(device, nullptr);
    vkDestroyInstance(instance, nullptr);
}
