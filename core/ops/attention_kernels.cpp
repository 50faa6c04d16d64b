#include "ops/attention_kernels.h"

#include <algorithm>

namespace trefoil::detail {
namespace {

struct MatrixBlock {
    const char *name;
    int row_subgroups, value_subgroups, keys, min_run, groups_per_unit;
    int64_t up_to;
};

constexpr MatrixBlock decode_block{"decode", 1, 4, 64, 64, 2, 32};
constexpr MatrixBlock draft_block{"draft", 4, 1, 64, 128, 2, 64};
constexpr MatrixBlock prefill_block{"prefill", 8, 1, 64, 512, 1, INT64_MAX};

constexpr int unit_subgroups = 8;    ///< Of direct.k, on a compute unit.
constexpr int most_stages = 3;       ///< Of wgmma.k.
constexpr int max_whole_dim = 256;   ///< Of the q that one subgroup holds in registers.
constexpr int max_sums = 64;         ///< Registers in a lane for the result.
constexpr int max_scores = 32;       ///< And for the scores.
constexpr int max_loaded_words = 96; ///< Of K and V in a lane of direct.k, with two steps of V.
constexpr int max_step_octets = 16;  ///< Of K and V in flight in a thread.

/// Whether the cache's values are the matrix unit's operands as they lie.
bool holds_tiles(const AttentionDesc &desc) { return desc.kv_dtype == desc.compute && !desc.c4_values; }

/// The shared memory of kernels/attention/common_arrays.h, with its blocks staged at their widest.
int64_t common_bytes(const AttentionProblem &problem, int64_t rows, int64_t threads) {
    return 4 * (threads + 64 + 8 +
                (problem.rotation
                     ? rows * round_up(problem.desc.dim, 8) + (problem.cache.has_blocks() ? 17 * threads : 0)
                     : 0));
}

/// As in kernels/attention/runs.h.
int run_octets(const AttentionDesc &desc) {
    return desc.kv_format != KvFormat::floats && !desc.c4_values && desc.dim % 16 == 0 && desc.dim_v % 16 == 0
               ? 2
               : 1;
}

std::optional<AttentionKernel> direct_kernel(const Capabilities &capabilities,
                                             const AttentionProblem &problem, int rows) {
    const AttentionDesc &desc = problem.desc;
    const int run = run_octets(desc);
    const int octet_words = desc.kv_dtype == DType::f32 ? 8 : problem.cache.has_scales() ? 2 : 4;
    const int value_subgroups = static_cast<int>(ceil_div(desc.dim_v, 2LL * max_sums));
    const int64_t value_octets = run * ceil_div(desc.dim_v, 64LL * run * value_subgroups);
    const int64_t key_octets = run * ceil_div(desc.dim, 32LL * run);
    const int64_t tile_words = octet_words * (2 * key_octets + 4 * value_octets);
    // Fewer bytes for each key need more keys in flight.
    const int key_tiles = tile_words <= 32 ? 2 : 1;
    const auto fits = [&](int subgroups) {
        // Mirrors the shared arrays of direct.k.
        const int64_t meeting = 8LL * subgroups / value_subgroups * (16 * value_octets * value_subgroups + 1);
        return 32 * subgroups <= capabilities.max_threads &&
               16 * (64 * key_octets + meeting) + common_bytes(problem, rows, 32LL * subgroups) <=
                   capabilities.shared_bytes;
    };
    const int subgroups = fits(unit_subgroups) ? unit_subgroups : unit_subgroups / 2;
    if (!capabilities.tile_registers || value_subgroups > 2 || tile_words > 128 || !fits(subgroups)) {
        return std::nullopt;
    }
    const int key_subgroups = subgroups / value_subgroups;
    const int keys = 16 * key_tiles * key_subgroups;
    // Loading V earlier takes registers, and blocks need more of those for their addresses.
    const int64_t words_with_lead = key_tiles * (tile_words + 4 * octet_words * value_octets);
    const int values_lead = words_with_lead > max_loaded_words ? 0 : problem.cache.has_blocks() ? 1 : 2;
    return AttentionKernel{.name = text("direct_", rows),
                           .file = "attention/direct.k",
                           .threads = 32 * subgroups,
                           .rows = rows,
                           .keys = keys,
                           .min_run = 64,
                           .run_step = 16 * key_tiles,
                           .groups_per_unit = unit_subgroups / subgroups,
                           .up_to = rows == 8 ? rows : 32,
                           .spreads = true,
                           .constants = Constants()
                                            .set("KEY_SUBGROUPS", key_subgroups)
                                            .set("VALUE_SUBGROUPS", value_subgroups)
                                            .set("RUN_OCTETS", run)
                                            .set("VALUES_LEAD", values_lead)};
}

/// Narrow heads spend their time in the softmax, which a third consumer overlaps. Its registers come from the
/// producer, which can then only copy.
int most_consumers(const AttentionDesc &desc) {
    return holds_tiles(desc) && desc.dtype == desc.compute && std::max(desc.dim, desc.dim_v) <= 64 ? 3 : 2;
}

std::optional<AttentionKernel> wgmma_kernel(const Capabilities &capabilities, const AttentionProblem &problem,
                                            int consumers) {
    const AttentionDesc &desc = problem.desc;
    const int rows = 64 * consumers;
    const int keys = desc.dim_v > 128 || desc.dim > 192 ? 64 : 128;
    const int threads = 128 * (consumers + 1);
    // Mirrors the shared arrays of wgmma.k.
    const int64_t q_bytes = 2 * round_up(desc.dim, 64) * rows;
    const int64_t stage_bytes = 2 * (round_up(desc.dim, 64) + round_up(desc.dim_v, 64)) * keys;
    const int64_t stages =
        std::min<int64_t>((capabilities.shared_bytes - 2048 - q_bytes) / stage_bytes, most_stages);
    const int producer_registers = consumers > 2                ? 32
                                   : !holds_tiles(desc)         ? 72
                                   : desc.dtype != desc.compute ? 56
                                                                : 40;
    // One warpgroup decodes blocks more slowly than two multiply them.
    const bool starves = consumers > 1 && problem.cache.has_blocks();
    if (!capabilities.wgmma || starves || std::max(desc.dim, desc.dim_v) > max_whole_dim || stages < 2 ||
        threads > capabilities.max_threads) {
        return std::nullopt;
    }
    return AttentionKernel{.name = text("wgmma_", rows),
                           .file = "attention/wgmma.k",
                           .threads = threads,
                           .rows = rows,
                           .keys = keys,
                           .min_run = consumers == 1 ? keys : 512,
                           .up_to = consumers == 1 ? rows : INT64_MAX,
                           .survey = Survey::launch,
                           .persistent = true,
                           .constants = Constants()
                                            .set("STAGES", stages)
                                            .set("RUN_OCTETS", run_octets(desc))
                                            .set("PRODUCER_REGISTERS", producer_registers)};
}

/// Shrinks a block until it fits the device's registers and shared memory, if it ever does.
std::optional<AttentionKernel> matrix_kernel(const Capabilities &capabilities,
                                             const AttentionProblem &problem, MatrixBlock block) {
    const AttentionDesc &desc = problem.desc;
    const int lanes = capabilities.subgroup_size;
    const auto value_tiles = [&] { return ceil_div(desc.dim_v, 16LL * block.value_subgroups); };
    const bool splits_dim = desc.dim > max_whole_dim;
    while (value_tiles() * 256 / lanes > max_sums || desc.dim > max_whole_dim * block.value_subgroups) {
        block.value_subgroups *= 2;
        block.row_subgroups = std::max(block.row_subgroups / 2, 1);
    }
    while (true) {
        // Mirrors the shared arrays of matrix.k.
        const int subgroups = block.row_subgroups * block.value_subgroups;
        const int threads = subgroups * lanes;
        const int rows = 16 * block.row_subgroups;
        const int64_t k_pitch = round_up(desc.dim, 16LL * (splits_dim ? block.value_subgroups : 1)) / 8 + 1;
        const int64_t step = block.keys * (k_pitch + 2 * value_tiles() * block.value_subgroups + 1);
        const int64_t steps = step + (splits_dim ? 5LL * subgroups * block.keys : 0);
        const int64_t stage = std::max({steps, rows * k_pitch, int64_t{subgroups} * 80});
        const int64_t shared = 16 * (stage + (capabilities.tile_registers ? 0 : 128 * subgroups)) +
                               4LL * (2 * rows + 8 * block.keys) + common_bytes(problem, rows, threads);
        const bool keys_fit = block.keys <= threads && block.keys * 16 / lanes <= max_scores &&
                              step <= int64_t{max_step_octets + 1} * threads;
        const bool too_wide = threads > capabilities.max_threads;
        if (!too_wide && shared <= capabilities.shared_bytes &&
            (keys_fit || (block.keys == 16 && threads >= 16))) {
            return AttentionKernel{
                .name = text("matrix_", block.name),
                .file = "attention/matrix.k",
                .threads = threads,
                .rows = rows,
                .keys = block.keys,
                .min_run = block.min_run,
                .groups_per_unit = block.groups_per_unit,
                .up_to = block.up_to,
                .survey = block.up_to == INT64_MAX && !desc.rotation ? Survey::either : Survey::own,
                .constants =
                    Constants().set("VALUE_SUBGROUPS", block.value_subgroups).set("SPLITS_DIM", splits_dim)};
        }
        if (!too_wide && block.keys > 16 && (!keys_fit || steps == stage)) {
            block.keys /= 2;
        } else if (block.row_subgroups > 1) {
            block.row_subgroups /= 2;
        } else {
            return std::nullopt;
        }
    }
}

AttentionKernel portable_kernel(const Capabilities &capabilities, const char *name, int64_t wanted_rows,
                                const AttentionProblem &problem) {
    const AttentionDesc &desc = problem.desc;
    constexpr int threads = 128;
    int rows = static_cast<int>(std::min<int64_t>(power_of_two_above(wanted_rows), 8));
    // Beside those and q, the shared arrays of portable.k take under 5.5 KiB.
    while (rows * round_up(desc.dim, 8) * 4 + common_bytes(problem, 0, threads) >
               capabilities.shared_bytes - 5632 &&
           rows > 1) {
        rows /= 2;
    }
    return {.name = name,
            .file = "attention/portable.k",
            .threads = threads,
            .rows = rows,
            .keys = threads,
            .min_run = threads,
            .groups_per_unit = 4};
}

} // namespace

std::vector<AttentionKernel> attention_kernels(const Capabilities &capabilities,
                                               const AttentionProblem &problem) {
    const AttentionDesc &desc = problem.desc;
    const int64_t head_threads = problem.rotation ? problem.rotation->team() : 1;
    std::vector<AttentionKernel> kernels;
    const auto add = [&](std::optional<AttentionKernel> made, bool aligned) {
        if (made && made->threads >= head_threads &&
            (!aligned || (desc.dim % 8 == 0 && desc.dim_v % 8 == 0))) {
            made->name += aligned ? "_aligned" : "";
            made->needs_alignment = aligned;
            made->tile_type = desc.compute;
            made->up_to = desc.rotation && made->rows > 8 ? INT64_MAX : made->up_to;
            kernels.push_back(std::move(*made));
        }
    };
    if (has_matrix_unit(capabilities, *desc.compute)) {
        add(direct_kernel(capabilities, problem, 8), true);
        add(direct_kernel(capabilities, problem, 16), true);
        add(matrix_kernel(capabilities, problem, decode_block), true);
        if (!desc.rotation) {
            add(wgmma_kernel(capabilities, problem, 1), true);
            add(wgmma_kernel(capabilities, problem, most_consumers(desc)), true);
            add(matrix_kernel(capabilities, problem, draft_block), true);
            add(matrix_kernel(capabilities, problem, prefill_block), true);
        }
        add(matrix_kernel(capabilities, problem, decode_block), false);
        if (!desc.rotation) {
            add(matrix_kernel(capabilities, problem, prefill_block), false);
        }
    }
    kernels.push_back(portable_kernel(capabilities, "portable_decode", problem.group_heads(), problem));
    kernels.back().up_to = problem.group_heads();
    kernels.push_back(portable_kernel(capabilities, "portable_prefill", 8, problem));
    kernels.back().survey = desc.rotation ? Survey::own : Survey::either;
    return kernels;
}

} // namespace trefoil::detail
