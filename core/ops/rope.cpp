#include "trefoil/rope.h"

#include <algorithm>

#include "ops/image.h"
#include "ops/planner.h"
#include "ops/rotation.h"
#include "rope/args.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(RopeArgs, ROPE_ARGS);

namespace {

constexpr int rope_threads = 128;
/// The heads that a team takes when there are many tokens.
constexpr int heads_per_team = 2;
/// Tokens count as many once they give each compute unit this many such workgroups.
constexpr int groups_for_runs = 2;

bool has_cache(const RopeDesc &desc) { return desc.cache_dtype || desc.cache_format != KvFormat::floats; }

/// The descriptor, checked and with its defaults filled in.
RopeDesc completed(RopeDesc desc) {
    require_between("heads", desc.heads, 1, 1 << 16);
    require_between("kv_heads", desc.kv_heads, 0, 1 << 16);
    require(desc.kv_heads > 0 || !(desc.rotation.k_eps || has_cache(desc)),
            "k_eps, cache_dtype and cache_format need kv_heads");
    require(desc.dim_v == 0 || has_cache(desc), "dim_v needs cache_dtype or cache_format");
    require_float("dtype", desc.dtype);
    require_range("tokens", desc.tokens);
    desc.dim_v = desc.dim_v == 0 && has_cache(desc) ? desc.dim : desc.dim_v;
    return desc;
}

Dims shape_of(bool c4, int64_t tokens, int64_t heads, int64_t dim) {
    return c4 ? Axes::of("layout", Layout::c4nhw4).shape(tokens, heads * dim, 1, 1)
              : Dims{tokens, heads, dim};
}

std::array<int64_t, 2> strides_of(bool c4, const Tensor &tensor) {
    const auto strides = outer_strides<2>(tensor);
    return c4 ? std::array{strides[1], strides[0]} : strides;
}

} // namespace

