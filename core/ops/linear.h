// What linear's planner shares with that of experts.
#pragma once

#include "linear/args.h"
#include "ops/product.h"
#include "trefoil/linear.h"

namespace trefoil::detail {

TREFOIL_KERNEL_ARGS(LinearArgs, LINEAR_ARGS);

/// The descriptor, checked and with `out_dtype` and `compute` filled in.
LinearDesc completed(LinearDesc desc);

/// For a product kernel that reads x as the descriptor has it, and applies no norm.
Constants linear_constants(const LinearDesc &desc, const WeightLayout &layout);

} // namespace trefoil::detail
