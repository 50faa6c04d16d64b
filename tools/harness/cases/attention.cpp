#include "trefoil/attention.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "harness/cases/attention_problem.h"
#include "harness/cases/image.h"
#include "harness/cases/quantized.h"

namespace trefoil::tools {

namespace {

using Problem = AttentionProblem;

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
    if (b.keys.has("v_in_k")) {
        p.v_in_k = b.keys.size("v_in_k");
    }
    p.v = p.v_in_k ? std::make_shared<Cached>(p.k->channels(*p.v_in_k, desc.dim_v)) : cached("v", desc.dim_v);
}

void count_work(Builder &b, const Problem &p) {
    const double dims = p.desc.dim + p.desc.dim_v;
    b.reads({p.q, p.mask});
    for (int64_t sequence = 0; sequence < p.batch; sequence++) {
        const int64_t queries = p.queries_in(sequence);
        const int64_t read =
            queries > 0 ? p.visible(sequence, queries - 1).second - p.visible(sequence, 0).first : 0;
        b.made.bytes += (p.k->row_bytes() + (p.v_in_k ? 0 : p.v->row_bytes())) *
                        static_cast<double>(std::max<int64_t>(read, 0) * p.desc.kv_heads);
        for (int64_t query = 0; query < queries; query++) {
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
                                .dtype = p.k->stored->dtype,
                                .capacity = first});
    must(cache.append(rig.stream, args.k.slice(1, 0, first), args.v.slice(1, 0, first)));
    must(cache.append(rig.stream, args.k.slice(1, first, p.keys - first),
                      args.v.slice(1, first, p.keys - first)));
    args.k = cache.keys();
    args.v = cache.values();
    args.kv_len = p.kv_len ? args.kv_len : cache.lengths();
}

/// Pages lie in no order, in a pool with one to spare.
Input page_table_for(const Problem &p) {
    if (p.desc.page == 0) {
        return nullptr;
    }
    Array table(DType::i32, {p.batch, divide_up(p.keys, p.desc.page)});
    std::vector<int> pool(table.size() + 1);
    std::ranges::iota(pool, 0);
    std::ranges::shuffle(pool, seeded(0, "pages"));
    for (int64_t i = 0; i < table.size(); i++) {
        table.set(i, pool[i]);
    }
    return std::make_shared<Array>(std::move(table));
}

/// The entries that it gains name no page.
Input widened(const Input &table, int64_t width) {
    const int64_t used = table->shape[1];
    Array wide(DType::i32, {table->shape[0], std::max(width, used)});
    for (int64_t i = 0; i < wide.size(); i++) {
        const int64_t entry = i % wide.shape[1];
        wide.set(i, entry < used ? (*table)[i / wide.shape[1] * used + entry] : -1);
    }
    return std::make_shared<Array>(std::move(wide));
}

/// A table may name more keys than there are, so pages always come with lengths.
Input lengths_for(const Problem &p) {
    if (p.kv_len || p.desc.page == 0) {
        return p.kv_len;
    }
    Array lengths(DType::i32, {p.batch});
    for (int64_t sequence = 0; sequence < p.batch; sequence++) {
        lengths.set(sequence, static_cast<double>(p.keys));
    }
    return std::make_shared<Array>(std::move(lengths));
}

/// [sequences, tokens, heads, channels] in c4nhw4.
Images c4_images(const Shape &shape) {
    return {Layout::c4nhw4, shape[0] * shape[1], shape[2] * shape[3], 1, 1};
}

/// Spare lanes are NaN, or bytes of 255.
Input in_c4_if(bool wanted, const Input &input) {
    if (!wanted || !input) {
        return input;
    }
    const Array &plain = *input;
    const double spare = plain.dtype == DType::u8 ? 255 : NAN;
    const Images images = c4_images(plain.shape);
    Array blocks(plain.dtype, images.shape());
    for (int64_t i = 0; i < blocks.size(); i++) {
        const auto [pixel, channel] = images.place(i);
        blocks.set(i, channel < images.c ? plain[pixel * images.c + channel] : spare);
    }
    return std::make_shared<Array>(std::move(blocks));
}

constexpr std::array cache_names{"k", "v", "k_scale", "v_scale"};

Cached paged_by(const Input &table, const Problem &p, const Cached &flat) {
    return table ? flat.in_pages(*table, p.desc.page, table->size() + 1) : flat;
}

/// The tensors of those names, as the device has them.
std::array<Input, 4> laid_out(const Problem &p, const Cached &flat_k, const Cached &flat_v,
                              const Input &table) {
    const Cached k = paged_by(table, p, flat_k);
    const Cached v = paged_by(table, p, flat_v);
    if (p.v_in_k) {
        return {k.stored, nullptr, k.scales, nullptr};
    }
    return {k.stored, in_c4_if(p.desc.c4_values, v.stored), k.scales, v.scales};
}

Shape expect_out(Builder &b, const Problem &p) {
    const Shape axes = p.query_axes();
    Shape plain{axes[0], axes[1], p.desc.heads, p.desc.dim_v};
    if (!p.desc.c4_out) {
        b.output({"out", *p.desc.out_dtype, plain,
                  [p](int64_t row, ReferenceRow out) { (void)p.attend(row, out); }});
        return plain;
    }
    const Images images = c4_images(plain);
    b.output({"out", *p.desc.out_dtype, images.shape(), [=](int64_t row, ReferenceRow out) {
                  images.block_of_heads(row, p.desc.dim_v, out,
                                        [&](int64_t token, int64_t head, ReferenceRow whole) {
                                            (void)p.attend(token * p.desc.heads + head, whole);
                                        });
              }});
    return images.shape();
}

void expect_cache(Builder &b, const std::array<Input, 4> &cache, const Input &doubtful_keys) {
    for (std::size_t i = 0; i < cache.size(); i++) {
        if (const Input &array = cache[i]) {
            const Input doubtful = i == 0 ? doubtful_keys : nullptr;
            b.output({cache_names[i], array->dtype, array->shape,
                      [array, doubtful](int64_t row, ReferenceRow out) {
                          const int64_t width = std::ssize(out.values);
                          for (int64_t at = 0; at < width; at++) {
                              out.values[at] = value_or(doubtful, row * width + at, 0) == 1
                                                   ? NAN
                                                   : (*array)[row * width + at];
                          }
                      }});
        }
    }
}

} // namespace