template <> class Planner<RopeDesc> : public Plan {
  public:
    static constexpr const char *name = "rope";

    Planner(const Capabilities &capabilities, const RopeDesc &desc)
        : desc_(completed(desc)), rotation_(desc.rotation, desc.dim, desc_.dim_v),
          cache_("cache_", desc.cache_format, desc.cache_dtype, desc.dtype),
          k_width_(cache_.width("dim", desc.dim)), v_width_(cache_.width("dim_v", desc_.dim_v)) {
        table = rotation_.table();
        sizes = desc.tokens;
        always_aligned = false;
        Constants constants = rotation_.constants(cache_);
        constants.set("HEADS", desc.heads)
            .set("KV_HEADS", desc.kv_heads)
            .set("HAS_K", desc.kv_heads > 0)
            .set("HAS_CACHE", has_cache(desc))
            .set("C4_INPUTS", desc.c4_inputs)
            .set("C4_OUTPUTS", desc.c4_outputs)
            .set("X_TYPE", desc.dtype)
            .set("INDEX_TYPE", DType::i32);
        const auto kernel_for = [&](int run, bool aligned) {
            return kernel<RopeArgs>("rope/rope.k", rope_threads,
                                    constants.set("RUN", run).set("HEADS_ALIGNED", aligned));
        };
        const bool aligned = rotation_.whole_octets() && !desc.c4_inputs && !desc.c4_outputs;
        const int64_t many =
            ceil_div(groups_for_runs * teams_in_group() * capabilities.compute_units, runs(heads_per_team));
        variants = {{.name = aligned ? "portable_runs_aligned" : "portable_runs",
                     .kernels = {kernel_for(heads_per_team, aligned)},
                     .up_to = 0,
                     .needs_alignment = aligned,
                     .windows = {{many, max_extent}}},
                    {"portable", {kernel_for(1, false)}}};
    }

    Call check(const RopeDesc::Args &args, Operands &operands) const {
        const bool cached = has_cache(desc_);
        const auto k_dtype = when(desc_.kv_heads > 0, desc_.dtype);
        operands.input("q", args.q, desc_.dtype, shape_of(desc_.c4_inputs, any, desc_.heads, desc_.dim));
        const int64_t tokens = tokens_in(args);
        operands.input("k", args.k, k_dtype, shape_of(desc_.c4_inputs, tokens, desc_.kv_heads, desc_.dim));
        operands.input("v", args.v, when(cached, desc_.dtype),
                       shape_of(desc_.c4_inputs, tokens, desc_.kv_heads, desc_.dim_v));
        rotation_.check(args.rotation, tokens, operands);
        operands.input("slots", args.slots, when(cached, DType::i32), {tokens});
        operands.output("q_out", args.q_out, desc_.dtype,
                        shape_of(desc_.c4_outputs, tokens, desc_.heads, desc_.dim), {&args.q});
        if (cached) {
            operands.output("k_out", args.k_out, cache_.dtype(), {any, desc_.kv_heads, k_width_});
        } else {
            operands.output("k_out", args.k_out, k_dtype,
                            shape_of(desc_.c4_outputs, tokens, desc_.kv_heads, desc_.dim), {&args.k});
        }
        const Dims rows{args.k_out.shape[0], desc_.kv_heads};
        operands.output("v_out", args.v_out, when(cached, cache_.dtype()), {rows[0], rows[1], v_width_});
        operands.output("k_scale", args.k_scale, cache_.scale_dtype(), rows, {}, LastAxis::strided);
        operands.output("v_scale", args.v_scale, cache_.scale_dtype(), rows, {}, LastAxis::strided);
        cache_.check_rows("k_out", args.k_out);
        cache_.check_rows("v_out", args.v_out);
        require_in_range("the number of tokens", tokens, desc_.tokens);
        require_countable("heads in all tokens", tokens * runs(1));

        const RotationDesc::Args &turn = args.rotation;
        const auto aligned = [](const Tensor *rows) {
            return rows->dtype == DType::u8 || rows_aligned(*rows);
        };
        return {tokens, std::ranges::all_of(std::array{&args.q, &args.k, &args.v, &args.q_out, &args.k_out,
                                                       &args.v_out, &turn.cos, &turn.sin, &turn.q_gamma,
                                                       &turn.k_gamma},
                                            aligned)};
    }

    void launch(const RopeDesc::Args &args, const Launcher &launcher) const {
        const int64_t tokens = tokens_in(args);
        RopeArgs values{.q = args.q,
                        .k = args.k,
                        .v = args.v,
                        .slots = args.slots,
                        .q_result = args.q_out,
                        .k_result = args.k_out,
                        .v_result = args.v_out,
                        .k_scale = args.k_scale,
                        .v_scale = args.v_scale,
                        .tokens = tokens,
                        .cache_rows = args.k_out.shape[0],
                        .q_strides = strides_of(desc_.c4_inputs, args.q),
                        .k_strides = strides_of(desc_.c4_inputs, args.k),
                        .v_strides = strides_of(desc_.c4_inputs, args.v),
                        .q_result_strides = strides_of(desc_.c4_outputs, args.q_out),
                        .k_result_strides = strides_of(desc_.c4_outputs && !has_cache(desc_), args.k_out),
                        .v_result_strides = outer_strides<2>(args.v_out),
                        .k_scale_strides = outer_strides<2>(args.k_scale),
                        .v_scale_strides = outer_strides<2>(args.v_scale)};
        Rotation::fill(values, args.rotation, launcher.table);
        launcher.launch(ceil_div(tokens * runs(launcher.variant == 0 ? heads_per_team : 1), teams_in_group()),
                        values);
    }

  private:
    [[nodiscard]] int64_t tokens_in(const RopeDesc::Args &args) const {
        return args.q.shape[desc_.c4_inputs ? 1 : 0];
    }
    [[nodiscard]] int64_t teams_in_group() const { return rope_threads / rotation_.team(); }

    /// The teams that one token takes, if each has a run of that many heads.
    [[nodiscard]] int64_t runs(int heads) const {
        return ceil_div(desc_.heads, heads) + ceil_div(desc_.kv_heads, heads) * (has_cache(desc_) ? 2 : 1);
    }

    RopeDesc desc_;
    Rotation rotation_;
    KvEncoding cache_;
    int64_t k_width_;
    int64_t v_width_;
};

} // namespace detail

template class Op<RopeDesc>;

} // namespace trefoil
