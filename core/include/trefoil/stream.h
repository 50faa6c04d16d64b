#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "trefoil/device.h"

namespace trefoil {

namespace detail {
class StreamState;
struct RecordingState;
} // namespace detail

/// Work that was encoded once and can be replayed. It keeps its buffers and programs alive.
class Recording {
  public:
    Recording(Recording &&) = default;
    Recording &operator=(Recording &&) = default;

  private:
    friend class Stream;
    Recording() = default;
    std::shared_ptr<detail::RecordingState> state_;
};

/// An ordered queue of work, used by one thread at a time. Results are as if each call ran after the
/// one before. Two streams are not ordered: finish one before the other uses its results.
/// If the driver fails in its queue, earlier work may be lost, so the stream refuses all later work too.
class Stream {
  public:
    [[nodiscard]] static Result<Stream> create(const Device &device);

    Stream(Stream &&) = default;
    Stream &operator=(Stream &&) = default;

    /// Copies to a dense view of exactly that size. `from` may be reused as soon as this returns.
    [[nodiscard]] Status upload(const Tensor &to, std::span<const std::byte> from);
    /// Waits for the work so far, then copies a dense view of exactly that size.
    [[nodiscard]] Status download(std::span<std::byte> to, const Tensor &from);
    /// Copies the bytes of one dense view to another of the same size. Elementwise copies any view.
    [[nodiscard]] Status copy(const Tensor &to, const Tensor &from);
    /// Repeats a 32-bit pattern over a dense view whose offset and size are multiples of 4 bytes.
    [[nodiscard]] Status fill(const Tensor &to, uint32_t pattern);

    /// Hands the work so far to the device, without waiting.
    [[nodiscard]] Status submit();
    /// Waits for the work so far, and lets go of the buffers that it kept alive.
    [[nodiscard]] Status finish();

    /// Until end_recording, ops, copies and fills are stored and not run. Other calls are refused.
    [[nodiscard]] Status begin_recording();
    [[nodiscard]] Result<Recording> end_recording();
    /// Submits a recording made on this stream. Refused once a KvCache that it uses has grown, or once
    /// the cache whose slots or page table it reads is destroyed.
    [[nodiscard]] Status replay(const Recording &recording);

    [[nodiscard]] Status start_timer();
    /// Waits, and returns the seconds that passed on the device since start_timer.
    [[nodiscard]] Result<double> stop_timer();

  private:
    friend struct detail::Access;
    Stream() = default;
    std::shared_ptr<detail::StreamState> state_;
};

} // namespace trefoil
