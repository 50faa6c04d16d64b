// A queue writes commands into a ring of command buffers, and submits them to the device's one VkQueue.
// A recording is a command buffer that is kept.
#include "vulkan/queue.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstring>
#include <deque>

#include "vulkan/commands.h"

namespace trefoil::detail::vulkan {
namespace {

constexpr int batch_commands = 256;       ///< The device starts after this many, without being told to.
constexpr std::size_t max_update = 65536; ///< vkCmdUpdateBuffer's limit.
constexpr std::size_t max_staging = 1 << 24;
/// Sleeping on a fence can add a quarter of a millisecond, so a wait first polls for this long. Only on a
/// discrete GPU: others share their power, or their cores, with the host.
constexpr std::chrono::milliseconds polling_time{20};

struct Batch {
    explicit Batch(const Context &context) : commands(context), done(context) {
        const VkFenceCreateInfo info{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
        TREFOIL_VULKAN_CREATE(done, vkCreateFence, &info);
    }

    Commands commands;
    Owned<VkFence, &VolkDeviceTable::vkDestroyFence> done;
};

class VulkanQueue final : public Queue {
  public:
    VulkanQueue(const Context &context, const Allocator &allocator)
        : context_(context), allocator_(allocator),
          spill_(allocator.allocate(max_argument_bytes, Place::device)), timestamps_(context) {
        const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                         .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                         .queryCount = 2};
        TREFOIL_VULKAN_CREATE(timestamps_, vkCreateQueryPool, &info);
    }
    VulkanQueue(const VulkanQueue &) = delete;
    VulkanQueue &operator=(const VulkanQueue &) = delete;
    ~VulkanQueue() override {
        for (const auto &batch : pending_) {
            context_.calls.vkWaitForFences(context_.device, 1, &batch->done.handle, VK_TRUE, UINT64_MAX);
        }
    }

    void dispatch(const Dispatch &dispatch) override {
        commands().dispatch(dispatch, *spill_);
        if (!recording_ && commands().count() >= batch_commands) {
            submit();
        }
    }
    void copy(Address to, Address from, std::size_t bytes) override { commands().copy(to, from, bytes); }
    void fill(Address to, std::size_t bytes, uint32_t pattern) override {
        commands().fill(to, bytes, pattern);
    }
    void barrier() override { commands().barrier(); }

    void upload(Address to, std::span<const std::byte> from) override {
        barrier();
        if (from.size() <= max_update && (from.size() | to.offset) % 4 == 0) {
            commands().update(to, from);
            barrier();
            return;
        }
        for (std::size_t done = 0; done < from.size(); done += max_staging) {
            const std::size_t bytes = std::min(max_staging, from.size() - done);
            VulkanMemory &stage = staging(bytes);
            std::memcpy(stage.mapped, &from[done], bytes);
            copy({to.memory, to.offset + done}, {&stage, 0}, bytes);
            finish();
        }
    }

    void download(std::span<std::byte> to, Address from) override {
        barrier();
        for (std::size_t done = 0; done < to.size(); done += max_staging) {
            const std::size_t bytes = std::min(max_staging, to.size() - done);
            VulkanMemory &stage = staging(bytes);
            copy({&stage, 0}, {from.memory, from.offset + done}, bytes);
            commands().host_barrier();
            finish();
            std::memcpy(&to[done], stage.mapped, bytes);
        }
    }

    void submit() override {
        if (open_) {
            submit_with(VK_NULL_HANDLE);
        }
    }

    void finish() override {
        submit();
        const bool polls = context_.adapter->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
        const auto sleep_from =
            std::chrono::steady_clock::now() + (polls ? polling_time : decltype(polling_time){});
        while (!pending_.empty()) {
            while (std::chrono::steady_clock::now() < sleep_from && oldest_status() == VK_NOT_READY) {
            }
            TREFOIL_VULKAN_CALL(vkWaitForFences, 1, &pending_.front()->done.handle, VK_TRUE, UINT64_MAX);
            retire_oldest();
        }
    }

