#pragma once

#include "trefoil/op.h"

namespace trefoil {

enum class Scoring { softmax, sigmoid };

/// Chooses each token's experts: the `top_k` largest logits, in TopK's order, and their scores.
struct RouteDesc {
    int experts = 0;
    int top_k = 0; ///< At most `experts`, and at most 1024.
    DType dtype = DType::f16;
    Scoring scoring = Scoring::softmax;
    bool renormalize = true; ///< Makes a token's factors sum to 1.

    struct Args {
        Tensor logits;  ///< [M, experts]
        Tensor factors; ///< f32 [M, top_k]
        Tensor ids;     ///< i32 [M, top_k]
    };
};

using Route = Op<RouteDesc>;

} // namespace trefoil
