#pragma once

#include <climits>
#include <cstdint>

namespace trefoil {

/// The shape of one matrix-unit product with f32 sums. Each size divides 16; all 0 without a unit.
struct MatrixShape {
    int m = 0;
    int n = 0;
    int k = 0;

    explicit operator bool() const { return m != 0; }
};

/// All that planners and kernels know about a device. The defaults are the least device supported.
struct Capabilities {
    int compute_units = 8; ///< SMs, CUs or cores; an estimate where the API does not tell.
    int max_threads = 128; ///< In one workgroup.
    int shared_bytes = 16384;
    int argument_bytes = 128; ///< Arguments past this size reach a kernel through memory.
    uint64_t max_allocation = uint64_t{1} << 27;
    int subgroup_size = 0; ///< A width that every kernel is sure to run at, with shuffles; or 0.
    bool half2 = false;    ///< Arithmetic on pairs of f16.
    bool dot4 = false;     ///< One instruction multiplies and sums four pairs of bytes.
    MatrixShape matrix_f16;
    MatrixShape matrix_bf16;
    bool tile_registers = false;     ///< It is known which lane holds which element of a matrix tile.
    bool wgmma = false;              ///< sm_90a's asynchronous matrix unit.
    bool workgroup_ordering = false; ///< Atomics order memory between the workgroups of a launch.
    bool dependent_launch = false;   ///< A launch can start before the previous one ends.
    int ptx = 0;                     ///< The SM version (90 for sm_90) if kernels may use inline PTX.
    bool batch_invariant = false;    ///< As in DeviceOptions.
};

/// Switches capabilities off or lowers them: a way round a driver bug, or to imitate a small device.
struct Limits {
    int max_threads = INT_MAX;    ///< At least 128.
    int shared_bytes = INT_MAX;   ///< At least 16384.
    int argument_bytes = INT_MAX; ///< At least 128.
    uint64_t max_allocation = UINT64_MAX;
    bool subgroups = true;
    bool half2 = true;
    bool dot4 = true;
    bool matrix = true;
    bool tile_registers = true;
    bool wgmma = true;
    bool workgroup_ordering = true;
    bool dependent_launch = true;
};

/// `capabilities` under `limits`, less whatever depends on something that was switched off.
[[nodiscard]] Capabilities limited(Capabilities capabilities, const Limits &limits);

} // namespace trefoil
