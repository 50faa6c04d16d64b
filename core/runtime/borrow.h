// What the backends' interop headers need of the runtime.
#pragma once

#include "runtime/access.h"
#include "runtime/stream_state.h"

namespace trefoil::detail {

/// Refuses a device of another API.
BackendDevice &backend_of(const DeviceState &device, Api api);

template <class Backend> Backend &backend_as(const Device &device, Api api) {
    return static_cast<Backend &>(backend_of(Access::state(device), api));
}

/// `memory` has its `space` and `origin` set.
Buffer borrowed_buffer(const Device &device, std::unique_ptr<Memory> memory, std::size_t bytes);
Stream borrowed_stream(const Device &device, std::unique_ptr<Queue> queue);

} // namespace trefoil::detail
