#include "runtime/access.h"
#include "runtime/stream_state.h"

namespace trefoil {
namespace {

using detail::guarded;
using detail::live;
using detail::require;
using detail::Span;

Span dense_span(const char *name, const Tensor &tensor, const detail::StreamState &stream) {
    const Span span = detail::check_view(name, tensor, &stream.device());
    require(tensor.dense(), name, " must be dense, but has shape ", tensor.shape, " and strides ",
            tensor.strides);
    return span;
}

void require_same_size(std::size_t to, std::size_t from) {
    require(to == from, "to has ", to, " bytes, but from has ", from);
}

} // namespace

Result<Stream> Stream::create(const Device &device) {
    return guarded("create stream", [&] {
        return detail::Access::stream(
            std::make_shared<detail::StreamState>(detail::Access::state(device).shared_from_this()));
    });
}

Status Stream::upload(const Tensor &to, std::span<const std::byte> from) {
    return guarded("upload", [&] {
        const Span span = dense_span("to", to, live(state_));
        require_same_size(span.bytes, from.size());
        state_->upload(span, from);
    });
}

Status Stream::download(std::span<std::byte> to, const Tensor &from) {
    return guarded("download", [&] {
        const Span span = dense_span("from", from, live(state_));
        require_same_size(to.size(), span.bytes);
        state_->download(to, span);
    });
}

Status Stream::copy(const Tensor &to, const Tensor &from) {
    return guarded("copy", [&] {
        const Span target = dense_span("to", to, live(state_));
        const Span source = dense_span("from", from, *state_);
        require_same_size(target.bytes, source.bytes);
        require(!target.intersects(source), "to overlaps from");
        state_->copy(target, source);
    });
}

Status Stream::fill(const Tensor &to, uint32_t pattern) {
    return guarded("fill", [&] {
        const Span span = dense_span("to", to, live(state_));
        require(to.offset % 4 == 0 && span.bytes % 4 == 0, "to has ", span.bytes, " bytes from byte ",
                to.offset, "; both must be multiples of 4");
        state_->fill(span, pattern);
    });
}

Status Stream::submit() {
    return guarded("submit", [&] { live(state_).submit(); });
}

Status Stream::finish() {
    return guarded("finish", [&] { live(state_).finish(); });
}

Status Stream::begin_recording() {
    return guarded("begin_recording", [&] { live(state_).begin_recording(&detail::Queue::begin_recording); });
}

Result<Recording> Stream::end_recording() {
    return guarded("end_recording", [&] {
        Recording recording;
        recording.state_ = live(state_).end_recording();
        return recording;
    });
}

Status Stream::replay(const Recording &recording) {
    return guarded("replay", [&] {
        live(recording.state_);
        live(state_).replay(recording.state_);
    });
}

Status Stream::start_timer() {
    return guarded("start_timer", [&] { live(state_).start_timer(); });
}

Result<double> Stream::stop_timer() {
    return guarded("stop_timer", [&] { return live(state_).stop_timer(); });
}

} // namespace trefoil
