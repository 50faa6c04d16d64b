#include "vulkan/adapter.h"

#include <algorithm>

namespace trefoil::detail::vulkan {
namespace {

template <class Head, class Link> void chain_if(bool wanted, Head &head, Link &link) {
    if (wanted) {
        link.pNext = head.pNext;
        head.pNext = &link;
    }
}

/// The struct of that type in a chain, or a blank one.
template <class Link> Link link_in(const void *chain, VkStructureType type) {
    const auto *link = static_cast<const VkBaseInStructure *>(chain);
    while (link != nullptr && link->sType != type) {
        link = link->pNext;
    }
    return link != nullptr ? *reinterpret_cast<const Link *>(link) : Link{};
}

int rank_of(VkPhysicalDeviceType type) {
    switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
        return 0;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
    case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU:
        return 1;
    default:
        return 2;
    }
}

} // namespace

Adapter::Adapter(const Instance &owner, VkPhysicalDevice device, const VkDeviceCreateInfo *created_with)
    : instance(owner), handle(device) {
    TREFOIL_FUNCTION_OF(instance, vkGetPhysicalDeviceProperties)(handle, &properties);
    version =
        std::min(VK_API_VERSION_1_3,
                 VK_MAKE_API_VERSION(
                     0, 1, VK_API_VERSION_MINOR(std::min(properties.apiVersion, instance.api_version)), 0));
    if (version < VK_API_VERSION_1_1) {
        return;
    }
    for (const auto &extension :
         enumerate(VkExtensionProperties{},
                   TREFOIL_FUNCTION_OF(instance, vkEnumerateDeviceExtensionProperties), handle, nullptr)) {
        offered_.insert(extension.extensionName);
    }
    families_ = enumerate(VkQueueFamilyProperties{},
                          TREFOIL_FUNCTION_OF(instance, vkGetPhysicalDeviceQueueFamilyProperties), handle);
    // A queue without graphics leaves that to the desktop, and on the H100 its barriers are cheaper.
    for (uint32_t index = 0; index < families_.size(); index++) {
        const auto has = [&](uint32_t which, VkQueueFlags flag) {
            return (families_[which].queueFlags & flag) != 0;
        };
        if (has(index, VK_QUEUE_COMPUTE_BIT) &&
            (!family || (has(*family, VK_QUEUE_GRAPHICS_BIT) && !has(index, VK_QUEUE_GRAPHICS_BIT)))) {
            use_family(index);
        }
    }
    query_features();
    if (created_with != nullptr) {
        keep_enabled(*created_with);
    }
    query_properties();
}

void Adapter::use_family(uint32_t index) {
    require(index < families_.size() && (families_[index].queueFlags & VK_QUEUE_COMPUTE_BIT) != 0,
            "queue_family is ", index, ", which cannot compute");
    family = index;
    timestamp_bits = families_[index].timestampValidBits;
}

bool Adapter::use(const char *extension, uint32_t promoted) {
    if (version < promoted && offered_.contains(extension)) {
        extensions_.push_back(extension);
    }
    return version >= promoted || offered_.contains(extension);
}

void Adapter::query_features() {
    chain_if(true, features_, storage16_);
    chain_if(use(VK_KHR_BUFFER_DEVICE_ADDRESS_EXTENSION_NAME, VK_API_VERSION_1_2), features_, addresses_);
    chain_if(use(VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME, VK_API_VERSION_1_2), features_, float16_);
    chain_if(use(VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME, VK_API_VERSION_1_2), features_, memory_model_);
    chain_if(use(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, VK_API_VERSION_1_3), features_, size_control_);
    chain_if(use(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME, VK_API_VERSION_1_3), features_, dot_);
    chain_if(use(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME), features_, matrix_);
    chain_if(use(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME), features_, bfloat16_);
    TREFOIL_FUNCTION_OF(instance, vkGetPhysicalDeviceFeatures2)(handle, &features_);

    // What was found is also what gets enabled, less the features that may cost speed.
    features_.features = {.shaderInt16 = features_.features.shaderInt16};
    addresses_.bufferDeviceAddressCaptureReplay = VK_FALSE;
    addresses_.bufferDeviceAddressMultiDevice = VK_FALSE;
    matrix_.cooperativeMatrixRobustBufferAccess = VK_FALSE;
}

