// A model's weights on a device, packed, each with the descriptor of the op that reads it.
#pragma once

#include <functional>

#include "llm/checkpoint.h"
#include "llm/config.h"
#include "trefoil/trefoil.h"

namespace trefoil::llm {

/// The most tokens in one pass through the layers. Longer prompts take several.
inline constexpr int64_t max_step_tokens = 512;

/// A linear op, and those of its operands that are weights.
struct Projection {
    std::size_t op; ///< Among Model::linears.
    Linear::Args weights;
};

struct Layer {
    Projection qkv; ///< The norm, then q, k and v as one matrix.
    Tensor q_gamma;
    Tensor k_gamma;
    Projection output;  ///< Adds to the residual stream.
    Projection gate_up; ///< The norm, both projections and the GLU.
    Projection down;    ///< Adds to the residual stream.
};

/// Activations and products are in `dtype`. The residual stream and the logits are always f32.
struct Model {
    Config config;
    DType dtype;
    std::vector<Buffer> buffers; ///< What the views below point into.
    PackedWeights embeddings;
    std::vector<Layer> layers;
    std::vector<LinearDesc> linears; ///< Layers share them.
    Linear::Args head;               ///< The last norm, then the logits.
    LinearDesc head_desc;
    double packing_seconds; ///< To allocate, upload and pack all matrices.
};

/// `progress` is called with the number of layers loaded so far.
Model load_model(const Device &device, const Config &config, const Checkpoint &checkpoint, DType dtype,
                 const std::function<void(int)> &progress);

} // namespace trefoil::llm
