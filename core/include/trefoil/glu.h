#pragma once

#include <optional>

#include "trefoil/op.h"

namespace trefoil {

/// Which half goes through the activation.
enum class Gate { first, second };

/// Where column i of the first and of the second half lie.
enum class Halves {
    joined,      ///< At i and F + i of x.
    interleaved, ///< At 2i and 2i + 1 of x.
    separate,    ///< At i of x and of `second`.
};

/// gpt-oss's form: g * sigmoid(alpha g) * (clamp(other, -limit, limit) + 1), with g = min(gate, limit).
struct GluClamp {
    float alpha = 1.702F;
    float limit = 7;
};

/// SplitGeLU and its family: out = act(gate half) * other half, after adding the bias.
struct GluDesc {
    int64_t width = 0; ///< F
    DType dtype = DType::f16;
    std::optional<DType> out_dtype; ///< Default: `dtype`.
    Activation act = Activation::gelu;
    Gate gate = Gate::second;
    std::optional<DType> bias; ///< The type of the bias, if there is one.
    Halves halves = Halves::joined;
    std::optional<DType> second_dtype; ///< For separate halves. Default: `dtype`.
    std::optional<GluClamp> clamp;     ///< In place of `act`.

    struct Args {
        Tensor x;      ///< [rows, 2F], or [rows, F] if the halves are separate.
        Tensor bias;   ///< [2F]: interleaved if the halves are, and otherwise joined.
        Tensor out;    ///< [rows, F]
        Tensor second; ///< [rows, F], if the halves are separate.
    };
};

using Glu = Op<GluDesc>;

} // namespace trefoil
