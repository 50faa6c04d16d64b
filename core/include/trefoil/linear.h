#pragma once

#include <optional>

#include "trefoil/weights.h"

namespace trefoil {

/// out = act(x W^T + bias) + residual. A 1x1 convolution in NHWC is this with M = N * H * W.
struct LinearDesc {
    WeightFormat weights;
    DType dtype = DType::f16;       ///< Of x.
    std::optional<DType> out_dtype; ///< Default: `dtype`.
    std::optional<DType> compute;   ///< The type that factors may be rounded to. Default: `dtype`.
    std::optional<DType> bias;      ///< The type of the bias, if there is one.
    Activation act = Activation::none;
    bool gated = false;            ///< out = act(x G^T + gate_bias) * (x W^T + bias) + residual
    std::optional<float> norm_eps; ///< If set, x first goes through an RMS norm with `gamma`.
    std::optional<DType> residual; ///< The type of the residual, if there is one.
    Range rows;
    bool aligned = false; ///< Promises that each row of x starts on a 16-byte boundary.

    struct Args {
        Tensor x; ///< [M, K]
        PackedWeights weights;
        PackedWeights gate; ///< G, in the same format.
        Tensor bias;        ///< [N]
        Tensor gate_bias;   ///< [N], with `gated` and `bias`.
        Tensor gamma;       ///< f32 [K]
        Tensor residual;    ///< [M, N]; may be `out` itself.
        Tensor out;         ///< [M, N]
    };
};

using Linear = Op<LinearDesc>;

} // namespace trefoil
