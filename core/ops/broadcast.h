// Broadcasting as in NumPy.
#pragma once

#include "runtime/view.h"

namespace trefoil::detail {

/// The stride that walks `tensor` along an axis of `target`, with their last axes lined up. It is 0 where
/// the tensor lacks the axis or has one element along it.
inline int64_t broadcast_stride(const Tensor &tensor, const Dims &target, int axis) {
    const int own = axis + tensor.rank() - target.rank;
    return own >= 0 && tensor.shape[own] > 1 ? tensor.strides[own] : 0;
}

/// Requires that all but the last `skipped` axes of `tensor` broadcast to those of `target`.
inline void require_broadcast(const char *name, const Tensor &tensor, const Dims &target, int skipped) {
    bool fits = tensor.rank() <= target.rank;
    for (int own = 0; fits && own < tensor.rank() - skipped; own++) {
        fits = tensor.shape[own] == 1 || tensor.shape[own] == target[own + target.rank - tensor.rank()];
    }
    require(fits, name, " has shape ", tensor.shape, ", which does not broadcast to out's ", target);
}

} // namespace trefoil::detail
