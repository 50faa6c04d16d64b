#include "vulkan/commands.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace trefoil::detail::vulkan {
namespace {

const VulkanMemory &memory_of(Address address) { return *static_cast<const VulkanMemory *>(address.memory); }

} // namespace

Commands::Commands(const Context &context) : context_(context), pool_(context) {
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .queueFamilyIndex = *context.adapter->family};
    TREFOIL_VULKAN_CREATE(pool_, vkCreateCommandPool, &pool);
    const VkCommandBufferAllocateInfo buffer{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             .commandPool = pool_.handle,
                                             .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                             .commandBufferCount = 1};
    TREFOIL_VULKAN_CALL(vkAllocateCommandBuffers, &buffer, &buffer_);
}

Commands::Commands(const Context &context, VkCommandBuffer borrowed)
    : context_(context), pool_(context), buffer_(borrowed), stage_(anything) {}

void Commands::begin(VkCommandBufferUsageFlags usage) {
    TREFOIL_VULKAN_CALL(vkResetCommandPool, pool_.handle, 0);
    const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = usage};
    check(context_.calls.vkBeginCommandBuffer(buffer_, &info), "vkBeginCommandBuffer");
    stage_ = {compute.stages | transfer.stages, compute.accesses | transfer.accesses};
    count_ = 0;
}

void Commands::end() {
    if (borrowed()) {
        enter(anything);
    } else {
        check(context_.calls.vkEndCommandBuffer(buffer_), "vkEndCommandBuffer");
    }
}

void Commands::enter(Stage next) {
    if (barrier_wanted_ || next.stages != stage_.stages) {
        const VkMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                      .srcAccessMask = stage_.accesses,
                                      .dstAccessMask = next.accesses};
        context_.calls.vkCmdPipelineBarrier(buffer_, stage_.stages, next.stages, 0, 1, &barrier, 0, nullptr,
                                            0, nullptr);
    }
    stage_ = next;
    barrier_wanted_ = false;
    count_++;
}

void Commands::dispatch(const Dispatch &dispatch, VulkanMemory &spill) {
    const auto &program = *static_cast<const Pipeline *>(dispatch.program);
    std::array<uint64_t, 1 + max_argument_bytes / 8> constants{};
    uint64_t *next = &constants[1];
    for (const Address &buffer : dispatch.buffers) {
        *next++ = buffer.memory->origin + buffer.offset;
    }
    std::memcpy(next, dispatch.values.data(), dispatch.values.size());
    std::size_t bytes = 8 * dispatch.buffers.size() + dispatch.values.size();
    if (program.spilled) {
        update({&spill, 0}, std::as_bytes(std::span(constants)).subspan(8, bytes));
        constants[1] = spill.origin;
        bytes = 8;
    }

    enter(compute);
    context_.calls.vkCmdBindPipeline(buffer_, VK_PIPELINE_BIND_POINT_COMPUTE, program.pipeline.handle);
    const uint64_t most = context_.adapter->properties.limits.maxComputeWorkGroupCount[0];
    const uint64_t groups = dispatch.groups;
    for (uint64_t first = 0; first < groups; first += most) {
        constants[0] = first;
        context_.calls.vkCmdPushConstants(buffer_, program.layout.handle, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                          8 + bytes, constants.data());
        context_.calls.vkCmdDispatch(buffer_, std::min(most, groups - first), 1, 1);
    }
}

void Commands::copy(Address to, Address from, std::size_t bytes) {
    enter(transfer);
    const VkBufferCopy region{from.offset, to.offset, bytes};
    context_.calls.vkCmdCopyBuffer(buffer_, memory_of(from).buffer, memory_of(to).buffer, 1, &region);
}

void Commands::fill(Address to, std::size_t bytes, uint32_t pattern) {
    enter(transfer);
    context_.calls.vkCmdFillBuffer(buffer_, memory_of(to).buffer, to.offset, bytes, pattern);
}

void Commands::update(Address to, std::span<const std::byte> from) {
    enter(transfer);
    context_.calls.vkCmdUpdateBuffer(buffer_, memory_of(to).buffer, to.offset, from.size(), from.data());
}

void Commands::timestamp(VkQueryPool pool, uint32_t query) {
    context_.calls.vkCmdResetQueryPool(buffer_, pool, query, 1);
    context_.calls.vkCmdWriteTimestamp(buffer_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, query);
}

} // namespace trefoil::detail::vulkan
