#include "trefoil/attention.h"

#include <algorithm>
#include <cmath>

#include "attention/args.h"
#include "ops/attention_kernels.h"
#include "ops/planner.h"
#include "ops/weight_layout.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(AttentionArgs, ATTENTION_ARGS);

namespace {

constexpr int max_dim = 576;
/// With these bounds no sum of a position, a count and a window leaves an int.
constexpr int64_t max_position = 1 << 30;
constexpr int64_t max_count = 1 << 29;

bool has_scales(const AttentionDesc &desc) {
    return desc.kv_format == KvFormat::int8 || desc.kv_format == KvFormat::fp8;
}
bool has_blocks(const AttentionDesc &desc) {
    return desc.kv_format == KvFormat::q8_0 || desc.kv_format == KvFormat::q4_0;
}

/// The elements that store `dim` values.
int64_t stored_width(const AttentionDesc &desc, int64_t dim) {
    const WeightType type = desc.kv_format == KvFormat::q8_0 ? WeightType::q8_0 : WeightType::q4_0;
    return has_blocks(desc) ? WeightLayout({.type = type, .k = dim}).row_bytes() : dim;
}

bool rows_are_even(const Tensor &bytes) {
    return bytes.offset % 2 == 0 &&
           std::ranges::all_of(outer_strides<3>(bytes), [](int64_t stride) { return stride % 2 == 0; });
}

/// The descriptor, checked and with its defaults filled in.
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
    require_float("kv_dtype", desc.kv_dtype);
    require_float("out_dtype", desc.out_dtype);
    require_float("compute", desc.compute);
    require_float("mask", desc.mask);
    require(desc.mask || !desc.slopes, "slopes need a mask");
    require_range("queries", desc.queries);

    require_between("page", desc.page, 0, max_count);
    enum_value("kv_format", desc.kv_format, KvFormat::q4_0);
    require(desc.kv_format == KvFormat::floats || !desc.kv_dtype, "kv_dtype is only for KvFormat::floats");
    require(!has_blocks(desc) || (desc.dim % 32 == 0 && desc.dim_v % 32 == 0), "dim and dim_v are ", desc.dim,
            " and ", desc.dim_v, ", but blocks need multiples of 32");

    desc.kv_dtype = desc.kv_format == KvFormat::floats ? desc.kv_dtype.value_or(desc.dtype) : DType::u8;
    desc.out_dtype = desc.out_dtype.value_or(desc.dtype);
    desc.compute = desc.compute.value_or(desc.dtype);
    desc.scale = desc.scale.value_or(1 / std::sqrt(desc.dim));
    return desc;
}

Constants problem_constants(const AttentionDesc &desc) {
    return Constants()
        .set("HEADS", desc.heads)
        .set("GROUP_HEADS", desc.heads / desc.kv_heads)
        .set("DIM", desc.dim)
        .set("DIM_V", desc.dim_v)
        .set("Q_TYPE", desc.dtype)
        .set("KV_TYPE", *desc.kv_dtype)
        .set("RESULT_TYPE", *desc.out_dtype)
        .set_optional("MASK", desc.mask)
        .set("NATURAL_SCORES", desc.mask.has_value())
        .set("KV_FORMAT", static_cast<int>(desc.kv_format))
        .set("HAS_SCALES", has_scales(desc))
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

} // namespace

