#pragma once

#include <optional>

#include "trefoil/op.h"

namespace trefoil {

/// softmax(scale * x) over each row. A row that is all -inf gives zeros.
struct SoftmaxDesc {
    int64_t width = 0;
    DType dtype = DType::f16;
    std::optional<DType> out_dtype; ///< Default: `dtype`.
    float scale = 1;                ///< Positive.

    struct Args {
        Tensor x;   ///< [rows, width]
        Tensor out; ///< May be `x` itself.
    };
};

using Softmax = Op<SoftmaxDesc>;

} // namespace trefoil