void Adapter::keep_enabled(const VkDeviceCreateInfo &created_with) {
    const void *chain = created_with.pNext;
    const auto given = [&]<class Link>(const Link &own) { return link_in<Link>(chain, own.sType); };
    // A promoted feature may be enabled in its own struct, or in that of its version.
    const auto v11 = link_in<VkPhysicalDeviceVulkan11Features>(
        chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
    const auto v12 = link_in<VkPhysicalDeviceVulkan12Features>(
        chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    const auto v13 = link_in<VkPhysicalDeviceVulkan13Features>(
        chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
    const VkPhysicalDeviceFeatures *plain = created_with.pEnabledFeatures;
    features_.features.shaderInt16 &=
        plain != nullptr ? plain->shaderInt16 : given(features_).features.shaderInt16;
    storage16_.storageBuffer16BitAccess &=
        given(storage16_).storageBuffer16BitAccess | v11.storageBuffer16BitAccess;
    addresses_.bufferDeviceAddress &= given(addresses_).bufferDeviceAddress | v12.bufferDeviceAddress;
    float16_.shaderFloat16 &= given(float16_).shaderFloat16 | v12.shaderFloat16;
    memory_model_.vulkanMemoryModel &= given(memory_model_).vulkanMemoryModel | v12.vulkanMemoryModel;
    size_control_.subgroupSizeControl &= given(size_control_).subgroupSizeControl | v13.subgroupSizeControl;
    size_control_.computeFullSubgroups &=
        given(size_control_).computeFullSubgroups | v13.computeFullSubgroups;
    dot_.shaderIntegerDotProduct &= given(dot_).shaderIntegerDotProduct | v13.shaderIntegerDotProduct;
    matrix_.cooperativeMatrix &= given(matrix_).cooperativeMatrix;
    bfloat16_.shaderBFloat16Type &= given(bfloat16_).shaderBFloat16Type;
    bfloat16_.shaderBFloat16CooperativeMatrix &= given(bfloat16_).shaderBFloat16CooperativeMatrix;
}

void Adapter::query_properties() {
    VkPhysicalDeviceProperties2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    chain_if(true, head, subgroups_);
    chain_if(true, head, allocation_);
    chain_if(version >= VK_API_VERSION_1_2, head, driver_);
    chain_if(version >= VK_API_VERSION_1_3, head, buffers_);
    chain_if(size_control_.subgroupSizeControl != 0, head, sizes_);
    chain_if(offered_.contains(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME), head, nvidia_cores_);
    chain_if(offered_.contains(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME), head, amd_cores_);
    TREFOIL_FUNCTION_OF(instance, vkGetPhysicalDeviceProperties2)(handle, &head);
}

bool Adapter::usable() const {
    return family && addresses_.bufferDeviceAddress != 0 && storage16_.storageBuffer16BitAccess != 0;
}

void Adapter::require_usable() const {
    if (!usable()) {
        fail(ErrorCode::unsupported, properties.deviceName,
             " needs Vulkan 1.1, a compute queue, and the features bufferDeviceAddress and "
             "storageBuffer16BitAccess");
    }
}

DeviceInfo Adapter::describe(int index) const {
    return {Api::vulkan,
            index,
            properties.deviceName,
            text("Vulkan 1.", VK_API_VERSION_MINOR(properties.apiVersion), " ", driver_.driverName, " ",
                 driver_.driverInfo),
            rank_of(properties.deviceType) < 2,
            local_memory()};
}

int Adapter::fixed_subgroup_size() const {
    // The reported size is only a default. A driver may run narrower unless the pipeline demands a size.
    const bool can_fix = size_control_.computeFullSubgroups != 0 &&
                         (sizes_.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
    const bool shuffles = (subgroups_.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
                          (subgroups_.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) != 0;
    if (!can_fix || !shuffles) {
        return 0;
    }
    const uint32_t size = std::clamp(32U, sizes_.minSubgroupSize, sizes_.maxSubgroupSize);
    const bool fits = size >= 4 && uint64_t{size} * sizes_.maxComputeWorkgroupSubgroups >= 128;
    return fits ? static_cast<int>(size) : 0;
}

MatrixShape Adapter::matrix_shape(VkComponentTypeKHR type) const {
    if (matrix_.cooperativeMatrix == 0 || memory_model_.vulkanMemoryModel == 0 ||
        float16_.shaderFloat16 == 0) {
        return {};
    }
    const auto query = TREFOIL_FUNCTION_OF(instance, vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR);
    MatrixShape best;
    for (const auto &offer :
         enumerate(VkCooperativeMatrixPropertiesKHR{VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR},
                   query, handle)) {
        const MatrixShape shape{static_cast<int>(offer.MSize), static_cast<int>(offer.NSize),
                                static_cast<int>(offer.KSize)};
        const auto fits = [](int size) { return size == 8 || size == 16; };
        if (offer.scope == VK_SCOPE_SUBGROUP_KHR && offer.AType == type && offer.BType == type &&
            offer.CType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
            offer.ResultType == VK_COMPONENT_TYPE_FLOAT32_KHR && fits(shape.m) && fits(shape.n) &&
            fits(shape.k) && shape.m * shape.n * shape.k > best.m * best.n * best.k) {
            best = shape;
        }
    }
    return best;
}

VkDeviceSize Adapter::local_memory() const {
    VkPhysicalDeviceMemoryProperties memory{};
    TREFOIL_FUNCTION_OF(instance, vkGetPhysicalDeviceMemoryProperties)(handle, &memory);
    VkDeviceSize largest = 0;
    for (const VkMemoryHeap &heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
        largest = std::max(largest, (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0 ? heap.size : 0);
    }
    return largest;
}

Capabilities Adapter::capabilities() const {
    const VkPhysicalDeviceLimits &limits = properties.limits;
    Capabilities capabilities;
    if (const uint32_t cores = nvidia_cores_.shaderSMCount + amd_cores_.activeComputeUnitCount; cores > 0) {
        capabilities.compute_units = static_cast<int>(cores);
    } else if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) {
        capabilities.compute_units = 32;
    }
    capabilities.subgroup_size = fixed_subgroup_size();
    uint64_t threads = std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]);
    if (capabilities.subgroup_size != 0) {
        threads =
            std::min(threads, uint64_t{sizes_.maxComputeWorkgroupSubgroups} * capabilities.subgroup_size);
    }
    capabilities.max_threads = static_cast<int>(threads);
    capabilities.shared_bytes = static_cast<int>(limits.maxComputeSharedMemorySize);
    capabilities.argument_bytes =
        static_cast<int>(std::min<uint32_t>(limits.maxPushConstantsSize, max_argument_bytes));

    const VkDeviceSize heap = local_memory();
    capabilities.max_allocation = std::min({heap, allocation_.maxMemoryAllocationSize,
                                            version >= VK_API_VERSION_1_3 ? buffers_.maxBufferSize : heap}) /
                                  16 * 16;

    capabilities.half2 = float16_.shaderFloat16 != 0;
    capabilities.dot4 = dot_.shaderIntegerDotProduct != 0;
    capabilities.workgroup_ordering = memory_model_.vulkanMemoryModel != 0;
    capabilities.matrix_f16 = matrix_shape(VK_COMPONENT_TYPE_FLOAT16_KHR);
    if (bfloat16_.shaderBFloat16Type != 0 && bfloat16_.shaderBFloat16CooperativeMatrix != 0 &&
        features_.features.shaderInt16 != 0) {
        capabilities.matrix_bf16 = matrix_shape(VK_COMPONENT_TYPE_BFLOAT16_KHR);
    }
    return capabilities;
}

VkDevice Adapter::create_device() const {
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                        .queueFamilyIndex = *family,
                                        .queueCount = 1,
                                        .pQueuePriorities = &priority};
    const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = &features_,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queue,
                                  .enabledExtensionCount = static_cast<uint32_t>(extensions_.size()),
                                  .ppEnabledExtensionNames = extensions_.data()};
    VkDevice device = VK_NULL_HANDLE;
    check(TREFOIL_FUNCTION_OF(instance, vkCreateDevice)(handle, &info, nullptr, &device), "vkCreateDevice");
    return device;
}

std::vector<std::unique_ptr<Adapter>> usable_adapters() {
    const Instance &instance = own_instance();
    std::vector<std::unique_ptr<Adapter>> adapters;
    for (VkPhysicalDevice device :
         enumerate(VkPhysicalDevice{}, TREFOIL_FUNCTION_OF(instance, vkEnumeratePhysicalDevices),
                   instance.handle)) {
        if (auto adapter = std::make_unique<Adapter>(instance, device); adapter->usable()) {
            adapters.push_back(std::move(adapter));
        }
    }
    std::ranges::stable_sort(adapters, {},
                             [](const auto &adapter) { return rank_of(adapter->properties.deviceType); });
    return adapters;
}

} // namespace trefoil::detail::vulkan
