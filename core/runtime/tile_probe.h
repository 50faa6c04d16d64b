#pragma once

#include "runtime/device_state.h"

namespace trefoil::detail {

/// The device's capabilities, after testing its matrix unit wherever the driver chooses the layout of a
/// tile. A layout that the test recognises sets `tile_registers`; a unit that fails it is left out.
Capabilities probe_tiles(DeviceState &device);

} // namespace trefoil::detail
