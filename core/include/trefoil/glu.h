#pragma once

#include <optional>

#include "trefoil/op.h"

namespace trefoil {

/// Which half of x goes through the activation.
enum class Gate { first, second };

/// SplitGeLU and its family: out = act(gate half) * other half, after adding the bias.
struct GluDesc {
    int64_t width = 0; ///< F
    DType dtype = DType::f16;
    std::optional<DType> out_dtype; ///< Default: `dtype`.
    Activation act = Activation::gelu;
    Gate gate = Gate::second;
    std::optional<DType> bias; ///< The type of the bias, if there is one.

    struct Args {
        Tensor x;    ///< [rows, 2F]
        Tensor bias; ///< [2F]
        Tensor out;  ///< [rows, F]
    };
};

using Glu = Op<GluDesc>;

} // namespace trefoil