template <> class Planner<AttentionDesc> : public Plan {
  public:
    static constexpr const char *name = "attention";

    Planner(const Capabilities &capabilities, const AttentionDesc &desc)
        : desc_(completed(desc)), group_heads_(desc_.heads / desc_.kv_heads),
          k_width_(stored_width(desc_, desc_.dim)), v_width_(stored_width(desc_, desc_.dim_v)),
          kernels_(attention_kernels(capabilities, *desc_.compute, desc_.dim, desc_.dim_v, group_heads_)) {
        sizes = {desc.ragged ? 0 : saturating_product(desc.queries.min, group_heads_),
                 saturating_product(desc.queries.max, group_heads_)};
        always_aligned = desc.aligned || has_blocks(desc_);
        for (const AttentionKernel &block : kernels_) {
            Constants constants = problem_constants(desc_);
            constants.set("ROWS", block.rows)
                .set("KEYS", block.keys)
                .set("MIN_RUN", block.min_run)
                .set("VALUE_SUBGROUPS", block.value_subgroups)
                .set("ALIGNED", block.needs_alignment)
                .set("MERGE_INLINE", capabilities.workgroup_ordering);
            Variant variant{block.name,
                            {kernel<AttentionArgs>(block.file, block.threads, constants)},
                            block.up_to,
                            block.needs_alignment,
                            static_cast<std::size_t>(partial_bytes(block))};
            variant.kernels[0].tile_type = block.tile_type;
            if (!capabilities.workgroup_ordering) {
                variant.kernels.push_back(kernel<AttentionArgs>("attention/merge.k", 128, constants));
            }
            variants.push_back(std::move(variant));
        }
    }

    Call check(const AttentionDesc::Args &args, Operands &operands) const {
        operands.input("q", args.q, desc_.dtype, {desc_.ragged ? 1 : any, any, desc_.heads, desc_.dim});
        operands.input("q_offsets", args.q_offsets, when(desc_.ragged, DType::i32), {any});
        require(!desc_.ragged || args.q_offsets.shape[0] > 0,
                "q_offsets is empty, but needs an offset past the last sequence");
        const int64_t batch = sequences(args);
        const int64_t outer = args.q.shape[0];
        const int64_t queries = args.q.shape[1];
        check_cache(args, operands);
        operands.input("kv_len", args.kv_len, when(desc_.kv_len, DType::i32), {batch});
        operands.input("q_pos", args.q_pos, when(desc_.q_pos, DType::i32), {batch});
        operands.input(
            "mask", args.mask, desc_.mask,
            {args.mask.shape[0] == 1 ? 1 : outer, args.mask.shape[1] == 1 ? 1 : desc_.heads, queries, any});
        operands.input("sinks", args.sinks, when(desc_.sinks, DType::f32), {desc_.heads});
        operands.input("slopes", args.slopes, when(desc_.slopes, DType::f32), {desc_.heads});
        operands.output("out", args.out, desc_.out_dtype, {outer, queries, desc_.heads, desc_.dim_v});
        operands.output("lse", args.lse, when(desc_.lse, DType::f32), {outer, queries, desc_.heads});
        require(args.lse.dense(), "lse must be dense");
        require_in_range("the number of queries", queries, desc_.queries);
        require_countable("heads of queries", args.out.elements() / desc_.dim_v, max_count);
        require_countable("heads of sequences", batch * desc_.heads, max_count);
        // A ragged batch counts as sequences of the mean length.
        const int64_t rows =
            (desc_.ragged ? ceil_div(queries, std::max<int64_t>(batch, 1)) : queries) * group_heads_;
        return {rows, has_blocks(desc_) || (rows_aligned(args.k) && rows_aligned(args.v))};
    }

    void launch(const AttentionDesc::Args &args, const Launcher &launcher) const {
        const AttentionKernel &block = kernels_[launcher.variant];
        const int64_t batch = sequences(args);
        if (batch == 0) {
            return;
        }
        const int64_t queries = args.q.shape[1];
        const int64_t keys = keys_in(args);
        const int64_t rows = queries * group_heads_;
        const int64_t units =
            desc_.kv_heads * (desc_.ragged ? rows / block.rows + batch : batch * ceil_div(rows, block.rows));
        const int64_t splits =
            std::max<int64_t>(1, std::min(block.groups / units, ceil_div(keys, block.min_run)));
        const AttentionArgs values{.q = args.q,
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
                                   .partials = launcher.scratch(DType::u8, {partial_bytes(block)}),
                                   .counters = launcher.stream.counters(),
                                   .batch = batch,
                                   .queries = queries,
                                   .keys = keys,
                                   .mask_width = args.mask.shape[3],
                                   .splits = splits,
                                   .q_strides = outer_strides<3>(args.q),
                                   .k_strides = outer_strides<3>(args.k),
                                   .v_strides = outer_strides<3>(args.v),
                                   .mask_strides = outer_strides<3>(args.mask),
                                   .result_strides = outer_strides<3>(args.out),
                                   .k_scale_strides = outer_strides<3>(args.k_scale),
                                   .v_scale_strides = outer_strides<3>(args.v_scale),
                                   .paging = {args.k.shape[0], outer_strides<1>(args.page_table)[0]}};
        launcher.launch(units * splits, values);
        if (splits > 1 && launcher.kernels.size() > 1) {
            launcher.next().launch(units, values);
        }
    }

  private:
    [[nodiscard]] int64_t sequences(const AttentionDesc::Args &args) const {
        return desc_.ragged ? args.q_offsets.shape[0] - 1 : args.q.shape[0];
    }

    [[nodiscard]] int64_t keys_in(const AttentionDesc::Args &args) const {
        return desc_.page > 0 ? args.page_table.shape[1] * desc_.page : args.k.shape[1];
    }

    void check_cache(const AttentionDesc::Args &args, Operands &operands) const {
        const bool paged = desc_.page > 0;
        operands.input("k", args.k, desc_.kv_dtype,
                       {paged ? any : sequences(args), paged ? desc_.page : any, desc_.kv_heads, k_width_});
        const Dims rows{args.k.shape[0], args.k.shape[1], desc_.kv_heads};
        operands.input("v", args.v, desc_.kv_dtype, {rows[0], rows[1], rows[2], v_width_});
        operands.input("k_scale", args.k_scale, when(has_scales(desc_), DType::f32), rows, LastAxis::strided);
        operands.input("v_scale", args.v_scale, when(has_scales(desc_), DType::f32), rows, LastAxis::strided);
        operands.input("page_table", args.page_table, when(paged, DType::i32), {sequences(args), any});
        require(!paged || rows[0] > 0 || args.page_table.elements() == 0,
                "k has no page, but page_table names some");
        require(!has_blocks(desc_) || (rows_are_even(args.k) && rows_are_even(args.v)),
                "the rows of k and v must start at even bytes");
        require_countable("keys", keys_in(args), max_count);
    }

    /// Keys are only split while there are fewer than block.groups workgroups, which bounds the scratch.
    [[nodiscard]] int64_t partial_bytes(const AttentionKernel &block) const {
        return block.groups * block.rows * (2 * ceil_div(desc_.dim_v, 8) + 1) * 16;
    }

    AttentionDesc desc_;
    int group_heads_;
    int64_t k_width_;
    int64_t v_width_;
    std::vector<AttentionKernel> kernels_; ///< By variant.
};

} // namespace detail

template class Op<AttentionDesc>;

} // namespace trefoil
