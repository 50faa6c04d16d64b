// Capabilities to plan for, with no device behind them.
#pragma once

#include "trefoil/capabilities.h"

namespace trefoil::tests {

inline constexpr Capabilities large_gpu{.compute_units = 132,
                                        .max_threads = 1024,
                                        .shared_bytes = 49152,
                                        .argument_bytes = 256,
                                        .subgroup_size = 32,
                                        .half2 = true,
                                        .matrix_f16 = {16, 16, 16},
                                        .tile_registers = true,
                                        .workgroup_ordering = true};

inline constexpr Capabilities hopper = [] {
    Capabilities capabilities = large_gpu;
    capabilities.wgmma = true;
    capabilities.shared_bytes = 227 * 1024;
    return capabilities;
}();

} // namespace trefoil::tests
