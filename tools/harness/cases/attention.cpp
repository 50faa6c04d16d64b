#include "trefoil/attention.h"

#include <algorithm>

#include "harness/cases/builder.h"

namespace trefoil::tools {

namespace {

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

struct Problem {
    [[nodiscard]] int64_t length(int64_t sequence) const {
        return std::clamp<int64_t>(std::llround(value_or(kv_len, sequence, static_cast<double>(keys))), 0,
                                   keys);
    }

    /// The keys from `first` up to `end` are those that causality and the window let a query see.
    [[nodiscard]] std::pair<int64_t, int64_t> visible(int64_t sequence, int64_t query) const {
        const int64_t position =
            (q_pos ? std::llround((*q_pos)[sequence]) : length(sequence) - queries) + query;
        return {desc.window > 0 ? std::max<int64_t>(position - desc.window + 1, 0) : 0,
                desc.causal ? std::min(position + 1, length(sequence)) : length(sequence)};
    }

    [[nodiscard]] double mask_at(int64_t sequence, int64_t head, int64_t query, int64_t key) const {
        if (!mask) {
            return 0;
        }
        const Shape &shape = mask->shape;
        const int64_t column = key - std::max<int64_t>(length(sequence) - shape[3], 0);
        return column < 0 ? 0
                          : (*mask)[((sequence % shape[0] * shape[1] + head % shape[1]) * queries + query) *
                                        shape[3] +
                                    column];
    }

    /// Adds one head of one query to `out`, unless that is empty, and returns its lse.
    [[nodiscard]] double attend(int64_t row, ReferenceRow out) const {
        const int64_t head = row % desc.heads;
        const int64_t query = row / desc.heads % queries;
        const int64_t sequence = row / desc.heads / queries;
        const std::vector<double> asked = values_of(*q, row * desc.dim, desc.dim);
        const double sink = value_or(sinks, head, minus_infinity);

        std::vector<std::pair<int64_t, double>> scores; // By row of k and v.
        double top = sink;
        for (auto [key, end] = visible(sequence, query); key < end; key++) {
            const double masked = mask_at(sequence, head, query, key);
            if (masked != minus_infinity) {
                const int64_t at =
                    (sequence * keys + key) * desc.kv_heads + head / (desc.heads / desc.kv_heads);
                double score = scale * dot(0, asked, values_of(*k, at * desc.dim, desc.dim).data()).value;
                score = desc.softcap > 0 ? desc.softcap * std::tanh(score / desc.softcap) : score;
                top =
                    std::max(top, scores.emplace_back(at, score + value_or(slopes, head, 1) * masked).second);
            }
        }
        if (scores.empty()) {
            return sink;
        }
        double total = std::exp(sink - top);
        for (const auto &[at, score] : scores) {
            total += std::exp(score - top);
        }
        for (const auto &[at, score] : scores) {
            const double weight = std::exp(score - top) / total;
            for (int64_t i = 0; i < std::ssize(out.values); i++) {
                const double term = weight * (*v)[at * desc.dim_v + i];
                out.values[i] += term;
                out.term_squares[i] += term * term;
            }
        }
        return top + std::log(total);
    }

