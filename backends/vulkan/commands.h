// A command buffer being written, with the barriers between its commands.
#pragma once

#include "vulkan/allocator.h"

namespace trefoil::detail::vulkan {

/// Each command buffer starts with a barrier, which orders it after all that was submitted before.
class Commands final : public Replay {
  public:
    explicit Commands(const Context &context);
    /// Writes into a command buffer that the engine has begun and will end. A barrier stands on either side.
    Commands(const Context &context, VkCommandBuffer borrowed);

    void begin(VkCommandBufferUsageFlags usage);
    void end();

    /// `spill` is device memory for arguments that do not fit in push constants.
    void dispatch(const Dispatch &dispatch, VulkanMemory &spill);
    void copy(Address to, Address from, std::size_t bytes);
    void fill(Address to, std::size_t bytes, uint32_t pattern);
    /// Embeds up to 65536 bytes in the command buffer. Offset and size are multiples of 4.
    void update(Address to, std::span<const std::byte> from);
    void barrier() { barrier_wanted_ = true; }
    /// Makes all writes so far visible to the host.
    void host_barrier() { enter({VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT}); }
    void timestamp(VkQueryPool pool, uint32_t query);

    [[nodiscard]] VkCommandBuffer handle() const { return buffer_; }
    [[nodiscard]] bool borrowed() const { return pool_.handle == VK_NULL_HANDLE; }
    [[nodiscard]] int count() const { return count_; }

  private:
    struct Stage {
        VkPipelineStageFlags stages;
        VkAccessFlags accesses;
    };
    static constexpr Stage compute{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                                   VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    static constexpr Stage transfer{VK_PIPELINE_STAGE_TRANSFER_BIT,
                                    VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
    static constexpr Stage anything{VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                    VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};

    /// Comes before each command. Barriers name only the two stages that they stand between, so a change
    /// of stage always gets one, which keeps the chain of dependencies whole.
    void enter(Stage next);

    const Context &context_;
    Owned<VkCommandPool, &VolkDeviceTable::vkDestroyCommandPool> pool_;
    VkCommandBuffer buffer_ = VK_NULL_HANDLE;
    Stage stage_{};
    bool barrier_wanted_ = false;
    int count_ = 0;
};

} // namespace trefoil::detail::vulkan
