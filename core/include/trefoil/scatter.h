#pragma once

#include <optional>

#include "trefoil/kv_format.h"
#include "trefoil/op.h"

namespace trefoil {

/// out[indices[i]] = x[i]. An index outside `out` writes nothing. Indices inside it must differ.
struct ScatterDesc {
    int64_t width = 0;
    DType dtype = DType::f16;
    std::optional<DType> out_dtype; ///< For KvFormat::floats. Default: `dtype`.
    KvFormat out_format = KvFormat::floats;
    DType index_dtype = DType::i32; ///< i32 or i64

    struct Args {
        Tensor x;       ///< [rows, width], or [rows, heads, width]
        Tensor indices; ///< [rows]
        Tensor out;     ///< [T, width], or [T, heads, width], with rows as `out_format` stores them.
        Tensor scale;   ///< f32 [T] or [T, heads] with any strides, written for int8 and fp8.
    };
};

using Scatter = Op<ScatterDesc>;

} // namespace trefoil
