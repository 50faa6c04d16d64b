#pragma once

#include "trefoil/device.h"

namespace trefoil {

/// What a device does when it does nothing else.
struct Ceilings {
    double read_bytes_per_second = 0;
    double f32_flops = 0;
    double matrix_flops =
        0; ///< f16 products with f32 sums, as the matrix tier issues them; 0 without a unit.
};

/// Runs three small kernels, for about a second in all, on up to 1 GiB of memory.
[[nodiscard]] Result<Ceilings> measure_ceilings(const Device &device);

} // namespace trefoil
