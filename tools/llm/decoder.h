// Runs a model on one sequence: a short step is one replayed recording, with five launches a layer.
#pragma once

#include <map>

#include "llm/ops.h"

namespace trefoil::llm {

/// The launches of a short step. Those from `qkv` to `gate_up` repeat in each layer. They are in an order in
/// which any first few make a chain: without `down`, nothing would wait for `gate_up`.
enum class Launch { embed, qkv, attention, output, down, gate_up, head, argmax };

class Decoder {
  public:
    Decoder(const Device &device, const Model &model, const Ops &ops);

    /// Appends tokens to the sequence, and waits until the logits of the last are on the device.
    void feed(std::span<const int32_t> tokens);
    /// The most likely next token.
    int32_t best_token();
    Array logits();
    /// Forgets all but the first `length` tokens.
    void rewind(int64_t length);
    /// The device's seconds for repeating the last step, which was short, without the kinds of launch after
    /// `last`. It spoils that step's logits and keys.
    double time_until(Launch last);
    [[nodiscard]] const KvCache &cache() const { return cache_; }

  private:
    Tensor allocate(DType dtype, const Dims &shape);
    void project(Launch launch, const Linear &op, Linear::Args args, const Tensor &x, const Tensor &out,
                 const Tensor &residual = {});
    void encode_attention(int index, int64_t count);
    void encode_layer(int index, int64_t count);
    void encode_step(int64_t count);
    Recording record_step(int64_t count);
    void replay_step(int64_t count);

    const Device &device_;
    const Model &model_;
    const Ops &ops_;
    Stream stream_;
    KvCache cache_;

    std::vector<Buffer> buffers_;
    Tensor inputs_; ///< A step's tokens, then their positions.
    Tensor residual_, qkv_, attended_, hidden_;
    Tensor logits_; ///< Those of a step's last token are the last.
    Tensor best_;   ///< The best token, then its logit.

    int64_t last_count_ = 0;
    Launch last_launch_ = Launch::argmax;
    std::map<int64_t, Recording> short_steps_; ///< By their tokens.
    int64_t recorded_generation_ = 0;
};

} // namespace trefoil::llm
