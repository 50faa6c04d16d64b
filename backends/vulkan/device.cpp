#include "vulkan/compiler.h"
#include "vulkan/queue.h"

namespace trefoil::detail {
namespace vulkan {
namespace {

class VulkanDevice final : public DeviceInContext {
  public:
    VulkanDevice(std::unique_ptr<Adapter> adapter, int index,
                 const trefoil::vulkan::DeviceHandles &engine = {})
        : context_(std::move(adapter), engine), info_(context_.adapter->describe(index)),
          allocator_(make_allocator(context_)) {}

    [[nodiscard]] const Context &context() const override { return context_; }
    [[nodiscard]] const DeviceInfo &info() const override { return info_; }
    [[nodiscard]] Capabilities capabilities() const override { return context_.adapter->capabilities(); }

    [[nodiscard]] std::string target() const override {
        return text("Vulkan 1.", VK_API_VERSION_MINOR(context_.adapter->version));
    }

    [[nodiscard]] std::string compiler_identity() const override {
        if constexpr (TREFOIL_COMPILERS != 0) {
            return vulkan::compiler_identity(context_.adapter->version);
        }
        return {};
    }

    std::vector<std::byte> compile([[maybe_unused]] const std::string &source) override {
        if constexpr (TREFOIL_COMPILERS != 0) {
            return vulkan::compile(source, context_.adapter->version);
        }
        return {};
    }

    std::unique_ptr<Program> load(std::span<const std::byte> binary, const Signature &signature) override {
        auto program = std::make_unique<Pipeline>(context_);
        program->spilled = signature.spilled;
        const int arguments = signature.spilled ? 8 : 8 * signature.buffers + signature.value_bytes;
        const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, static_cast<uint32_t>(8 + arguments)};
        const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                                .pushConstantRangeCount = 1,
                                                .pPushConstantRanges = &range};
        TREFOIL_VULKAN_CREATE(program->layout, vkCreatePipelineLayout, &layout);

        Owned<VkShaderModule, &VolkDeviceTable::vkDestroyShaderModule> module(context_);
        const VkShaderModuleCreateInfo code{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                            .codeSize = binary.size(),
                                            .pCode = reinterpret_cast<const uint32_t *>(binary.data())};
        TREFOIL_VULKAN_CREATE(module, vkCreateShaderModule, &code);

        VkComputePipelineCreateInfo pipeline{
            .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
            .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                      .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                      .module = module.handle,
                      .pName = "main"},
            .layout = program->layout.handle};
        const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo width{
            .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
            .requiredSubgroupSize = static_cast<uint32_t>(signature.subgroup_size)};
        if (signature.subgroup_size != 0) {
            pipeline.stage.pNext = &width;
            pipeline.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
        }
        TREFOIL_VULKAN_CREATE(program->pipeline, vkCreateComputePipelines, VK_NULL_HANDLE, 1, &pipeline);
        return program;
    }

    std::unique_ptr<Memory> allocate(std::size_t bytes) override {
        return allocator_->allocate(bytes, Place::device);
    }
    std::unique_ptr<Queue> create_queue() override { return make_queue(context_, *allocator_); }

  private:
    Context context_;
    DeviceInfo info_;
    std::unique_ptr<Allocator> allocator_;
};

std::vector<DeviceInfo> list() {
    std::vector<DeviceInfo> devices;
    for (const auto &adapter : usable_adapters()) {
        devices.push_back(adapter->describe(static_cast<int>(devices.size())));
    }
    return devices;
}

std::unique_ptr<BackendDevice> open(int index) {
    return std::make_unique<VulkanDevice>(std::move(usable_adapters().at(index)), index);
}

} // namespace

std::unique_ptr<BackendDevice> device_in(std::unique_ptr<Adapter> adapter,
                                         const trefoil::vulkan::DeviceHandles &engine) {
    return std::make_unique<VulkanDevice>(std::move(adapter), -1, engine);
}

} // namespace vulkan

Backend vulkan_backend() { return {vulkan::list, vulkan::open}; }

} // namespace trefoil::detail
