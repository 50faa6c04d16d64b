#include "trefoil/rope.h"

#include "harness/cases/cache_writes.h"
#include "harness/cases/image.h"
#include "harness/cases/rotation.h"

namespace trefoil::tools {

namespace {

/// The heads of some tokens, as rows or in c4nhw4.
struct Heads {
    [[nodiscard]] Images images() const {
        return {c4 ? std::optional(Layout::c4nhw4) : std::nullopt, tokens, count * dim, 1, 1};
    }
    [[nodiscard]] Shape shape() const { return c4 ? images().shape() : Shape{tokens, count, dim}; }

    /// Random spare lanes are NaN.
    [[nodiscard]] Input read(Builder &b, const std::string &name, double deviation) const {
        return b.inputs.exact(
            name, "dtype", b.dtype, shape(), [&, values = spread(deviation)](Random &random, int64_t i) {
                return c4 && images().place(i).channel >= count * dim ? NAN : values(random, i);
            });
    }

    [[nodiscard]] std::vector<double> head(const Array &array, int64_t token, int64_t index) const {
        std::vector<double> values(dim);
        for (int64_t i = 0; i < dim; i++) {
            values[i] = array[images().index({token, index * dim + i})];
        }
        return values;
    }

    bool c4;
    int64_t tokens, count, dim;
};

void expect_heads(Builder &b, const std::string &name, const Heads &heads, const HeadReference &reference) {
    b.output({name, b.dtype, heads.shape(), [=](int64_t row, ReferenceRow out) {
                  if (!heads.c4) {
                      reference(row / heads.count, row % heads.count, out);
                      return;
                  }
                  heads.images().block_of_heads(row, heads.dim, out, reference);
              }});
}

RopeDesc read_desc(Builder &b) {
    const int heads = b.keys.size("heads");
    const int kv_heads = b.keys.size("kv_heads", heads);
    RopeDesc desc{.heads = heads,
                  .kv_heads = b.inputs.random() || b.inputs.has("k") ? kv_heads : 0,
                  .dim = b.keys.size("dim"),
                  .dim_v = b.keys.has("dim_v") ? b.keys.positive("dim_v", 1) : 0,
                  .dtype = b.dtype,
                  .cache_format = read_kv_format(b.keys, "cache_format"),
                  .c4_inputs = b.keys.flag("c4_inputs"),
                  .c4_outputs = b.keys.flag("c4_outputs"),
                  .tokens = Range::exactly(b.keys.size("tokens"))};
    if (b.keys.has("cache_dtype")) {
        desc.cache_dtype = b.keys.dtype("cache_dtype", b.dtype);
    }
    return desc;
}

} // namespace

void rope_case(Builder &b) {
    RopeDesc desc = read_desc(b);
    Rotation rotation(b, desc.dim);
    desc.rotation = rotation.desc;
    b.check(desc);
    const int64_t tokens = desc.tokens.max;
    const int64_t kv_heads = desc.kv_heads;
    const bool cached = desc.cache_dtype || desc.cache_format != KvFormat::floats;
    const Heads q_heads{desc.c4_inputs, tokens, desc.heads, desc.dim};
    const Heads k_heads{desc.c4_inputs, tokens, kv_heads, desc.dim};
    const Heads v_heads{desc.c4_inputs, tokens, kv_heads, desc.dim_v != 0 ? desc.dim_v : desc.dim};
    const Input q = q_heads.read(b, "q", 1);
    const Input k = kv_heads > 0 ? k_heads.read(b, "k", 2) : nullptr;
    const Input v = cached ? v_heads.read(b, "v", 1) : nullptr;
    rotation.read_tensors(b, tokens);
    desc.rotation = rotation.desc;
    b.check(desc);
    b.set_tolerance({b.dtype, desc.rotation.tables, desc.cache_dtype});
    b.reads({q, k, v});
    const bool in_place = b.in_place(desc.c4_inputs == desc.c4_outputs ? q : nullptr, b.dtype) != nullptr;

    const Heads q_out{desc.c4_outputs, tokens, desc.heads, desc.dim};
    const Heads k_out{desc.c4_outputs, tokens, kv_heads, desc.dim};
    expect_heads(b, "q_out", q_out, [=](int64_t token, int64_t head, ReferenceRow out) {
        rotation.apply(q_heads.head(*q, token, head), false, token, out);
    });
    const HeadReference turned_key = [=](int64_t token, int64_t head, ReferenceRow out) {
        rotation.apply(k_heads.head(*k, token, head), true, token, out);
    };
    // The tokens go to the cache's rows in reverse.
    const auto slots = std::make_shared<Array>(DType::i32, Shape{tokens});
    for (int64_t token = 0; token < tokens; token++) {
        slots->set(token, static_cast<double>(tokens - 1 - token));
    }
    const DType cache_dtype = desc.cache_dtype.value_or(b.dtype);
    const CacheWrites keys{"k_out", "k_scale", desc.cache_format, cache_dtype, {tokens, kv_heads, desc.dim}};
    const CacheWrites values{
        "v_out", "v_scale", desc.cache_format, cache_dtype, {tokens, kv_heads, v_heads.dim}};
    if (cached) {
        keys.expect(b, rotation_doubt, [=](int64_t row, ReferenceRow out) {
            turned_key(tokens - 1 - row / kv_heads, row % kv_heads, out);
            return true;
        });
        values.expect(b, 0, [=](int64_t row, ReferenceRow out) {
            std::ranges::copy(v_heads.head(*v, tokens - 1 - row / kv_heads, row % kv_heads),
                              out.values.begin());
            return true;
        });
    } else if (k) {
        expect_heads(b, "k_out", k_out, turned_key);
    }

    const auto operands = [=](Rig &rig) {
        Rope::Args args{.v = rig.input(v), .rotation = rotation.place(rig)};
        args.q_out = rig.output("q_out", q->dtype, q_out.shape(), in_place ? q : nullptr);
        args.q = in_place ? args.q_out : rig.input(q);
        if (cached) {
            args.slots = rig.input(slots);
            args.k_out = keys.rows(rig);
            args.v_out = values.rows(rig);
            args.k_scale = keys.scales(rig);
            args.v_scale = values.scales(rig);
        } else if (k) {
            args.k_out = rig.output("k_out", k->dtype, k_out.shape(), in_place ? k : nullptr);
        }
        args.k = in_place && !cached ? args.k_out : rig.input(k);
        return args;
    };
    b.runs(desc, operands, b.made.placement.keeps_alignment());
}

} // namespace trefoil::tools