    AttentionDesc desc;
    double scale = 0;
    int64_t batch = 0, queries = 0, keys = 0;
    Input q, k, v, kv_len, q_pos, mask, sinks, slopes;
};

Input read_mask(Builder &b, const Problem &p) {
    const int kind = b.keys.choice("mask", {"0", "1", "heads", "causal"}, b.inputs.has("mask") ? 1 : 0);
    if (kind == 0) {
        return nullptr;
    }
    const int64_t width = b.keys.size("mask_width", p.keys);
    const Generator holes = [values = spread(1)](Random &random, int64_t i) {
        return random() % 4 == 0 ? minus_infinity : values(random, i);
    };
    const Generator causal = [&](Random &, int64_t i) {
        return i % width <= width - p.queries + i / width ? 0 : minus_infinity;
    };
    const Shape shape = b.inputs.random()
                            ? Shape{kind == 2 ? p.batch : 1, kind == 2 ? p.desc.heads : 1, p.queries, width}
                            : Shape{any_size, any_size, p.queries, any_size};
    Input mask = b.inputs.floats("mask", b.dtype, shape, kind == 3 ? causal : holes);
    if ((mask->shape[0] != 1 && mask->shape[0] != p.batch) ||
        (mask->shape[1] != 1 && mask->shape[1] != p.desc.heads)) {
        throw BadInput("tensor mask has shape {}, but must start with 1 or {}, then 1 or {}",
                       to_text(mask->shape), p.batch, p.desc.heads);
    }
    return mask;
}

void read_tensors(Builder &b, Problem &p, DType kv_dtype) {
    const AttentionDesc &desc = p.desc;
    const auto optional = [&](const char *name, DType dtype, int64_t size, const Generator &generate) {
        return b.inputs.wants(b.keys, name) ? b.inputs.converted(name, dtype, {size}, generate) : nullptr;
    };
    p.kv_len = optional("kv_len", DType::i32, p.batch, whole_numbers(p.keys / 3, p.keys));
    p.q_pos = optional("q_pos", DType::i32, p.batch, whole_numbers(-2, p.keys));
    p.sinks = optional("sinks", DType::f32, desc.heads, spread(3));
    p.slopes = optional("slopes", DType::f32, desc.heads, uniform(0.1, 2));
    p.mask = read_mask(b, p);
    for (int64_t sequence = 0; p.kv_len && sequence < p.batch; sequence++) {
        if (std::llround((*p.kv_len)[sequence]) != p.length(sequence)) {
            throw BadInput("tensor kv_len holds {}, but lengths are 0 to kv, {}", (*p.kv_len)[sequence],
                           p.keys);
        }
    }
    // Random caches hold NaN past each sequence's length.
    const auto cached = [&](int64_t dim) {
        return [&, dim, values = spread(1)](Random &random, int64_t i) {
            const int64_t token = i / dim / desc.kv_heads;
            return !p.kv_len || token % p.keys < p.length(token / p.keys) ? values(random, i) : NAN;
        };
    };
    p.q = b.inputs.exact("q", "dtype", b.dtype, {p.batch, p.queries, desc.heads, desc.dim}, spread(1));
    p.k = b.inputs.exact("k", "kv_dtype", kv_dtype, {p.batch, p.keys, desc.kv_heads, desc.dim},
                         cached(desc.dim));
    p.v = b.inputs.exact("v", "kv_dtype", kv_dtype, {p.batch, p.keys, desc.kv_heads, desc.dim_v},
                         cached(desc.dim_v));
}

void count_work(Builder &b, const Problem &p) {
    const double dims = p.desc.dim + p.desc.dim_v;
    b.reads({p.q, p.mask});
    for (int64_t sequence = 0; sequence < p.batch && p.queries > 0; sequence++) {
        const int64_t read = p.visible(sequence, p.queries - 1).second - p.visible(sequence, 0).first;
        b.made.bytes +=
            dims * static_cast<double>(std::max<int64_t>(read, 0) * p.desc.kv_heads * size_of(p.k->dtype));
        for (int64_t query = 0; query < p.queries; query++) {
            const auto [first, end] = p.visible(sequence, query);
            b.made.flops += 2 * dims * static_cast<double>(std::max<int64_t>(end - first, 0) * p.desc.heads);
        }
    }
}

/// Moves k and v into a KvCache in two appends, of which the second makes it grow.
void use_cache(Rig &rig, const Problem &p, Attention::Args &args) {
    const int64_t first = p.keys * 2 / 3;
    KvCache &cache = rig.cache({.batch = static_cast<int>(p.batch),
                                .kv_heads = p.desc.kv_heads,
                                .dim = p.desc.dim,
                                .dim_v = p.desc.dim_v,
                                .dtype = p.k->dtype,
                                .capacity = first});
    must(cache.append(rig.stream, args.k.slice(1, 0, first), args.v.slice(1, 0, first)));
    must(cache.append(rig.stream, args.k.slice(1, first, p.keys - first),
                      args.v.slice(1, first, p.keys - first)));
    args.k = cache.keys();
    args.v = cache.values();
    args.kv_len = p.kv_len ? args.kv_len : cache.lengths();
}

} // namespace

void attention_case(Builder &b) {
    Problem p{.batch = b.keys.size("batch", 1), .queries = b.keys.size("q"), .keys = b.keys.size("kv")};
    const DType kv_dtype = b.keys.dtype("kv_dtype", b.dtype);
    const DType out_dtype = b.keys.dtype("out", b.dtype);
    const bool cached = b.keys.choice("cache", {"none", "flat"}, 0) == 1;
    b.made.compute = b.keys.dtype("compute", b.dtype);
    const int heads = b.keys.size("heads");
    const int dim = b.keys.size("dim");
    AttentionDesc &desc = p.desc;
    desc = {.heads = heads,
            .kv_heads = b.keys.positive("kv_heads", heads),
            .dim = dim,
            .dim_v = b.keys.positive("dim_v", dim),
            .dtype = b.dtype,
            .kv_dtype = kv_dtype,
            .out_dtype = out_dtype,
            .compute = b.made.compute,
            .causal = b.keys.flag("causal"),
            .window = b.keys.size("window", 0),
            .softcap = static_cast<float>(b.keys.number("softcap", 0)),
            .lse = b.keys.flag("lse", true),
            .queries = Range::exactly(p.queries)};
    b.check(desc);
    p.scale = b.keys.number("scale", 1 / std::sqrt(dim));
    read_tensors(b, p, kv_dtype);
    if (b.keys.has("scale")) {
        desc.scale = p.scale;
    }
    desc.mask = dtype_of(p.mask);
    desc.kv_len = p.kv_len || cached;
    desc.q_pos = p.q_pos != nullptr;
    desc.sinks = p.sinks != nullptr;
    desc.slopes = p.slopes != nullptr;
    desc.aligned = b.made.placement.keeps_alignment() && dim % 8 == 0 && desc.dim_v % 8 == 0;

    b.set_tolerance({b.dtype, kv_dtype, out_dtype, desc.compute, desc.mask});
    count_work(b, p);
    const Shape out_shape{p.batch, p.queries, heads, desc.dim_v};
    const Shape lse_shape{p.batch, p.queries, heads};
    b.output({"out", out_dtype, out_shape, [p](int64_t row, ReferenceRow out) { (void)p.attend(row, out); }});
    if (desc.lse) {
        b.output({"lse", DType::f32, lse_shape, [p](int64_t row, ReferenceRow out) {
                      for (int head = 0; head < p.desc.heads; head++) {
                          out.values[head] = p.attend(row * p.desc.heads + head, {});
                          out.term_squares[head] =
                              1; // A logarithm's error is the relative error of its argument.
                      }
                  }});
    }

    b.runs(
        desc,
        [=](Rig &rig) {
            Attention::Args args{rig.input(p.q),
                                 rig.input(p.k),
                                 rig.input(p.v),
                                 rig.input(p.kv_len),
                                 rig.input(p.q_pos),
                                 rig.input(p.mask),
                                 rig.input(p.sinks),
                                 rig.input(p.slopes),
                                 rig.output("out", out_dtype, out_shape),
                                 p.desc.lse ? rig.output("lse", DType::f32, lse_shape, {}, true) : Tensor()};
            if (cached) {
                use_cache(rig, p, args);
            }
            return args;
        },
        desc.aligned);
}

} // namespace trefoil::tools
