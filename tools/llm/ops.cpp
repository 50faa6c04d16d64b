#include "llm/ops.h"

#include <algorithm>
#include <future>

#include "support/errors.h"

namespace trefoil::llm {
namespace {

RotationDesc rotation_of(const Config &config) {
    const std::optional<float> eps = config.qk_norm ? std::optional(config.eps) : std::nullopt;
    return {.theta = config.theta, .frequencies = config.frequencies, .q_eps = eps, .k_eps = eps};
}

RopeDesc rope_desc(const Model &model, Range tokens) {
    return {.heads = model.config.heads,
            .kv_heads = model.config.kv_heads,
            .dim = model.config.dim,
            .dtype = model.dtype,
            .rotation = rotation_of(model.config),
            .cache_dtype = model.dtype,
            .tokens = tokens};
}

AttentionDesc attention_desc(const Model &model, Range queries, bool rotates) {
    return {.heads = model.config.heads,
            .kv_heads = model.config.kv_heads,
            .dim = model.config.dim,
            .dtype = model.dtype,
            .causal = true,
            .rotation = rotates ? std::optional(rotation_of(model.config)) : std::nullopt,
            .kv_len = true,
            .queries = queries,
            .aligned = model.config.dim % 8 == 0};
}

template <class Desc> std::future<Op<Desc>> start(const Device &device, const Desc &desc) {
    return std::async(std::launch::async,
                      [&device, desc] { return tools::must(Op<Desc>::create(device, desc)); });
}

} // namespace

Ops create_ops(const Device &device, const Model &model, int draft_tokens) {
    const Config &config = model.config;
    const Range short_step{1, draft_tokens};
    const Range long_step{draft_tokens + 1, max_step_tokens};
    LinearDesc head_desc = model.head_desc;
    head_desc.rows = short_step;

    auto embed =
        start(device,
              GatherDesc{.width = config.width, .packed = model.embeddings.format, .out_dtype = DType::f32});
    auto rope = start(device, rope_desc(model, long_step));
    auto attention = start(device, attention_desc(model, long_step, false));
    auto short_attention = start(device, attention_desc(model, short_step, true));
    auto head = start(device, head_desc);
    auto argmax = start(device, TopKDesc{.width = config.vocabulary, .dtype = DType::f32});
    std::vector<std::future<Linear>> linears(model.linears.size());
    std::ranges::transform(model.linears, linears.begin(),
                           [&](const LinearDesc &desc) { return start(device, desc); });

    Ops ops{draft_tokens,          embed.get(), rope.get(),  attention.get(),
            short_attention.get(), head.get(),  argmax.get()};
    for (std::future<Linear> &linear : linears) {
        ops.linears.push_back(linear.get());
    }
    return ops;
}

} // namespace trefoil::llm
