#include "llm/decoder.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "support/errors.h"
#include "support/statistics.h"

namespace trefoil::llm {

using tools::must;

Decoder::Decoder(const Device &device, const Model &model, const Ops &ops)
    : device_(device), model_(model), ops_(ops), stream_(must(Stream::create(device))),
      cache_(must(KvCache::create(device, {.layers = model.config.layers,
                                           .kv_heads = model.config.kv_heads,
                                           .dim = model.config.dim,
                                           .dtype = model.dtype}))) {
    const Config &config = model.config;
    inputs_ = allocate(DType::i32, {2 * max_step_tokens});
    residual_ = allocate(DType::f32, {max_step_tokens, config.width});
    qkv_ = allocate(model.dtype, {max_step_tokens, config.heads + 2 * config.kv_heads, config.dim});
    attended_ = allocate(model.dtype, {max_step_tokens, config.heads, config.dim});
    hidden_ = allocate(model.dtype, {max_step_tokens, config.feed_forward});
    logits_ = allocate(DType::f32, {ops.draft_tokens, config.vocabulary});
    best_ = allocate(DType::i32, {1, 2});
}

Tensor Decoder::allocate(DType dtype, const Dims &shape) {
    const int64_t elements = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
    return {buffers_.emplace_back(must(device_.allocate(elements * size_of(dtype)))), dtype, shape};
}

void Decoder::project(Launch launch, const Linear &op, Linear::Args args, const Tensor &x, const Tensor &out,
                      const Tensor &residual) {
    args.x = x;
    args.residual = residual;
    args.out = out;
    if (launch <= last_launch_) {
        must(op.encode(stream_, args));
    }
}

void Decoder::encode_attention(int index, int64_t count) {
    const Config &config = model_.config;
    const Layer &layer = model_.layers[index];
    const Tensor qkv = qkv_.slice(0, 0, count);
    const Tensor q = qkv.slice(1, 0, config.heads);
    const Tensor k = qkv.slice(1, config.heads, config.kv_heads);
    const Tensor v = qkv.slice(1, config.heads + config.kv_heads, config.kv_heads);
    const RotationDesc::Args rotation{
        .positions = inputs_.slice(0, count, count), .q_gamma = layer.q_gamma, .k_gamma = layer.k_gamma};
    const auto one_sequence = [&](const Tensor &heads) {
        return heads.reshape({1, count, heads.shape[1], config.dim});
    };
    Attention::Args args{.q = one_sequence(q),
                         .k = cache_.keys(index),
                         .v = cache_.values(index),
                         .kv_len = cache_.lengths(),
                         .out = one_sequence(attended_.slice(0, 0, count))};
    if (count <= ops_.draft_tokens) {
        args.new_k = one_sequence(k);
        args.new_v = one_sequence(v);
        args.rotation = rotation;
        must(ops_.short_attention.encode(stream_, args));
        return;
    }
    must(ops_.rope.encode(stream_, {.q = q,
                                    .k = k,
                                    .v = v,
                                    .rotation = rotation,
                                    .slots = cache_.slots(index),
                                    .q_out = q,
                                    .k_out = cache_.rows(index).k,
                                    .v_out = cache_.rows(index).v}));
    must(ops_.attention.encode(stream_, args));
}

void Decoder::encode_layer(int index, int64_t count) {
    const Config &config = model_.config;
    const Layer &layer = model_.layers[index];
    const Tensor x = residual_.slice(0, 0, count);
    const Tensor qkv = qkv_.slice(0, 0, count);
    const Tensor attended = attended_.slice(0, 0, count);
    const Tensor hidden = hidden_.slice(0, 0, count);

    project(Launch::qkv, ops_.linears[layer.qkv.op], layer.qkv.weights, x,
            qkv.reshape({count, qkv.shape[1] * config.dim}));
    if (Launch::attention <= last_launch_) {
        encode_attention(index, count);
    }
    project(Launch::output, ops_.linears[layer.output.op], layer.output.weights,
            attended.reshape({count, attended.shape[1] * config.dim}), x, x);
    project(Launch::gate_up, ops_.linears[layer.gate_up.op], layer.gate_up.weights, x, hidden);
    project(Launch::down, ops_.linears[layer.down.op], layer.down.weights, hidden, x, x);
}

void Decoder::encode_step(int64_t count) {
    must(ops_.embed.encode(stream_, {.weights = model_.embeddings,
                                     .indices = inputs_.slice(0, 0, count),
                                     .out = residual_.slice(0, 0, count)}));
    for (int index = 0; index < model_.config.layers; index++) {
        encode_layer(index, count);
    }
    const int64_t rows = count <= ops_.draft_tokens ? count : 1;
    project(Launch::head, ops_.head, model_.head, residual_.slice(0, count - rows, rows),
            logits_.slice(0, ops_.draft_tokens - rows, rows));
    Tensor best_logit = best_.slice(1, 1, 1);
    best_logit.dtype = DType::f32;
    if (last_launch_ == Launch::argmax) {
        must(ops_.argmax.encode(stream_, {.x = logits_.slice(0, ops_.draft_tokens - 1, 1),
                                          .values = best_logit,
                                          .indices = best_.slice(1, 0, 1)}));
    }
}

Recording Decoder::record_step(int64_t count) {
    must(stream_.begin_recording());
    encode_step(count);
    return must(stream_.end_recording());
}

/// The tokens, their positions and the cache's length are all in device memory, so a recording serves
/// until the cache grows.
void Decoder::replay_step(int64_t count) {
    if (std::exchange(recorded_generation_, cache_.generation()) != cache_.generation()) {
        short_steps_.clear();
    }
    if (!short_steps_.contains(count)) {
        short_steps_.emplace(count, record_step(count));
    }
    must(stream_.replay(short_steps_.at(count)));
}

double Decoder::time_until(Launch last) {
    last_launch_ = last;
    const Recording step = record_step(last_count_);
    last_launch_ = Launch::argmax;
    std::vector<double> times(31);
    for (double &time : times) {
        must(stream_.replay(step)); // Keeps the device busy while the timed one is submitted.
        must(stream_.start_timer());
        must(stream_.replay(step));
        time = must(stream_.stop_timer());
    }
    return tools::median(times);
}

void Decoder::feed(std::span<const int32_t> tokens) {
    while (!tokens.empty()) {
        const int64_t count = std::min<int64_t>(std::ssize(tokens), max_step_tokens);
        std::vector<int32_t> inputs(2 * count);
        std::iota(std::copy_n(tokens.begin(), count, inputs.begin()), inputs.end(),
                  static_cast<int32_t>(cache_.length()));
        must(stream_.upload(inputs_.slice(0, 0, 2 * count), std::as_bytes(std::span(inputs))));
        must(cache_.extend(stream_, count));
        last_count_ = count;
        if (count <= ops_.draft_tokens) {
            replay_step(count);
        } else {
            encode_step(count);
        }
        tokens = tokens.subspan(count);
    }
    must(stream_.finish());
}

int32_t Decoder::best_token() {
    struct {
        int32_t token;
        float logit;
    } best{};
    must(stream_.download(std::as_writable_bytes(std::span(&best, 1)), best_));
    if (!std::isfinite(best.logit)) {
        throw tools::BadInput("the logits are not finite: the weights are damaged, or the model overflows {} "
                              "and needs --dtype bf16 or f32",
                              name_of(model_.dtype));
    }
    return best.token;
}

Array Decoder::logits() {
    Array values(DType::f32, {model_.config.vocabulary});
    must(stream_.download(values.bytes, logits_.select(0, ops_.draft_tokens - 1)));
    return values;
}

void Decoder::rewind(int64_t length) { must(cache_.truncate(stream_, length)); }

} // namespace trefoil::llm
