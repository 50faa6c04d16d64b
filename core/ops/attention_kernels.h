// The block sizes of the attention kernels that suit a device.
#pragma once

#include "ops/plan.h"

namespace trefoil::detail {

struct AttentionKernel {
    std::string name;
    const char *file = nullptr;
    int threads = 0;
    int rows = 0;              ///< Heads of queries, in a workgroup.
    int keys = 0;              ///< In one step.
    int min_run = 0;           ///< Fewer keys than this are not worth a split of their own.
    int64_t groups = 0;        ///< Keys are split until there are this many workgroups.
    int64_t up_to = INT64_MAX; ///< The most rows for one KV head for which it is preferred.
    bool needs_alignment = false;
    int value_subgroups = 1;
    std::optional<DType> tile_type;
};

/// The matrix tier, if it can run, before the portable tier; within each, decode before prefill.
std::vector<AttentionKernel> attention_kernels(const Capabilities &capabilities, DType compute, int dim,
                                               int dim_v, int group_heads);

} // namespace trefoil::detail
