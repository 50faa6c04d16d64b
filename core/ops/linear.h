// What the planners of linear, projections and experts share.
#pragma once

#include "linear/args.h"
#include "ops/product.h"
#include "trefoil/linear.h"

namespace trefoil::detail {

TREFOIL_KERNEL_ARGS(LinearArgs, LINEAR_ARGS);

/// The descriptor, checked and with `out_dtype`, `compute`, `gate_format` and `out_layout` filled in.
LinearDesc completed(LinearDesc desc);

/// Whether one launch can multiply by the gate and by the weights.
bool gates_in_one_launch(const LinearDesc &desc);

/// For a product kernel that reads x as the descriptor has it, and applies no norm.
Constants linear_constants(const LinearDesc &desc, const WeightLayout &layout);

/// `images` of kernels/matmul/rows.h, for the rows from `first` on.
std::array<int64_t, 15> image_values(const LinearDesc &desc, const LinearDesc::Args &args, int64_t first);

/// `count` rows of a matrix. An image stays whole, since kernels count its pixels from `images`.
inline Tensor rows_of(const Tensor &tensor, int64_t first, int64_t count) {
    return tensor.rank() == 2 ? tensor.slice(0, first, count) : tensor;
}

} // namespace trefoil::detail
