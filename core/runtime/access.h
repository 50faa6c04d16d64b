// The library's way into the public handles.
#pragma once

#include "runtime/backend.h"
#include "trefoil/stream.h"

namespace trefoil::detail {

/// What a handle points to. A handle that was moved from points to nothing.
template <class State> State &live(const std::shared_ptr<State> &state) {
    require(state != nullptr, "a handle was used after it was moved from");
    return *state;
}

struct Access {
    static const std::shared_ptr<Memory> &memory(const Buffer &buffer) { return buffer.memory_; }
    static DeviceState &state(const Device &device) { return live(device.state_); }
    static StreamState &state(const Stream &stream) { return live(stream.state_); }

    /// Checks the options, and probes the device.
    static Device device(std::unique_ptr<BackendDevice> opened, const DeviceOptions &options);

    static Stream stream(std::shared_ptr<StreamState> state) {
        Stream stream;
        stream.state_ = std::move(state);
        return stream;
    }

    static Buffer buffer(std::shared_ptr<Memory> memory) {
        Buffer buffer;
        buffer.memory_ = std::move(memory);
        return buffer;
    }
};

} // namespace trefoil::detail
