#include "runtime/borrow.h"

namespace trefoil::detail {

BackendDevice &backend_of(const DeviceState &device, Api api) {
    const Api own = device.backend->info().api;
    require(own == api, "the device is one of ", name_of(own), ", not of ", name_of(api));
    return *device.backend;
}

Buffer borrowed_buffer(const Device &device, std::unique_ptr<Memory> memory, std::size_t bytes) {
    // Kernels move whole aligned words, even at the ends of a view.
    require(memory->origin % 16 == 0, "the buffer starts ", memory->origin % 16,
            " bytes past a multiple of 16");
    require(bytes > 0 && bytes % 16 == 0 && bytes < saturated, "the buffer has ", bytes,
            " bytes, but must have a positive multiple of 16");
    memory->borrowed = true;
    return Access::buffer(Access::state(device).own(std::move(memory), bytes));
}

Stream borrowed_stream(const Device &device, std::unique_ptr<Queue> queue) {
    return Access::stream(
        std::make_shared<StreamState>(Access::state(device).shared_from_this(), std::move(queue)));
}

} // namespace trefoil::detail
