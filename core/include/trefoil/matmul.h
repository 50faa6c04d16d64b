#pragma once

#include <optional>

#include "trefoil/op.h"

namespace trefoil {

/// out = a b + bias. Leading axes broadcast as in NumPy.
struct MatmulDesc {
    DType dtype = DType::f16;       ///< Of a.
    std::optional<DType> b_dtype;   ///< Default: `dtype`.
    std::optional<DType> out_dtype; ///< Default: `dtype`.
    std::optional<DType> compute;   ///< Factors may be rounded to it. Default: a's and b's, or else f32.
    bool ta = false;
    bool tb = false;
    std::optional<DType> bias; ///< The type of the bias, if there is one.
    Range m;
    Range n;
    Range batch;          ///< The product of out's leading axes.
    bool aligned = false; ///< Promises that rows of a and b start on 16 bytes and hold multiples of 8.

    struct Args {
        Tensor a;    ///< [..., M, K], or [..., K, M] with `ta`
        Tensor b;    ///< [..., K, N], or [..., N, K] with `tb`
        Tensor bias; ///< [N]
        Tensor out;  ///< [..., M, N]
    };
};

using Matmul = Op<MatmulDesc>;

} // namespace trefoil
