#include "trefoil/attention.h"

#include <algorithm>
#include <numeric>

#include "harness/cases/cached.h"

namespace trefoil::tools {

namespace {

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

struct Problem {
    [[nodiscard]] int64_t length(int64_t sequence) const {
        return std::clamp<int64_t>(std::llround(value_or(kv_len, sequence, static_cast<double>(keys))), 0,
                                   keys);
    }

    /// Where a sequence's queries start among those of all. `batch` gives their end.
    [[nodiscard]] int64_t first_query(int64_t sequence) const {
        return std::llround(value_or(q_offsets, sequence, static_cast<double>(sequence * queries)));
    }
    [[nodiscard]] int64_t queries_in(int64_t sequence) const {
        return first_query(sequence + 1) - first_query(sequence);
    }
    [[nodiscard]] Shape query_axes() const {
        return q_offsets ? Shape{1, batch * queries} : Shape{batch, queries};
    }

    /// The keys from `first` up to `end` are those that causality and the window let a query see.
    [[nodiscard]] std::pair<int64_t, int64_t> visible(int64_t sequence, int64_t query) const {
        const int64_t position =
            (q_pos ? std::llround((*q_pos)[sequence]) : length(sequence) - queries_in(sequence)) + query;
        return {desc.window > 0 ? std::max<int64_t>(position - desc.window + 1, 0) : 0,
                desc.causal ? std::min(position + 1, length(sequence)) : length(sequence)};
    }

    [[nodiscard]] double mask_at(int64_t sequence, int64_t head, int64_t query, int64_t key) const {
        if (!mask) {
            return 0;
        }
        const Shape &shape = mask->shape;
        const int64_t column = key - std::max<int64_t>(length(sequence) - shape[3], 0);
        const int64_t row = q_offsets ? first_query(sequence) + query : query;
        return column < 0 ? 0
                          : (*mask)[((sequence % shape[0] * shape[1] + head % shape[1]) * shape[2] + row) *
                                        shape[3] +
                                    column];
    }

