// The ops that a decoder needs for a model.
#pragma once

#include "llm/model.h"

namespace trefoil::llm {

struct Ops {
    int draft_tokens; ///< Up to so many make a short step, which is replayed and has the logits of them all.
    Gather embed;
    Rope rope;
    Attention attention;
    Attention short_attention; ///< The same launch does the work of Rope.
    Linear head;
    TopK argmax;
    std::vector<Linear> linears; ///< For Model::linears.
};

/// They compile at the same time.
Ops create_ops(const Device &device, const Model &model, int draft_tokens);

} // namespace trefoil::llm
