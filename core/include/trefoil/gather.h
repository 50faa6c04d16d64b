#pragma once

#include <optional>

#include "trefoil/weights.h"

namespace trefoil {

/// out[i] = table[indices[i]]. An index outside the table gives a row of zeros.
///
/// `indices` and `out` may have a first axis B. A float table may then have it too, for a table to each
/// batch.
struct GatherDesc {
    int64_t width = 0;
    DType dtype = DType::f16;           ///< Of a float table.
    std::optional<WeightFormat> packed; ///< If set, rows come from packed weights with k = `width`.
    std::optional<DType> out_dtype;     ///< Default: `dtype`.
    DType index_dtype = DType::i32;     ///< i32 or i64

    struct Args {
        Tensor table; ///< [N, width]
        PackedWeights weights;
        Tensor indices; ///< [rows]
        Tensor out;     ///< [rows, width]
    };
};

using Gather = Op<GatherDesc>;

} // namespace trefoil
