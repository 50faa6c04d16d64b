// What a physical device offers, and what to enable when opening it.
#pragma once

#include <optional>
#include <set>

#include "vulkan/loader.h"

namespace trefoil::detail::vulkan {

/// Not copyable: its feature structs point at each other.
class Adapter {
  public:
    /// For an engine's device, it keeps to what that was `created_with`.
    Adapter(const Instance &owner, VkPhysicalDevice device, const VkDeviceCreateInfo *created_with = nullptr);
    Adapter(const Adapter &) = delete;
    Adapter &operator=(const Adapter &) = delete;

    [[nodiscard]] bool usable() const;
    void require_usable() const;
    /// Refuses a family that cannot compute.
    void use_family(uint32_t index);
    [[nodiscard]] const VkPhysicalDeviceFeatures2 &features() const { return features_; }
    [[nodiscard]] const std::vector<const char *> &extensions() const { return extensions_; }
    [[nodiscard]] DeviceInfo describe(int index) const;
    [[nodiscard]] Capabilities capabilities() const;
    /// A logical device with one queue of `family`, and the features that kernels use.
    [[nodiscard]] VkDevice create_device() const;

    Instance instance;
    VkPhysicalDevice handle;
    VkPhysicalDeviceProperties properties{};
    uint32_t version = 0; ///< The Vulkan version that we use it at.
    std::optional<uint32_t> family;
    uint32_t timestamp_bits = 0;

  private:
    /// Whether an extension is there, or is core from `promoted` on. It is then enabled if need be.
    bool use(const char *extension, uint32_t promoted = UINT32_MAX);
    void query_features();
    [[nodiscard]] VkDeviceSize local_memory() const; ///< The largest heap on the device.
    void keep_enabled(const VkDeviceCreateInfo &created_with);
    void query_properties();
    [[nodiscard]] int fixed_subgroup_size() const;
    [[nodiscard]] MatrixShape matrix_shape(VkComponentTypeKHR type) const;

    std::vector<VkQueueFamilyProperties> families_;
    std::set<std::string> offered_;
    std::vector<const char *> extensions_;

    VkPhysicalDeviceFeatures2 features_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    VkPhysicalDevice16BitStorageFeatures storage16_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES};
    VkPhysicalDeviceBufferDeviceAddressFeatures addresses_{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES};
    VkPhysicalDeviceShaderFloat16Int8Features float16_{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES};
    VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat16_{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR};
    VkPhysicalDeviceShaderIntegerDotProductFeatures dot_{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};
    VkPhysicalDeviceVulkanMemoryModelFeatures memory_model_{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES};
    VkPhysicalDeviceSubgroupSizeControlFeatures size_control_{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix_{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};

    VkPhysicalDeviceSubgroupProperties subgroups_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    VkPhysicalDeviceMaintenance3Properties allocation_{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
    VkPhysicalDeviceMaintenance4Properties buffers_{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES};
    VkPhysicalDeviceDriverProperties driver_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceSubgroupSizeControlProperties sizes_{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia_cores_{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
    VkPhysicalDeviceShaderCoreProperties2AMD amd_cores_{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
};

/// The devices that can run Trefoil: discrete GPUs, then integrated ones, then the rest.
std::vector<std::unique_ptr<Adapter>> usable_adapters();

} // namespace trefoil::detail::vulkan
