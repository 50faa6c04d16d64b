#pragma once

#include "trefoil/linear.h"

namespace trefoil {

/// A mixture of experts: each token goes through the `top_k` linears that `ids` names, with no host in the
/// loop. An id outside 0..experts-1 gives zeros, so that a device may hold only some of the experts.
struct ExpertsDesc {
    /// One expert, with no norm, residual, layout, int8 activations, permuted weights or gate_format.
    /// `rows` counts tokens.
    LinearDesc linear;
    int experts = 0;          ///< At most 4096.
    int top_k = 0;            ///< At most 1024.
    bool shared_input = true; ///< All of a token's experts read one row of x.
    bool weighted = false;    ///< out is the sum over a token's experts, times `factors`.

    /// The first two axes of x and of out must follow each other in memory.
    struct Args {
        Tensor x;              ///< [M, 1, K] with `shared_input`, or else [M, top_k, K]
        PackedWeights weights; ///< From PackedWeights::stack.
        PackedWeights gate;
        Tensor bias; ///< [experts, N], dense.
        Tensor gate_bias;
        Tensor ids;     ///< i32 [M, top_k], dense.
        Tensor factors; ///< f32 [M, top_k], with `weighted`.
        Tensor out;     ///< [M, N] with `weighted`, or else [M, top_k, N]
    };
};

using Experts = Op<ExpertsDesc>;

} // namespace trefoil
