#pragma once

#include <optional>

#include "trefoil/reorder.h"
#include "trefoil/weights.h"

namespace trefoil {

/// out = act(x W^T + bias) + residual. With `layout` it is a 1x1 convolution.
struct LinearDesc {
    WeightFormat weights;
    DType dtype = DType::f16;       ///< Of x.
    std::optional<DType> out_dtype; ///< Default: `dtype`.
    std::optional<DType> compute;   ///< The type that factors may be rounded to. Default: `dtype`.
    bool int8_activations = false;  ///< In place of `compute`: x is rounded to int8, 32 values to a scale.
    std::optional<DType> bias;      ///< The type of the bias, if there is one.
    Activation act = Activation::none;
    bool gated = false;                      ///< out = act(x G^T + gate_bias) * (x W^T + bias) + residual
    std::optional<WeightFormat> gate_format; ///< Of G. Default: `weights`.
    std::optional<float> norm_eps;           ///< If set, x first goes through an RMS norm with `gamma`.
    std::optional<DType> residual;           ///< The type of the residual, if there is one.
    /// If set, x is a batch of images with K channels, shaped as Layout says, and each pixel is a row.
    std::optional<Layout> layout;
    std::optional<Layout> out_layout; ///< Of out and the residual, which have N channels. Default: `layout`.
    Range rows;
    bool aligned = false; ///< Promises that each row of x starts on a 16-byte boundary.

    struct Args {
        Tensor x; ///< [M, K]
        PackedWeights weights;
        PackedWeights gate; ///< G
        Tensor bias;        ///< [N]
        Tensor gate_bias;   ///< [N], with `gated` and `bias`.
        Tensor gamma;       ///< f32 [K]
        Tensor residual;    ///< [M, N]; may be `out` itself.
        Tensor out;         ///< [M, N]
    };
};

using Linear = Op<LinearDesc>;

} // namespace trefoil