void attention_case(Builder &b) {
    Problem p{.batch = b.keys.size("batch", 1), .queries = b.keys.size("q"), .keys = b.keys.size("kv")};
    const DType kv_dtype = b.keys.dtype("kv_dtype", b.dtype);
    const DType out_dtype = b.keys.dtype("out", b.dtype);
    const int cache = b.keys.choice("cache", {"none", "flat", "paged"}, 0);
    const bool cached = cache == 1;
    const auto format = read_kv_format(b.keys, "kv_format");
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
            .c4_values = b.keys.flag("c4_values"),
            .c4_inputs = b.keys.flag("c4_inputs"),
            .c4_out = b.keys.flag("c4_out"),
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
    const bool aligned = b.made.placement.keeps_alignment(step) && dim % step == 0 &&
                         desc.dim_v % step == 0 && p.v_in_k.value_or(0) % step == 0;
    desc.aligned = aligned || (!floats && !p.k->scales);

    std::optional<Appended> appended;
    if (b.keys.flag("rope", b.inputs.has("new_k"))) {
        appended.emplace(b, p);
    }
    if (cached && (appended || desc.c4_values || p.v_in_k || !floats)) {
        throw BadInput(
            "cache=flat takes floats, without rope, c4_values or v_in_k; cache=none is the same layout");
    }
    if (p.v_in_k && desc.c4_values) {
        throw BadInput("v cannot have both v_in_k and c4_values");
    }

    b.set_tolerance({b.dtype, kv_dtype, out_dtype, desc.compute, desc.mask}, appended.has_value());
    count_work(b, p);
    const Shape axes = p.query_axes();
    const Shape out_shape = expect_out(b, p);
    const Shape lse_shape{axes[0], axes[1], heads};
    if (desc.lse) {
        b.output({"lse", DType::f32, lse_shape, [p](int64_t row, ReferenceRow out) {
                      for (int head = 0; head < p.desc.heads; head++) {
                          out.values[head] = p.attend(row * p.desc.heads + head, {});
                          out.term_squares[head] =
                              1; // A logarithm's error is the relative error of its argument.
                      }
                  }});
    }

    const Input table = page_table_for(p);
    const Input wide_table =
        table ? widened(table, divide_up(b.keys.size("capacity", 0), desc.page)) : nullptr;
    const Input lengths = lengths_for(p);
    auto before = laid_out(p, *p.k, *p.v, table);
    if (appended) {
        expect_cache(b, std::exchange(before, laid_out(p, *appended->k, *appended->v, table)),
                     paged_by(table, p, *p.k).doubtful);
    }
    const Input q = in_c4_if(desc.c4_inputs, appended ? appended->q : p.q);
    const auto operands = [=](Rig &rig) {
        Attention::Args args{.q = rig.input(q),
                             .kv_len = rig.input(lengths),
                             .q_pos = rig.input(p.q_pos),
                             .mask = rig.input(p.mask),
                             .sinks = rig.input(p.sinks),
                             .slopes = rig.input(p.slopes),
                             .out = rig.output("out", out_dtype, out_shape),
                             .lse =
                                 p.desc.lse ? rig.output("lse", DType::f32, lse_shape, {}, true) : Tensor(),
                             .page_table = rig.input(wide_table),
                             .q_offsets = rig.input(p.q_offsets)};
        const std::array tensors{&args.k, &args.v, &args.k_scale, &args.v_scale};
        for (std::size_t i = 0; i < tensors.size(); i++) {
            const Input &array = before[i];
            *tensors[i] = appended && array ? rig.output(cache_names[i], array->dtype, array->shape, array)
                                            : rig.input(array);
        }
        if (p.v_in_k) {
            args.v = args.k.slice(3, p.k->elements(*p.v_in_k), p.k->elements(p.desc.dim_v));
            args.v_scale = args.k_scale;
        }
        if (appended) {
            args.new_k = rig.input(in_c4_if(p.desc.c4_inputs, appended->new_k));
            args.new_v = rig.input(in_c4_if(p.desc.c4_inputs, appended->new_v));
            args.rotation = appended->rotation.place(rig);
        }
        if (cached) {
            use_cache(rig, p, args);
        }
        return args;
    };
    b.runs(desc, operands, desc.aligned);
}

} // namespace trefoil::tools
