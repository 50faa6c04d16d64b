// The block sizes of the attention kernels that suit a device.
#pragma once

#include "ops/attention_problem.h"

namespace trefoil::detail {

/// Who reads the mask ahead, as kernels/attention/findings.h describes: each workgroup, or a launch before.
enum class Survey { own, launch, either };

struct AttentionKernel {
    std::string name;
    const char *file = nullptr;
    int threads = 0;
    int rows = 0;              ///< Heads of queries, in a workgroup.
    int keys = 0;              ///< In one step; a power of two.
    int min_run = 0;           ///< Fewer keys than this are not worth a split of their own.
    int run_step = keys;       ///< A split has a multiple of this many.
    int groups_per_unit = 1;   ///< Keys are split until each compute unit has this many workgroups.
    int64_t up_to = INT64_MAX; ///< The most rows for one KV head for which it is preferred.
    bool needs_alignment = false;
    Survey survey = Survey::own;
    bool spreads = false;    ///< It starts early, so it must keep to its share of each compute unit.
    bool persistent = false; ///< A workgroup can take several units.
    std::optional<DType> tile_type;
    Constants constants;
};

/// The matrix tier, if it can run, before the portable tier; within each, few rows before many. Only kernels
/// for few rows can hold a rotation.
std::vector<AttentionKernel> attention_kernels(const Capabilities &capabilities,
                                               const AttentionProblem &problem);

} // namespace trefoil::detail