    /// Adds one head of one query to `out`, unless that is empty, and returns its lse.
    [[nodiscard]] double attend(int64_t row, ReferenceRow out) const {
        const int64_t head = row % desc.heads;
        int64_t sequence = q_offsets ? 0 : row / desc.heads / queries;
        while (first_query(sequence + 1) <= row / desc.heads) {
            sequence++;
        }
        const int64_t query = row / desc.heads - first_query(sequence);
        const std::vector<double> asked = values_of(*q, row * desc.dim, desc.dim);
        const double sink = value_or(sinks, head, minus_infinity);

        std::vector<std::pair<int64_t, double>> scores; // By row of k and v.
        double top = sink;
        for (auto [key, end] = visible(sequence, query); key < end; key++) {
            const double masked = mask_at(sequence, head, query, key);
            if (masked != minus_infinity) {
                const int64_t at =
                    (sequence * keys + key) * desc.kv_heads + head / (desc.heads / desc.kv_heads);
                double score = scale * dot(0, asked, k->row(at).data()).value;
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
            const std::vector<double> values = out.values.empty() ? std::vector<double>() : v->row(at);
            for (int64_t i = 0; i < std::ssize(values); i++) {
                const double term = weight * values[i];
                out.values[i] += term;
                out.term_squares[i] += term * term;
            }
        }
        return top + std::log(total);
    }

    AttentionDesc desc;
    double scale = 0;
    int64_t batch = 0, queries = 0, keys = 0;
    std::shared_ptr<const Cached> k, v;
    Input q, q_offsets, kv_len, q_pos, mask, sinks, slopes;
};

Input read_mask(Builder &b, const Problem &p) {
    const int kind = b.keys.choice("mask", {"0", "1", "heads", "causal"}, b.inputs.has("mask") ? 1 : 0);
    if (kind == 0) {
        return nullptr;
    }
    const int64_t width = b.keys.size("mask_width", p.keys);
    const Shape axes = p.query_axes();
    const Generator holes = [values = spread(1)](Random &random, int64_t i) {
        return random() % 4 == 0 ? minus_infinity : values(random, i);
    };
    const Generator causal = [&](Random &, int64_t i) {
        return i % width <= width - axes[1] + i / width ? 0 : minus_infinity;
    };
    const Shape shape = b.inputs.random()
                            ? Shape{kind == 2 ? axes[0] : 1, kind == 2 ? p.desc.heads : 1, axes[1], width}
                            : Shape{any_size, any_size, axes[1], any_size};
    Input mask = b.inputs.floats("mask", b.dtype, shape, kind == 3 ? causal : holes);
    if ((mask->shape[0] != 1 && mask->shape[0] != axes[0]) ||
        (mask->shape[1] != 1 && mask->shape[1] != p.desc.heads)) {
        throw BadInput("tensor mask has shape {}, but must start with 1 or {}, then 1 or {}",
                       to_text(mask->shape), axes[0], p.desc.heads);
    }
    return mask;
}

/// The queries of all sequences, shared out at random if they are ragged.
Input read_offsets(Builder &b, const Problem &p) {
    if (!b.inputs.wants(b.keys, "q_offsets")) {
        return nullptr;
    }
    const int64_t total = p.batch * p.queries;
    require_memory(DType::i64, {p.batch + 1});
    Random random = seeded(b.inputs.seed, "cuts");
    std::vector<int64_t> cuts(p.batch + 1, total);
    std::generate(cuts.begin(), cuts.end() - 1, [&] { return random() % (total + 1); });
    cuts[0] = 0;
    std::ranges::sort(cuts);
    Input offsets = b.inputs.converted("q_offsets", DType::i32, {p.batch + 1},
                                       [&](Random &, int64_t i) { return cuts[i]; });
    const std::vector<double> values = values_of(*offsets, 0, p.batch + 1);
    if (!std::ranges::is_sorted(values) || values[0] != 0 || values.back() != static_cast<double>(total)) {
        throw BadInput("tensor q_offsets must rise from 0 to batch * q, {}", total);
    }
    return offsets;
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
    p.q_offsets = read_offsets(b, p);
    p.mask = read_mask(b, p);
    for (int64_t sequence = 0; p.kv_len && sequence < p.batch; sequence++) {
        if (std::llround((*p.kv_len)[sequence]) != p.length(sequence)) {
            throw BadInput("tensor kv_len holds {}, but lengths are 0 to kv, {}", (*p.kv_len)[sequence],
                           p.keys);
        }
    }
    // Random caches hold NaN past each sequence's length.
    const auto cached = [&](const char *name, int64_t dim) {
        return std::make_shared<Cached>(
            b, name, desc.kv_format, kv_dtype, Shape{p.batch, p.keys, desc.kv_heads, dim},
            [&](int64_t token) { return token % p.keys < p.length(token / p.keys); });
    };
    const Shape axes = p.query_axes();
    p.q = b.inputs.exact("q", "dtype", b.dtype, {axes[0], axes[1], desc.heads, desc.dim}, spread(1));
    p.k = cached("k", desc.dim);
    p.v = cached("v", desc.dim_v);
}

void count_work(Builder &b, const Problem &p) {
    const double dims = p.desc.dim + p.desc.dim_v;
    b.reads({p.q, p.mask});
    for (int64_t sequence = 0; sequence < p.batch; sequence++) {
        const int64_t queries = p.queries_in(sequence);
        const int64_t read =
            queries > 0 ? p.visible(sequence, queries - 1).second - p.visible(sequence, 0).first : 0;
        b.made.bytes += (p.k->row_bytes() + p.v->row_bytes()) *
                        static_cast<double>(std::max<int64_t>(read, 0) * p.desc.kv_heads);
        for (int64_t query = 0; query < queries; query++) {
            const auto [first, end] = p.visible(sequence, query);
            b.made.flops += 2 * dims * static_cast<double>(std::max<int64_t>(end - first, 0) * p.desc.heads);
        }
    }
}

/// Moves k and v into a KvCache in two appends, of which the second makes it grow.
void use_cache(Rig &rig, const Problem &p, Attention::Args &args) {
    if (p.desc.kv_format != KvFormat::floats) {
        throw BadInput(
            "cache=flat needs kv_format=floats: a KvCache takes floats, and quantizes them itself");
    }
    const int64_t first = p.keys * 2 / 3;
    KvCache &cache = rig.cache({.batch = static_cast<int>(p.batch),
                                .kv_heads = p.desc.kv_heads,
                                .dim = p.desc.dim,
                                .dim_v = p.desc.dim_v,
                                .dtype = p.k->stored->dtype,
                                .capacity = first});
    must(cache.append(rig.stream, args.k.slice(1, 0, first), args.v.slice(1, 0, first)));
    must(cache.append(rig.stream, args.k.slice(1, first, p.keys - first),
                      args.v.slice(1, first, p.keys - first)));
    args.k = cache.keys();
    args.v = cache.values();
    args.kv_len = p.kv_len ? args.kv_len : cache.lengths();
}

/// Puts k and v on the device, flat or in pages that lie in no order. The pool has one page to spare.
void place_cache(Rig &rig, const Problem &p, Attention::Args &args) {
    Cached k = *p.k;
    Cached v = *p.v;
    if (p.desc.page > 0) {
        Array table(DType::i32, {p.batch, divide_up(p.keys, p.desc.page)});
        std::vector<int> pool(table.size() + 1);
        std::iota(pool.begin(), pool.end(), 0);
        std::ranges::shuffle(pool, seeded(0, "pages"));
        for (int64_t i = 0; i < table.size(); i++) {
            table.set(i, pool[i]);
        }
        k = k.in_pages(table, p.desc.page, std::ssize(pool));
        v = v.in_pages(table, p.desc.page, std::ssize(pool));
        args.page_table = rig.input(std::make_shared<Array>(std::move(table)));
        Array lengths(DType::i32, {p.batch});
        for (int64_t sequence = 0; sequence < p.batch; sequence++) {
            lengths.set(sequence, static_cast<double>(p.length(sequence)));
        }
        args.kv_len = rig.input(std::make_shared<Array>(std::move(lengths)));
    }
    args.k = rig.input(k.stored);
    args.v = rig.input(v.stored);
    args.k_scale = rig.input(k.scales);
    args.v_scale = rig.input(v.scales);
}

} // namespace

void attention_case(Builder &b) {
    Problem p{.batch = b.keys.size("batch", 1), .queries = b.keys.size("q"), .keys = b.keys.size("kv")};
    const DType kv_dtype = b.keys.dtype("kv_dtype", b.dtype);
    const DType out_dtype = b.keys.dtype("out", b.dtype);
    const int cache = b.keys.choice("cache", {"none", "flat", "paged"}, 0);
    const bool cached = cache == 1;
    const auto format =
        static_cast<KvFormat>(b.keys.choice("kv_format", {"floats", "int8", "fp8", "q8_0", "q4_0"}, 0));
    const bool floats = format == KvFormat::floats;
    b.made.compute = b.keys.dtype("compute", b.dtype);
    const int heads = b.keys.size("heads");
    const int dim = b.keys.size("dim");
    AttentionDesc &desc = p.desc;
    desc = {.heads = heads,
            .kv_heads = b.keys.positive("kv_heads", heads),
            .dim = dim,
            .dim_v = b.keys.positive("dim_v", dim),
            .dtype = b.dtype,
            .kv_dtype = floats || b.keys.has("kv_dtype") ? std::optional(kv_dtype) : std::nullopt,
            .kv_format = format,
            .out_dtype = out_dtype,
            .compute = b.made.compute,
            .causal = b.keys.flag("causal"),
            .window = b.keys.size("window", 0),
            .softcap = static_cast<float>(b.keys.number("softcap", 0)),
            .page = cache == 2 ? b.keys.positive("page", 16) : 0,
            .lse = b.keys.flag("lse", true),
            .queries = Range::exactly(p.queries)};
    b.check(desc);
    p.scale = b.keys.number("scale", 1 / std::sqrt(dim));
    read_tensors(b, p, kv_dtype);
    if (b.keys.has("scale")) {
        desc.scale = p.scale;
    }
    desc.mask = dtype_of(p.mask);
    desc.ragged = p.q_offsets != nullptr;
    desc.queries = Range::exactly(p.query_axes()[1]);
    desc.kv_len = p.kv_len || cache != 0;
    desc.q_pos = p.q_pos != nullptr;
    desc.sinks = p.sinks != nullptr;
    desc.slopes = p.slopes != nullptr;
    const int64_t step = floats ? 8 : 16;
    const bool aligned = b.made.placement.keeps_alignment(step) && dim % step == 0 && desc.dim_v % step == 0;
    desc.aligned = aligned || (!floats && !p.k->scales);

    b.set_tolerance({b.dtype, kv_dtype, out_dtype, desc.compute, desc.mask});
    count_work(b, p);
    const Shape axes = p.query_axes();
    const Shape out_shape{axes[0], axes[1], heads, desc.dim_v};
    const Shape lse_shape{axes[0], axes[1], heads};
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
                                 {},
                                 {},
                                 rig.input(p.kv_len),
                                 rig.input(p.q_pos),
                                 rig.input(p.mask),
                                 rig.input(p.sinks),
                                 rig.input(p.slopes),
                                 rig.output("out", out_dtype, out_shape),
                                 p.desc.lse ? rig.output("lse", DType::f32, lse_shape, {}, true) : Tensor()};
            args.q_offsets = rig.input(p.q_offsets);
            place_cache(rig, p, args);
            if (cached) {
                use_cache(rig, p, args);
            }
            return args;
        },
        desc.aligned);
}

} // namespace trefoil::tools
