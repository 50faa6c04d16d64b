// What a Stream handle points to: a backend queue, with barriers, scratch and keep-alive on top.
#pragma once

#include <bit>
#include <functional>
#include <unordered_map>
#include <utility>

#include "runtime/device_state.h"

namespace trefoil::detail {

/// The ints that kernels may use to count arriving workgroups. They are 0 between launches.
inline constexpr int counter_count = 4096;

struct Usage {
    Usage() = default;
    Usage(const Span &span, Use use) : memory(span.start.memory), extent(span.extent()), use(use) {}

    Memory *memory = nullptr; ///< It may be gone once its command is queued.
    Extent extent;
    Use use = Use::read;
};

/// One launch's arguments, in the form that backends take.
class Arguments {
  public:
    template <class Args> Arguments(const Kernel &kernel, const Args &args) : wanted_(kernel.field_mask) {
        static_assert(sizeof(Args) <= max_buffers * sizeof(Span) && sizeof(Args) / 2 <= max_argument_bytes);
        args.visit(*this);
    }

    void buffer(const Span &span, Use use) {
        if (wants_next()) {
            // An empty view is never touched, but its offset may lie anywhere.
            addresses_[buffers_] = {span.start.memory, span.bytes > 0 ? span.start.offset : 0};
            usages_[buffers_++] = {span, use};
        }
    }
    void value(int64_t number) { values({&number, 1}); }
    void value(float number) {
        if (wants_next()) {
            append(number);
        }
    }
    void values(std::span<const int64_t> numbers) {
        if (wants_next()) {
            for (const int64_t number : numbers) {
                append(static_cast<int32_t>(number));
            }
        }
    }

    [[nodiscard]] std::span<const Address> addresses() const { return {addresses_.data(), buffers_}; }
    [[nodiscard]] std::span<const Usage> usages() const { return {usages_.data(), buffers_}; }
    [[nodiscard]] std::span<const std::byte> values() const {
        return std::as_bytes(std::span(values_).first(value_count_));
    }

  private:
    static constexpr std::size_t max_buffers = 48;

    bool wants_next() { return (std::exchange(wanted_, wanted_ >> 1) & 1) != 0; }

    template <class T> void append(T number) { values_[value_count_++] = std::bit_cast<uint32_t>(number); }

    uint64_t wanted_;
    std::size_t buffers_ = 0;
    std::size_t value_count_ = 0;
    std::array<Address, max_buffers> addresses_;
    std::array<Usage, max_buffers> usages_;
    std::array<uint32_t, max_argument_bytes / 4> values_;
};

class StreamState;

using KeptMemory = std::unordered_map<const Memory *, std::shared_ptr<Memory>>;

struct RecordingState {
    std::shared_ptr<DeviceState> device;
    std::weak_ptr<const StreamState> stream;
    KeptMemory memory;
    std::unique_ptr<Replay> replay; ///< Null if the commands went into something of the engine's.
};

class StreamState : public std::enable_shared_from_this<StreamState> {
  public:
    /// On a new queue, unless it is given the engine's.
    explicit StreamState(std::shared_ptr<DeviceState> device, std::unique_ptr<Queue> borrowed = nullptr);
    StreamState(const StreamState &) = delete;
    StreamState &operator=(const StreamState &) = delete;
    ~StreamState();

    [[nodiscard]] DeviceState &device() const { return *device_; }
    void require_not_recording() const;

    void reserve_scratch(std::size_t bytes);
    [[nodiscard]] const std::shared_ptr<Memory> &scratch() const { return scratch_; }
    [[nodiscard]] Span counters() const { return {{counters_.get(), 0}, counters_->size}; }

    void dispatch(const Kernel &kernel, int64_t groups, const Arguments &arguments);
    void copy(const Span &to, const Span &from);
    void fill(const Span &to, uint32_t pattern);
    void upload(const Span &to, std::span<const std::byte> from);
    void download(std::span<std::byte> to, const Span &from);
    void finish();

    /// `begin` starts the queue's recording.
    void begin_recording(const std::function<void(Queue &)> &begin);
    std::shared_ptr<RecordingState> end_recording();
    void replay(const std::shared_ptr<RecordingState> &recording);

    void submit();
    void start_timer();
    double stop_timer();

    /// Lets go of what queued work used. Only right once the queue is idle.
    void release();

  private:
    /// Calls the queue. Once that has failed, commands that it took may be lost, so every later call fails
    /// too.
    template <class Call> void on_queue(Call call);
    /// The same for a call that is ordered against all others and cannot be recorded.
    template <class Call> void in_order(Call call);
    /// Keeps the next command's memory alive, and puts a barrier before it if it needs one.
    void order(std::span<const Usage> usages);
    void keep(Memory *memory);
    void forget_usages();

    std::shared_ptr<DeviceState> device_;
    std::shared_ptr<Memory> scratch_;
    bool borrowed_;
    std::vector<std::shared_ptr<Memory>> outgrown_; ///< Scratch that an engine's graph may still use.
    std::shared_ptr<Memory> counters_;
    KeptMemory in_flight_;
    std::vector<std::shared_ptr<RecordingState>> replaying_;
    std::shared_ptr<RecordingState> recording_;
    std::unique_ptr<Queue> queue_;

    std::vector<Usage> since_barrier_;
    /// How many of those, at the end, are the last command's, if it was a dispatch.
    std::size_t last_dispatch_ = 0;
    bool timing_ = false;
    std::optional<Error> failure_;
};

} // namespace trefoil::detail
