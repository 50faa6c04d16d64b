#pragma once

#include <optional>
#include <vector>

#include "trefoil/op.h"

namespace trefoil {

/// The two channels that pair i rotates, with R = rotary and D = dim.
enum class Pairing {
    half,     ///< (i, i + R/2), by pos * theta^(-2i/R)
    split,    ///< (i, i + D/2), by pos * theta^(-2i/D)
    adjacent, ///< (2i, 2i + 1), by pos * theta^(-2i/R)
};

/// Rotary position embedding of q and k, each after an optional RMS norm over its head.
struct RopeDesc {
    int heads = 0;
    int kv_heads = 0; ///< 0 for no k.
    int dim = 0;      ///< At most 1024.
    int rotary = 0;   ///< Even; 0 means `dim`. The other channels are copied.
    Pairing pairing = Pairing::half;
    DType dtype = DType::f16;
    double theta = 10000;
    std::vector<double> frequencies; ///< Radians a position for each of R/2 pairs, in place of theta's.
    /// M-RoPE: for each of R/2 pairs, the row of `positions` that turns it.
    std::vector<int> axes;
    float magnitude = 1;         ///< A factor on cos and sin.
    std::optional<DType> tables; ///< The type of `cos` and `sin`, if they replace `positions`.
    std::optional<float> q_eps;  ///< If set, q is normalised with `q_gamma`.
    std::optional<float> k_eps;
    /// If set, k_out and v_out are caches [T, Hkv, D] of this type, and token s goes to row slots[s].
    std::optional<DType> cache_dtype;

    struct Args {
        Tensor q;         ///< [S, H, D]
        Tensor k;         ///< [S, Hkv, D]
        Tensor v;         ///< [S, Hkv, D], with `cache_dtype`.
        Tensor positions; ///< i32 [S], or with `axes` [A, S], where A is more than any of them.
        Tensor cos;       ///< [S, R], or [S, D] for `split`
        Tensor sin;
        Tensor q_gamma; ///< f32 [D]
        Tensor k_gamma;
        Tensor slots; ///< i32 [S], with `cache_dtype`. A slot outside 0..T-1 writes nothing.
        Tensor q_out; ///< May be `q` itself.
        Tensor k_out; ///< May be `k` itself, without `cache_dtype`.
        Tensor v_out;
    };
};

using Rope = Op<RopeDesc>;

} // namespace trefoil
