#include "ops/attention_problem.h"

#include <algorithm>
#include <cmath>

#include "ops/image.h"

namespace trefoil::detail {
namespace {

constexpr int max_dim = 576;
/// With these bounds no sum of a position, a count and a window leaves an int.
constexpr int64_t max_position = 1 << 30;
constexpr int64_t max_count = 1 << 29;

/// The descriptor, checked and with its defaults filled in, except for the cache's type.
AttentionDesc completed(AttentionDesc desc) {
    desc.kv_heads = desc.kv_heads != 0 ? desc.kv_heads : desc.heads;
    desc.dim_v = desc.dim_v != 0 ? desc.dim_v : desc.dim;
    require_between("heads", desc.heads, 1, 1 << 16);
    require_between("kv_heads", desc.kv_heads, 1, desc.heads);
    require(desc.heads % desc.kv_heads == 0, "kv_heads is ", desc.kv_heads, ", but must divide heads, ",
            desc.heads);
    require_between("dim", desc.dim, 1, max_dim);
    require_between("dim_v", desc.dim_v, 1, max_dim);
    require_between("window", desc.window, 0, INT32_MAX);
    require_finite("scale", desc.scale.value_or(0));
    require_not_negative("softcap", desc.softcap);
    require_float("dtype", desc.dtype);
    require_float("out_dtype", desc.out_dtype);
    require_float("compute", desc.compute);
    require_float("mask", desc.mask);
    require(desc.mask || !desc.slopes, "slopes need a mask");
    require_range("queries", desc.queries);

    require_between("page", desc.page, 0, max_count);

    desc.out_dtype = desc.out_dtype.value_or(desc.dtype);
    desc.compute = desc.compute.value_or(desc.dtype);
    desc.scale = desc.scale.value_or(1 / std::sqrt(desc.dim));
    return desc;
}

/// The shape of [sequences, tokens, heads, channels] in a layout.
Dims shape_of(bool c4, const Dims &plain) {
    return c4 ? Axes::of("layout", Layout::c4nhw4)
                    .shape(saturating_product(plain[0], plain[1]), plain[2] * plain[3], 1, 1)
              : plain;
}

std::array<int64_t, 3> strides_of(bool c4, const Tensor &tensor, const Dims &sequences_and_tokens) {
    const auto [first, second, third] = outer_strides<3>(tensor);
    const int64_t sequence = sequences_and_tokens[0] > 1 ? sequences_and_tokens[1] * second : 0;
    return c4 ? std::array{sequence, second, first} : std::array{first, second, third};
}

/// Whether each row of `part` lies within the same row of `whole`.
bool holds_rows_of(const Tensor &whole, const Tensor &part) {
    const int64_t first =
        distance_between(whole, part).value_or(-1) / static_cast<int64_t>(size_of(whole.dtype));
    return same_view(whole.slice(3, first, part.shape[3]), part);
}

} // namespace

AttentionProblem::AttentionProblem(const AttentionDesc &given)
    : desc(completed(given)), cache("kv_", given.kv_format, given.kv_dtype, given.dtype),
      k_width_(cache.width("dim", desc.dim)), v_width_(cache.width("dim_v", desc.dim_v)) {
    desc.kv_dtype = cache.dtype();
    require(!desc.c4_values || !cache.has_blocks(),
            "c4_values cannot hold GGUF blocks, which are whole rows");
    if (desc.rotation) {
        rotation.emplace(*desc.rotation, desc.dim, desc.dim_v);
    }
}

Constants AttentionProblem::constants(bool with_rotation) const {
    const auto element_bytes = static_cast<int64_t>(size_of(cache.dtype()));
    const bool rotates = with_rotation && rotation;
    Constants constants = rotates ? rotation->constants(cache).set("READS_OWN_WRITES", true)
                                  : Rotation::absent().with(cache.constants());
    return constants.set("HEADS", desc.heads)
        .set("GROUP_HEADS", group_heads())
        .set("DIM", desc.dim)
        .set("DIM_V", desc.dim_v)
        .set("Q_TYPE", desc.dtype)
        .set("RESULT_TYPE", *desc.out_dtype)
        .set_optional("MASK", desc.mask)
        .set("NATURAL_SCORES", desc.mask.has_value())
        .set("APPENDS_SCALES", rotates && cache.has_scales())
        .set("C4_VALUES", desc.c4_values)
        .set("C4_INPUTS", desc.c4_inputs)
        .set("C4_RESULT", desc.c4_out)
        .set("K_ROW_BYTES", k_width_ * element_bytes)
        .set("V_ROW_BYTES", v_width_ * element_bytes)
        .set("PAGE", desc.page)
        .set("RAGGED", desc.ragged)
        .set_float("SCALE", *desc.scale)
        .set("CAUSAL", desc.causal)
        .set("WINDOW", std::min<int64_t>(desc.window, max_position))
        .set("MAX_POSITION", max_position)
        .set("HAS_SOFTCAP", desc.softcap > 0)
        .set_float("SOFTCAP", desc.softcap)
        .set("HAS_KV_LEN", desc.kv_len)
        .set("HAS_Q_POS", desc.q_pos)
        .set("HAS_SINKS", desc.sinks)
        .set("HAS_SLOPES", desc.slopes)
        .set("HAS_LSE", desc.lse);
}

int64_t AttentionProblem::sequences(const AttentionDesc::Args &args) const {
    if (desc.ragged) {
        return args.q_offsets.shape[0] - 1;
    }
    return (!desc.c4_inputs ? args.q : desc.page > 0 ? args.page_table : args.k).shape[0];
}

Dims AttentionProblem::query_axes(const AttentionDesc::Args &args) const {
    const int64_t outer = desc.ragged ? 1 : sequences(args);
    return {outer, args.q.shape[1] / (desc.c4_inputs ? std::max<int64_t>(outer, 1) : 1)};
}

int64_t AttentionProblem::keys_in(const AttentionDesc::Args &args) const {
    return desc.page > 0 ? args.page_table.shape[1] * desc.page : args.k.shape[1];
}

void AttentionProblem::check_cache(const AttentionDesc::Args &args, Operands &operands) const {
    const auto cached = [&](const char *name, const Tensor &tensor, std::optional<DType> dtype,
                            const Dims &shape, LastAxis last = LastAxis::contiguous) {
        if (rotation) {
            operands.output(name, tensor, dtype, shape, {}, last);
        } else {
            operands.input(name, tensor, dtype, shape, last);
        }
    };
    const bool paged = desc.page > 0;
    cached("k", args.k, desc.kv_dtype,
           {paged ? any : sequences(args), paged ? desc.page : any, desc.kv_heads, k_width_});
    const Dims rows{args.k.shape[0], args.k.shape[1], desc.kv_heads};
    const Dims v_shape = shape_of(desc.c4_values, {rows[0], rows[1], rows[2], v_width_});
    cached("k_scale", args.k_scale, cache.scale_dtype(), rows, LastAxis::strided);
    if (rotation && !args.new_v) {
        // Writing k writes these, so they stay out of the search for overlaps.
        Operands views = operands;
        views.input("v", args.v, desc.kv_dtype, v_shape);
        views.input("v_scale", args.v_scale, cache.scale_dtype(), rows, LastAxis::strided);
        require(holds_rows_of(args.k, args.v) &&
                    (!cache.has_scales() || same_view(args.k_scale, args.v_scale)),
                "new_v is missing, which needs v to be a run of the channels of k, with the same scales");
    } else {
        cached("v", args.v, desc.kv_dtype, v_shape);
        cached("v_scale", args.v_scale, cache.scale_dtype(), rows, LastAxis::strided);
    }
    operands.input("page_table", args.page_table, when(paged, DType::i32), {sequences(args), any});
    require(!paged || rows[0] > 0 || args.page_table.elements() == 0,
            "k has no page, but page_table names some");
    cache.check_rows("k", args.k);
    cache.check_rows("v", args.v);
    require_countable("keys", keys_in(args), max_count);
}

void AttentionProblem::check_rotation(const AttentionDesc::Args &args, Operands &operands) const {
    const Dims q = query_axes(args);
    operands.input("new_k", args.new_k, when(rotation.has_value(), desc.dtype),
                   shape_of(desc.c4_inputs, {q[0], q[1], desc.kv_heads, desc.dim}));
    operands.input("new_v", args.new_v, when(rotation && args.new_v, desc.dtype),
                   shape_of(desc.c4_inputs, {q[0], q[1], desc.kv_heads, desc.dim_v}));
    if (rotation) {
        rotation->check(args.rotation, saturating_product(q[0], q[1]), operands);
    } else {
        Rotation::check_absent(args.rotation, operands);
    }
}

Call AttentionProblem::check(const AttentionDesc::Args &args, Operands &operands) const {
    operands.input("q", args.q, desc.dtype,
                   desc.c4_inputs ? Dims{ceil_div(int64_t{desc.heads} * desc.dim, 4), any, 1, 1, 4}
                                  : Dims{desc.ragged ? 1 : any, any, desc.heads, desc.dim});
    operands.input("q_offsets", args.q_offsets, when(desc.ragged, DType::i32), {any});
    require(!desc.ragged || args.q_offsets.shape[0] > 0,
            "q_offsets is empty, but needs an offset past the last sequence");
    const int64_t batch = sequences(args);
    check_cache(args, operands);
    const int64_t outer = query_axes(args)[0];
    const int64_t queries = query_axes(args)[1];
    require(!desc.c4_inputs || outer * queries == args.q.shape[1], "q has ", args.q.shape[1],
            " tokens, which is no multiple of the ", outer, " sequences");
    check_rotation(args, operands);
    operands.input("kv_len", args.kv_len, when(desc.kv_len, DType::i32), {batch});
    operands.input("q_pos", args.q_pos, when(desc.q_pos, DType::i32), {batch});
    operands.input(
        "mask", args.mask, desc.mask,
        {args.mask.shape[0] == 1 ? 1 : outer, args.mask.shape[1] == 1 ? 1 : desc.heads, queries, any});
    operands.input("sinks", args.sinks, when(desc.sinks, DType::f32), {desc.heads});
    operands.input("slopes", args.slopes, when(desc.slopes, DType::f32), {desc.heads});
    operands.output("out", args.out, desc.out_dtype,
                    shape_of(desc.c4_out, {outer, queries, desc.heads, desc.dim_v}));
    operands.output("lse", args.lse, when(desc.lse, DType::f32), {outer, queries, desc.heads});
    require(args.lse.dense(), "lse must be dense");
    require_in_range("the number of queries", queries, desc.queries);
    require_countable("heads of queries", saturating_product(outer * queries, desc.heads), max_count);
    require_countable("heads of sequences", batch * desc.heads, max_count);
    // A ragged batch counts as sequences of the mean length.
    const int64_t rows =
        (desc.ragged ? ceil_div(queries, std::max<int64_t>(batch, 1)) : queries) * group_heads();
    return {rows, cache.has_blocks() || (rows_aligned(args.k) && (desc.c4_values || rows_aligned(args.v)))};
}

AttentionArgs AttentionProblem::arguments(const AttentionDesc::Args &args, const Span &table) const {
    const Dims axes = query_axes(args);
    AttentionArgs values{.q = args.q,
                         .k = args.k,
                         .v = args.v,
                         .k_scale = args.k_scale,
                         .v_scale = args.v_scale,
                         .page_table = args.page_table,
                         .q_offsets = args.q_offsets,
                         .kv_len = args.kv_len,
                         .q_pos = args.q_pos,
                         .mask = args.mask,
                         .sinks = args.sinks,
                         .slopes = args.slopes,
                         .result = args.out,
                         .lse = args.lse,
                         .new_k = args.new_k,
                         .new_v = args.new_v ? args.new_v : args.new_k,
                         .written_k = args.k,
                         .written_v = args.v,
                         .written_k_scale = args.k_scale,
                         .written_v_scale = args.v_scale,
                         .batch = sequences(args),
                         .queries = axes[1],
                         .keys = keys_in(args),
                         .mask_width = args.mask.shape[3],
                         .q_strides = strides_of(desc.c4_inputs, args.q, axes),
                         .k_strides = outer_strides<3>(args.k),
                         .v_strides = strides_of(desc.c4_values, args.v, args.k.shape),
                         .mask_strides = outer_strides<3>(args.mask),
                         .result_strides = strides_of(desc.c4_out, args.out, axes),
                         .k_scale_strides = outer_strides<3>(args.k_scale),
                         .v_scale_strides = outer_strides<3>(args.v_scale),
                         .new_k_strides = strides_of(desc.c4_inputs, args.new_k, axes),
                         .new_v_strides = strides_of(desc.c4_inputs, args.new_v, axes),
                         .appends_values = {args.new_v ? 1 : 0},
                         .paging = {args.k.shape[0], outer_strides<1>(args.page_table)[0]}};
    Rotation::fill(values, args.rotation, table);
    return values;
}

} // namespace trefoil::detail
