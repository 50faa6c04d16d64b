// Runs a model on one sequence: six launches a layer, and one replayed recording for each new token.
#pragma once

#include "llm/model.h"

namespace trefoil::llm {

class Decoder {
  public:
    Decoder(const Device &device, const Model &model);

    /// Appends tokens to the sequence, and waits until the logits of the last are on the device.
    void feed(std::span<const int32_t> tokens);
    /// The most likely next token.
    int32_t best_token();
    Array logits();
    /// Forgets all but the first `length` tokens.
    void rewind(int64_t length);

  private:
    Tensor allocate(DType dtype, const Dims &shape);
    void encode_attention(int index, int64_t count);
    void encode_layer(int index, int64_t count);
    void encode_step(int64_t count);
    void replay_step();

    const Device &device_;
    const Model &model_;
    Stream stream_;
    KvCache cache_;
    Gather embed_;
    Rope rope_;
    Attention attention_;
    Attention token_attention_;
    TopK argmax_;

    std::vector<Buffer> buffers_;
    Tensor inputs_; ///< A step's tokens, then their positions.
    Tensor residual_, qkv_, attended_, hidden_, logits_;
    Tensor best_; ///< The best token, then its logit.

    std::optional<Recording> token_step_;
    int64_t recorded_generation_ = 0;
};

} // namespace trefoil::llm
