#pragma once

#include <optional>

#include "trefoil/op.h"

namespace trefoil {

enum class NormKind { rms, layer };

enum class ResidualAdd {
    none,
    before, ///< sum = x + residual; out = norm(sum), from the sum before it is rounded.
    after,  ///< out = norm(x) + residual
};

/// Normalises each row, then multiplies by gamma and adds beta.
struct NormDesc {
    int64_t width = 0;
    NormKind kind = NormKind::rms;
    float eps = 1e-6F;
    DType dtype = DType::f16;
    std::optional<DType> out_dtype; ///< Default: `dtype`.
    bool gamma = true;
    bool one_plus_gamma = false; ///< Multiplies by 1 + gamma, as Gemma does.
    bool beta = false;
    ResidualAdd add = ResidualAdd::none;
    std::optional<DType> residual_dtype; ///< Of `residual` and `sum`. Default: `dtype`.

    /// An output may be `x` or `residual` itself.
    struct Args {
        Tensor x;        ///< [rows, width]
        Tensor gamma;    ///< f32 [width]
        Tensor beta;     ///< f32 [width]
        Tensor residual; ///< [rows, width]
        Tensor sum;      ///< [rows, width], written with ResidualAdd::before.
        Tensor out;      ///< [rows, width]
    };
};

using Norm = Op<NormDesc>;

} // namespace trefoil
