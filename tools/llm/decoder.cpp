#include "llm/decoder.h"

#include <cmath>
#include <numeric>

#include "support/errors.h"

namespace trefoil::llm {
namespace {

using tools::must;

RotationDesc rotation_of(const Config &config) {
    const std::optional<float> eps = config.qk_norm ? std::optional(config.eps) : std::nullopt;
    return {.theta = config.theta, .frequencies = config.frequencies, .q_eps = eps, .k_eps = eps};
}

RopeDesc rope_desc(const Config &config, DType dtype) {
    return {.heads = config.heads,
            .kv_heads = config.kv_heads,
            .dim = config.dim,
            .dtype = dtype,
            .rotation = rotation_of(config),
            .cache_dtype = dtype,
            .tokens = {2, max_step_tokens}};
}

/// For one token, the same launch does the work of Rope.
AttentionDesc attention_desc(const Config &config, DType dtype, bool one_token) {
    return {.heads = config.heads,
            .kv_heads = config.kv_heads,
            .dim = config.dim,
            .dtype = dtype,
            .causal = true,
            .rotation = one_token ? std::optional(rotation_of(config)) : std::nullopt,
            .kv_len = true,
            .queries = one_token ? Range::exactly(1) : Range{2, max_step_tokens},
            .aligned = config.dim % 8 == 0};
}

void project(Stream &stream, const Projection &projection, const Tensor &x, const Tensor &out,
             const Tensor &residual = {}) {
    Linear::Args args = projection.weights;
    args.x = x;
    args.residual = residual;
    args.out = out;
    must(projection.op.encode(stream, args));
}

} // namespace

Decoder::Decoder(const Device &device, const Model &model)
    : device_(device), model_(model), stream_(must(Stream::create(device))),
      cache_(must(KvCache::create(device, {.layers = model.config.layers,
                                           .kv_heads = model.config.kv_heads,
                                           .dim = model.config.dim,
                                           .dtype = model.dtype}))),
      embed_(must(Gather::create(
          device,
          {.width = model.config.width, .packed = model.embeddings.format, .out_dtype = DType::f32}))),
      rope_(must(Rope::create(device, rope_desc(model.config, model.dtype)))),
      attention_(must(Attention::create(device, attention_desc(model.config, model.dtype, false)))),
      token_attention_(must(Attention::create(device, attention_desc(model.config, model.dtype, true)))),
      argmax_(must(TopK::create(device, {.width = model.config.vocabulary, .dtype = DType::f32}))) {
    const Config &config = model.config;
    inputs_ = allocate(DType::i32, {2 * max_step_tokens});
    residual_ = allocate(DType::f32, {max_step_tokens, config.width});
    qkv_ = allocate(model.dtype, {max_step_tokens, config.heads + 2 * config.kv_heads, config.dim});
    attended_ = allocate(model.dtype, {max_step_tokens, config.heads, config.dim});
    hidden_ = allocate(model.dtype, {max_step_tokens, config.feed_forward});
    logits_ = allocate(DType::f32, {1, config.vocabulary});
    best_ = allocate(DType::i32, {1, 2});
}

Tensor Decoder::allocate(DType dtype, const Dims &shape) {
    const int64_t elements = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
    return {buffers_.emplace_back(must(device_.allocate(elements * size_of(dtype)))), dtype, shape};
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
    if (count == 1) {
        args.new_k = one_sequence(k);
        args.new_v = one_sequence(v);
        args.rotation = rotation;
        must(token_attention_.encode(stream_, args));
        return;
    }
    must(rope_.encode(stream_, {.q = q,
                                .k = k,
                                .v = v,
                                .rotation = rotation,
                                .slots = cache_.slots(index),
                                .q_out = q,
                                .k_out = cache_.rows(index).k,
                                .v_out = cache_.rows(index).v}));
    must(attention_.encode(stream_, args));
}

void Decoder::encode_layer(int index, int64_t count) {
    const Config &config = model_.config;
    const Layer &layer = model_.layers[index];
    const Tensor x = residual_.slice(0, 0, count);
    const Tensor qkv = qkv_.slice(0, 0, count);
    const Tensor attended = attended_.slice(0, 0, count);
    const Tensor hidden = hidden_.slice(0, 0, count);

    project(stream_, layer.qkv, x, qkv.reshape({count, qkv.shape[1] * config.dim}));
    encode_attention(index, count);
    project(stream_, layer.output, attended.reshape({count, attended.shape[1] * config.dim}), x, x);
    project(stream_, layer.gate_up, x, hidden);
    project(stream_, layer.down, hidden, x, x);
}

void Decoder::encode_step(int64_t count) {
    must(embed_.encode(stream_, {.weights = model_.embeddings,
                                 .indices = inputs_.slice(0, 0, count),
                                 .out = residual_.slice(0, 0, count)}));
    for (int index = 0; index < model_.config.layers; index++) {
        encode_layer(index, count);
    }
    project(stream_, model_.head, residual_.slice(0, count - 1, 1), logits_);
    Tensor best_logit = best_.slice(1, 1, 1);
    best_logit.dtype = DType::f32;
    must(argmax_.encode(stream_, {.x = logits_, .values = best_logit, .indices = best_.slice(1, 0, 1)}));
}

/// The token, its position and the cache's length are all in device memory, so one recording serves
/// until the cache grows.
void Decoder::replay_step() {
    if (!token_step_ || recorded_generation_ != cache_.generation()) {
        must(stream_.begin_recording());
        encode_step(1);
        token_step_ = must(stream_.end_recording());
        recorded_generation_ = cache_.generation();
    }
    must(stream_.replay(*token_step_));
}

void Decoder::feed(std::span<const int32_t> tokens) {
    while (!tokens.empty()) {
        const int64_t count = std::min<int64_t>(std::ssize(tokens), max_step_tokens);
        std::vector<int32_t> inputs(2 * count);
        std::iota(std::copy_n(tokens.begin(), count, inputs.begin()), inputs.end(),
                  static_cast<int32_t>(cache_.length()));
        must(stream_.upload(inputs_.slice(0, 0, 2 * count), std::as_bytes(std::span(inputs))));
        must(cache_.extend(stream_, count));
        if (count == 1) {
            replay_step();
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
    must(stream_.download(values.bytes, logits_));
    return values;
}

void Decoder::rewind(int64_t length) { must(cache_.truncate(stream_, length)); }

} // namespace trefoil::llm
