#pragma once

#include <optional>
#include <vector>

#include "trefoil/tensor.h"

namespace trefoil {

/// The two channels that pair i rotates, with R = rotary and D = dim.
enum class Pairing {
    half,     ///< (i, i + R/2), by pos * theta^(-2i/R)
    split,    ///< (i, i + D/2), by pos * theta^(-2i/D)
    adjacent, ///< (2i, 2i + 1), by pos * theta^(-2i/R)
};

/// What rotary position embedding does to the heads of q and k of S tokens: an optional RMS norm over each
/// head, and then the rotation.
struct RotationDesc {
    int rotary = 0; ///< Even; 0 means the whole head. The other channels are copied.
    Pairing pairing = Pairing::half;
    double theta = 10000;
    std::vector<double> frequencies; ///< Radians a position for each of R/2 pairs, in place of theta's.
    /// M-RoPE: for each of R/2 pairs, the row of `positions` that turns it.
    std::vector<int> axes;
    float magnitude = 1;         ///< A factor on cos and sin.
    std::optional<DType> tables; ///< The type of `cos` and `sin`, if they replace `positions`.
    bool factors = false;        ///< Each frequency, which must then be under 2 pi, is divided by a factor.
    std::optional<float> q_eps;  ///< If set, q is normalised with `q_gamma`.
    std::optional<float> k_eps;

    struct Args {
        Tensor positions; ///< i32 [S], or with `axes` [A, S], where A is more than any of them.
        Tensor cos;       ///< [S, R], or [S, D] for `split`
        Tensor sin;
        Tensor factors; ///< f32 [R/2]
        Tensor q_gamma; ///< f32 [D]
        Tensor k_gamma;
    };
};

} // namespace trefoil
