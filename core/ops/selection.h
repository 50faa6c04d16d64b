// What the planners of top_k and route share: both pick the best few of each row.
#pragma once

#include "ops/planner.h"
#include "ops/row_split.h"
#include "top_k/args.h"

namespace trefoil::detail {

TREFOIL_KERNEL_ARGS(SelectionArgs, TOP_K_ARGS);

/// For more than the best one, each thread compares its candidate with every other's.
inline int64_t selection_threads(const Capabilities &capabilities, int64_t width, int k) {
    return k > 1 ? threads_up_to(capabilities, width > 128 ? 256 : 128)
                 : RowSplit::by_rows(capabilities, width).threads;
}

inline SelectionArgs selection(const Tensor &x, const Tensor &best, const Tensor &indices) {
    return {.x = x,
            .best = best,
            .indices = indices,
            .x_stride = x.strides[0],
            .best_stride = best.strides[0],
            .indices_stride = indices.strides[0]};
}

} // namespace trefoil::detail
