#pragma once

#include "trefoil/op.h"

namespace trefoil {

/// The k largest values of each row, largest first. Of equal values the lower index comes first, and
/// NaN counts as larger than every number. With k = 1 it is argmax.
struct TopKDesc {
    int64_t width = 0;
    int k = 1; ///< At most `width`, and at most 1024.
    DType dtype = DType::f16;

    struct Args {
        Tensor x;       ///< [rows, width]
        Tensor values;  ///< f32 [rows, k]
        Tensor indices; ///< i32 [rows, k]
    };
};

using TopK = Op<TopKDesc>;

} // namespace trefoil