    void begin_recording() override {
        submit(); // The runtime forgets what is unordered, and relies on a new command buffer's barrier.
        auto recording = std::make_unique<Commands>(context_);
        recording->begin(VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
        recording_ = std::move(recording);
    }

    std::unique_ptr<Replay> end_recording() override {
        auto recording = std::move(recording_);
        recording->end();
        return recording->borrowed() ? nullptr : std::move(recording);
    }

    void record_into(VkCommandBuffer borrowed) {
        finish(); // The engine may submit to another queue.
        recording_ = std::make_unique<Commands>(context_, borrowed);
    }

    void replay(const Replay &replay) override {
        commands();
        submit_with(static_cast<const Commands &>(replay).handle());
    }

    void start_timer() override {
        if (context_.adapter->timestamp_bits == 0) {
            fail(ErrorCode::unsupported, "the device's compute queue has no timestamps");
        }
        commands().timestamp(timestamps_.handle, 0);
        barrier();
    }

    double stop_timer() override {
        commands().timestamp(timestamps_.handle, 1);
        finish();
        std::array<uint64_t, 2> ticks{};
        TREFOIL_VULKAN_CALL(vkGetQueryPoolResults, timestamps_.handle, 0, 2, sizeof ticks, ticks.data(),
                            sizeof(uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
        const uint64_t elapsed =
            (ticks[1] - ticks[0]) & (UINT64_MAX >> (64 - context_.adapter->timestamp_bits));
        return static_cast<double>(elapsed) * context_.adapter->properties.limits.timestampPeriod * 1e-9;
    }

  private:
    /// Where the next command goes.
    Commands &commands() {
        if (recording_) {
            return *recording_;
        }
        if (!open_) {
            while (!pending_.empty() && oldest_status() == VK_SUCCESS) {
                retire_oldest();
            }
            if (idle_.empty()) {
                idle_.push_back(std::make_unique<Batch>(context_));
            }
            idle_.back()->commands.begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
            open_ = std::move(idle_.back());
            idle_.pop_back();
        }
        return open_->commands;
    }

    /// Submits the open batch, followed by a recording unless that is null.
    void submit_with(VkCommandBuffer recording) {
        auto batch = std::move(open_);
        batch->commands.end();
        const std::array buffers{batch->commands.handle(), recording};
        const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                .commandBufferCount = recording != VK_NULL_HANDLE ? 2U : 1U,
                                .pCommandBuffers = buffers.data()};
        const std::lock_guard lock(context_.queue_mutex);
        check(context_.calls.vkQueueSubmit(context_.queue, 1, &info, batch->done.handle), "vkQueueSubmit");
        pending_.push_back(std::move(batch));
    }

    [[nodiscard]] VkResult oldest_status() const {
        const VkResult status =
            context_.calls.vkGetFenceStatus(context_.device, pending_.front()->done.handle);
        check(status, "vkGetFenceStatus");
        return status;
    }

    void retire_oldest() {
        auto batch = std::move(pending_.front());
        pending_.pop_front();
        TREFOIL_VULKAN_CALL(vkResetFences, 1, &batch->done.handle);
        idle_.push_back(std::move(batch));
    }

    /// Host memory for a transfer. No pending command uses it, since each transfer waits.
    VulkanMemory &staging(std::size_t bytes) {
        if (!staging_ || staging_->size < bytes) {
            staging_ = allocator_.allocate(std::bit_ceil(bytes), Place::host);
            staging_->size = std::bit_ceil(bytes);
        }
        return *staging_;
    }

    const Context &context_;
    const Allocator &allocator_;
    std::unique_ptr<VulkanMemory> spill_;
    std::unique_ptr<VulkanMemory> staging_;
    Owned<VkQueryPool, &VolkDeviceTable::vkDestroyQueryPool> timestamps_;
    std::unique_ptr<Commands> recording_;
    std::unique_ptr<Batch> open_;
    std::deque<std::unique_ptr<Batch>> pending_;
    std::vector<std::unique_ptr<Batch>> idle_;
};

} // namespace

std::unique_ptr<Queue> make_queue(const Context &context, const Allocator &allocator) {
    return std::make_unique<VulkanQueue>(context, allocator);
}

void record_into(Queue &queue, VkCommandBuffer borrowed) {
    static_cast<VulkanQueue &>(queue).record_into(borrowed);
}

} // namespace trefoil::detail::vulkan
