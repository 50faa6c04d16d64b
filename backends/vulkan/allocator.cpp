#include "vulkan/allocator.h"

// VMA is compiled in an unnamed namespace, so that an engine's own copy does not clash with it. The
// standard headers that it includes must therefore come first.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cassert>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <shared_mutex>
#include <type_traits>
#include <utility>

#define VMA_IMPLEMENTATION
#define VMA_CALL_PRE static
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 1
#define VMA_STATS_STRING_ENABLED 0
#define VMA_ASSERT(condition) // The library never aborts.

namespace trefoil::detail::vulkan {
namespace {

#include <vk_mem_alloc.h>

class Allocation final : public VulkanMemory {
  public:
    explicit Allocation(VmaAllocator allocator) : allocator_(allocator) {}
    Allocation(const Allocation &) = delete;
    Allocation &operator=(const Allocation &) = delete;
    ~Allocation() override { vmaDestroyBuffer(allocator_, buffer, allocation); }

    VmaAllocation allocation = nullptr;

  private:
    VmaAllocator allocator_;
};

class VmaBackedAllocator final : public Allocator {
  public:
    explicit VmaBackedAllocator(const Context &context) : context_(context) {
        const Instance &instance = context.adapter->instance;
        const VmaVulkanFunctions functions{instance.lookup,
                                           TREFOIL_FUNCTION_OF(instance, vkGetDeviceProcAddr)};
        const VmaAllocatorCreateInfo info{.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT,
                                          .physicalDevice = context.adapter->handle,
                                          .device = context.device,
                                          .pVulkanFunctions = &functions,
                                          .instance = instance.handle,
                                          .vulkanApiVersion = context.adapter->version};
        check(vmaCreateAllocator(&info, &allocator_), "vmaCreateAllocator");
    }
    VmaBackedAllocator(const VmaBackedAllocator &) = delete;
    VmaBackedAllocator &operator=(const VmaBackedAllocator &) = delete;
    ~VmaBackedAllocator() override { vmaDestroyAllocator(allocator_); }

    [[nodiscard]] std::unique_ptr<VulkanMemory> allocate(std::size_t bytes, Place place) const override {
        const VkBufferCreateInfo buffer{
            .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
            .size = bytes,
            .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                     VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
        // Device memory is required, not preferred: a silent spill to host memory would be very slow.
        VmaAllocationCreateInfo wanted{.usage = VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE,
                                       .requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
        if (place == Place::host) {
            wanted = {.flags =
                          VMA_ALLOCATION_CREATE_MAPPED_BIT | VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT,
                      .usage = VMA_MEMORY_USAGE_AUTO_PREFER_HOST,
                      .requiredFlags = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT};
        }
        auto memory = std::make_unique<Allocation>(allocator_);
        VmaAllocationInfo found{};
        VkBuffer made = VK_NULL_HANDLE;
        check(vmaCreateBufferWithAlignment(allocator_, &buffer, &wanted, alignment, &made,
                                           &memory->allocation, &found),
              "vmaCreateBuffer");
        memory->buffer = made;
        memory->mapped = static_cast<std::byte *>(found.pMappedData);
        memory->origin = context_.address_of(memory->buffer);
        return memory;
    }

  private:
    static constexpr VkDeviceSize alignment = 256; ///< Whole cache lines, as CUDA's allocations have.

    const Context &context_;
    VmaAllocator allocator_ = nullptr;
};

} // namespace

std::unique_ptr<Allocator> make_allocator(const Context &context) {
    return std::make_unique<VmaBackedAllocator>(context);
}

} // namespace trefoil::detail::vulkan
