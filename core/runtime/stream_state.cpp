#include "runtime/stream_state.h"

#include <algorithm>
#include <utility>

namespace trefoil::detail {
namespace {

/// A barrier comes at the latest after this many accesses, which bounds the cost of looking for hazards.
constexpr std::size_t max_tracked_usages = 64;

/// Whether one of `earlier` writes what `later` touches, or with `reads_too`, touches it at all.
bool touches(std::span<const Usage> earlier, const Usage &later, bool reads_too) {
    return std::ranges::any_of(earlier, [&](const Usage &first) {
        return (reads_too || first.use == Use::write) && first.extent.intersects(later.extent);
    });
}

} // namespace

template <class Call> void StreamState::on_queue(Call call) {
    if (failure_) {
        fail(failure_->code, "the stream has failed, so destroy it: ", failure_->message);
    }
    try {
        call();
    } catch (const Failure &failure) {
        if (failure.error.code != ErrorCode::unsupported) {
            failure_ = failure.error;
        }
        throw;
    } catch (const std::bad_alloc &) {
        failure_ = {ErrorCode::out_of_memory, "host memory"};
        throw;
    }
}

template <class Call> void StreamState::in_order(Call call) {
    require_not_recording();
    last_dispatch_ = 0;
    on_queue(call);
}

StreamState::StreamState(std::shared_ptr<DeviceState> device, std::unique_ptr<Queue> borrowed)
    : device_(std::move(device)), borrowed_(borrowed != nullptr),
      counters_(device_->allocate(counter_count * sizeof(int32_t))),
      queue_(borrowed_ ? std::move(borrowed) : device_->backend->create_queue()) {
    fill(counters(), 0);
}

StreamState::~StreamState() {
    // There is nobody to report a failure to.
    if (recording_) {
        (void)guarded("stream", [&] { end_recording(); });
    }
    (void)guarded("stream", [&] { queue_->finish(); });
}

void StreamState::require_not_recording() const {
    require(!recording_, "this call cannot be recorded; end the recording first");
}

void StreamState::reserve_scratch(std::size_t bytes) {
    if (bytes > 0 && (!scratch_ || scratch_->size < bytes)) {
        auto outgrown = std::exchange(scratch_, device_->allocate(bytes));
        if (borrowed_) {
            outgrown_.push_back(std::move(outgrown));
        }
    }
}

void StreamState::keep(Memory *memory) {
    KeptMemory &kept = recording_ ? recording_->memory : in_flight_;
    // An engine may borrow its buffers anew for each call, and never finish the stream.
    if ((recording_ || !memory->borrowed) && !kept.contains(memory)) {
        kept.emplace(memory, memory->shared_from_this());
    }
}

void StreamState::forget_usages() {
    since_barrier_.clear();
    last_dispatch_ = 0;
}

void StreamState::order(std::span<const Usage> usages) {
    for (const Usage &usage : usages) {
        keep(usage.memory);
    }
    const auto hazard = [&](const Usage &usage) {
        return touches(since_barrier_, usage, usage.use == Use::write);
    };
    if (since_barrier_.size() > max_tracked_usages || std::ranges::any_of(usages, hazard)) {
        on_queue([&] { queue_->barrier(); });
        forget_usages();
    }
    since_barrier_.append_range(usages);
    last_dispatch_ = 0;
}

void StreamState::dispatch(const Kernel &kernel, int64_t groups, const Arguments &arguments) {
    if (groups == 0) {
        return;
    }
    if (groups > INT32_MAX) {
        fail(ErrorCode::unsupported, "the problem needs ", groups, " workgroups; the most is ", INT32_MAX);
    }
    // A kernel lets the next one start only after its own wait, so no older launch can still be running.
    const auto too_early = [&](const Usage &usage) {
        return usage.use == Use::read_early &&
               touches(std::span(since_barrier_).last(last_dispatch_), usage, false);
    };
    const bool start_early = device_->capabilities.dependent_launch && last_dispatch_ > 0 &&
                             std::ranges::none_of(arguments.usages(), too_early);
    order(arguments.usages());
    on_queue([&] {
        queue_->dispatch({kernel.program, static_cast<int>(groups), arguments.addresses(), arguments.values(),
                          start_early});
    });
    last_dispatch_ = arguments.usages().size();
}

void StreamState::copy(const Span &to, const Span &from) {
    if (to.bytes > 0) {
        order(std::array{Usage{to, Use::write}, Usage{from, Use::read}});
        on_queue([&] { queue_->copy(to.start, from.start, to.bytes); });
    }
}

void StreamState::fill(const Span &to, uint32_t pattern) {
    if (to.bytes > 0) {
        order(std::array{Usage{to, Use::write}});
        on_queue([&] { queue_->fill(to.start, to.bytes, pattern); });
    }
}

void StreamState::upload(const Span &to, std::span<const std::byte> from) {
    in_order([&] {
        if (!from.empty()) {
            keep(to.start.memory);
            queue_->upload(to.start, from);
        }
    });
}

void StreamState::download(std::span<std::byte> to, const Span &from) {
    if (to.empty()) {
        finish();
        return;
    }
    in_order([&] {
        keep(from.start.memory); // If this fails, the copy may still be running.
        queue_->download(to, from.start);
    });
    release();
}

void StreamState::submit() {
    in_order([&] { queue_->submit(); });
}

void StreamState::finish() {
    in_order([&] { queue_->finish(); });
    release();
}

void StreamState::start_timer() {
    in_order([&] { queue_->start_timer(); });
    timing_ = true;
}

double StreamState::stop_timer() {
    require(timing_, "the timer was not started");
    double seconds = 0;
    in_order([&] { seconds = queue_->stop_timer(); });
    timing_ = false;
    release();
    return seconds;
}

void StreamState::release() {
    forget_usages();
    in_flight_.clear();
    replaying_.clear();
}

void StreamState::begin_recording(const std::function<void(Queue &)> &begin) {
    auto recording = std::make_shared<RecordingState>();
    recording->device = device_;
    recording->stream = weak_from_this();
    in_order([&] { begin(*queue_); });
    recording_ = std::move(recording);
    forget_usages();
}

std::shared_ptr<RecordingState> StreamState::end_recording() {
    require(recording_ != nullptr, "the stream is not recording");
    auto recording = std::move(recording_);
    forget_usages();
    if (failure_) {
        queue_->end_recording(); // It lacks a command, but has to end.
    }
    on_queue([&] { recording->replay = queue_->end_recording(); });
    return recording;
}

void StreamState::replay(const std::shared_ptr<RecordingState> &recording) {
    require_not_recording();
    require(recording->stream.lock().get() == this, "the recording was made on another stream");
    require(recording->replay != nullptr,
            "the recording lies in the engine's command buffer, so the engine submits it");
    for (const auto &[memory, owner] : recording->memory) {
        require(!memory->retired,
                "the recording uses a KvCache that has grown or been destroyed since; record it again");
    }
    if (!std::ranges::contains(replaying_, recording)) {
        replaying_.push_back(recording);
    }
    in_order([&] { queue_->replay(*recording->replay); });
}

} // namespace trefoil::detail
