#include "ops/attention_kernels.h"

#include <algorithm>

#include "runtime/stream_state.h"

namespace trefoil::detail {
namespace {

struct MatrixBlock {
    const char *name;
    int row_subgroups, value_subgroups, keys, min_run, groups_per_unit;
    int64_t up_to;
};

constexpr std::array<MatrixBlock, 2> matrix_blocks{
    {{"decode", 1, 4, 64, 64, 2, 48}, {"prefill", 8, 1, 64, 512, 1, INT64_MAX}}};

constexpr int max_matrix_dim = 256; ///< q stays in registers.
constexpr int max_sums = 64;        ///< Registers in a lane for the result.
constexpr int max_scores = 32;      ///< And for the scores.
constexpr int max_step_octets = 16; ///< Of K and V in flight in a thread.

int64_t groups_for(const Capabilities &capabilities, int per_unit) {
    return std::min<int64_t>(int64_t{per_unit} * capabilities.compute_units, counter_count);
}

/// Shrinks a block until it fits the device's registers and shared memory, if it ever does.
std::optional<AttentionKernel> matrix_kernel(const Capabilities &capabilities, MatrixBlock block, int dim,
                                             int dim_v) {
    const int lanes = capabilities.subgroup_size;
    const auto value_tiles = [&] { return ceil_div(dim_v, 16LL * block.value_subgroups); };
    while (value_tiles() * 256 / lanes > max_sums) {
        block.value_subgroups *= 2;
        block.row_subgroups = std::max(block.row_subgroups / 2, 1);
    }
    while (true) {
        // Mirrors the shared arrays of matrix.k.
        const int subgroups = block.row_subgroups * block.value_subgroups;
        const int threads = subgroups * lanes;
        const int rows = 16 * block.row_subgroups;
        const int64_t k_pitch = 2 * ceil_div(dim, 16) + 1;
        const int64_t step = block.keys * (k_pitch + 2 * value_tiles() * block.value_subgroups + 1);
        const int64_t stage = std::max({step, rows * k_pitch, int64_t{subgroups} * 80});
        const int64_t shared = 16 * (stage + (capabilities.tile_registers ? 0 : 128 * subgroups)) +
                               4LL * (2 * rows + block.keys + threads + 4);
        const bool keys_fit = block.keys <= threads && block.keys * 16 / lanes <= max_scores &&
                              step <= int64_t{max_step_octets + 1} * threads;
        const bool too_wide = threads > capabilities.max_threads;
        if (!too_wide && shared <= capabilities.shared_bytes &&
            (keys_fit || (block.keys == 16 && threads >= 16))) {
            return AttentionKernel{.name = text("matrix_", block.name),
                                   .file = "attention/matrix.k",
                                   .threads = threads,
                                   .rows = rows,
                                   .keys = block.keys,
                                   .min_run = block.min_run,
                                   .groups = groups_for(capabilities, block.groups_per_unit),
                                   .up_to = block.up_to,
                                   .value_subgroups = block.value_subgroups};
        }
        if (!too_wide && block.keys > 16 && (!keys_fit || step == stage)) {
            block.keys /= 2;
        } else if (block.row_subgroups > 1) {
            block.row_subgroups /= 2;
        } else {
            return std::nullopt;
        }
    }
}

AttentionKernel portable_kernel(const Capabilities &capabilities, const char *name, int64_t wanted_rows,
                                int dim) {
    constexpr int threads = 128;
    int rows = static_cast<int>(std::min<int64_t>(power_of_two_above(wanted_rows), 8));
    // Beside q, the shared arrays of portable.k take under 6 KiB.
    while (rows * round_up(dim, 8) * 4 > capabilities.shared_bytes - 6144) {
        rows /= 2;
    }
    return {.name = name,
            .file = "attention/portable.k",
            .threads = threads,
            .rows = rows,
            .keys = threads,
            .min_run = threads,
            .groups = groups_for(capabilities, 4)};
}

} // namespace

std::vector<AttentionKernel> attention_kernels(const Capabilities &capabilities, DType compute, int dim,
                                               int dim_v, int group_heads) {
    std::vector<AttentionKernel> kernels;
    const bool matrix = has_matrix_unit(capabilities, compute) && std::max(dim, dim_v) <= max_matrix_dim;
    for (const bool aligned : {true, false}) {
        for (const MatrixBlock &block : matrix_blocks) {
            const bool wanted = matrix && (!aligned || (dim % 8 == 0 && dim_v % 8 == 0));
            if (auto made = wanted ? matrix_kernel(capabilities, block, dim, dim_v) : std::nullopt) {
                made->name += aligned ? "_aligned" : "";
                made->needs_alignment = aligned;
                made->tile_type = compute;
                kernels.push_back(std::move(*made));
            }
        }
    }
    kernels.push_back(portable_kernel(capabilities, "portable_decode", group_heads, dim));
    kernels.back().up_to = group_heads;
    kernels.push_back(portable_kernel(capabilities, "portable_prefill", 8, dim));
    return kernels;
}

} // namespace trefoil::detail
