// A pair is a token and one of its experts. Few pairs each get a matvec. More are sorted by expert, so that
// each expert's rows go through linear's block kernels together.
#include "trefoil/experts.h"

#include "experts/args.h"
#include "ops/linear.h"
#include "ops/planner.h"
#include "ops/row_split.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(SortArgs, SORT_ARGS);
TREFOIL_KERNEL_ARGS(MixArgs, MIX_ARGS);

namespace {

// Tokens go through in batches within these bounds, which bound the scratch.
constexpr int64_t max_pairs = 1 << 16;
constexpr int64_t max_mixed_bytes = int64_t{64} << 20;
constexpr int64_t slot_bytes = 16;

ExpertsDesc completed(ExpertsDesc desc) {
    desc.linear = detail::completed(desc.linear);
    require_between("experts", desc.experts, 1, 4096);
    require_between("top_k", desc.top_k, 1, 1024);
    const LinearDesc &linear = desc.linear;
    require(!linear.norm_eps && !linear.residual && !linear.layout && !linear.int8_activations &&
                !linear.weights.permuted && gates_in_one_launch(linear),
            "an expert has no norm, residual, layout, int8 activations, permuted weights or gate_format");
    require_between("k", desc.linear.weights.k, 1, max_extent);
    return desc;
}

/// [M, J, width] as [M * J, width].
Tensor as_rows(const Tensor &tensor) {
    return tensor.reshape({tensor.shape[0] * tensor.shape[1], tensor.shape[2]});
}

} // namespace

template <> class Planner<ExpertsDesc> : public Plan {
  public:
    static constexpr const char *name = "experts";

    Planner(const Capabilities &capabilities, const ExpertsDesc &wanted)
        : desc_(completed(wanted)), layout_(desc_.linear.weights),
          mix_(RowSplit::by_octets(capabilities, layout_.format.n)) {
        const LinearDesc &linear = desc_.linear;
        require_countable("rows in all experts", 16 * layout_.tiles() * desc_.experts);
        sizes = linear.rows;
        always_aligned = linear.aligned;
        const int64_t mixed_row_bytes = desc_.weighted ? 4 * linear.weights.n * desc_.top_k : 0;
        batch_ = std::max<int64_t>(1, std::min({linear.rows.max, max_pairs / desc_.top_k,
                                                max_mixed_bytes / std::max<int64_t>(mixed_row_bytes, 1)}));
        mixed_bytes_ = round_up(batch_ * mixed_row_bytes, 16);

        const Product product{.compute = *linear.compute,
                              .packed = &layout_,
                              .outputs = linear.weights.n,
                              .gated = linear.gated,
                              .may_be_aligned = linear.weights.k % 8 == 0,
                              .surely_aligned = linear.aligned,
                              .x_is_plain = linear.dtype == linear.compute,
                              .experts = desc_.experts,
                              .experts_in_use = desc_.top_k,
                              .mixes = desc_.weighted};
        for (const ProductKernel &matvec : matvec_kernels(capabilities, product)) {
            // While few pairs have the same expert, reading its weights again costs less than sorting.
            if (matvec.rows == 1) {
                add_variant(capabilities, matvec).up_to =
                    matvec.up_to * std::max(desc_.experts / desc_.top_k / 2, 1);
            }
        }
        const auto tokens = [&](int64_t mean_rows) {
            return mean_rows == INT64_MAX ? INT64_MAX : mean_rows * desc_.experts / desc_.top_k;
        };
        for (const ProductKernel &gemm : gemm_kernels(capabilities, product)) {
            Variant &variant = add_variant(capabilities, gemm);
            variant.up_to = tokens(gemm.up_to);
            for (Range &window : variant.windows) {
                window = {window.min == 0 ? 0 : tokens(window.min - 1) + 1, tokens(window.max)};
            }
        }
    }

    Call check(const ExpertsDesc::Args &args, Operands &operands) const {
        const LinearDesc &linear = desc_.linear;
        const int64_t n = linear.weights.n;
        operands.input("x", args.x, linear.dtype,
                       {any, desc_.shared_input ? 1 : desc_.top_k, linear.weights.k});
        const int64_t m = args.x.shape[0];
        require_in_range("the number of tokens", m, linear.rows);
        check_stack("weights", args.weights, &layout_, desc_.experts, operands);
        check_stack("gate weights", args.gate, linear.gated ? &layout_ : nullptr, desc_.experts, operands);
        operands.input("bias", args.bias, linear.bias, {desc_.experts, n});
        operands.input("gate_bias", args.gate_bias, linear.gated ? linear.bias : std::nullopt,
                       {desc_.experts, n});
        operands.input("ids", args.ids, DType::i32, {m, desc_.top_k});
        operands.input("factors", args.factors, when(desc_.weighted, DType::f32), args.ids.shape);
        operands.output("out", args.out, linear.out_dtype,
                        desc_.weighted ? Dims{m, n} : Dims{m, desc_.top_k, n});
        require(args.ids.dense() && args.bias.dense() && args.gate_bias.dense(),
                "ids and biases must be dense");
        require(as_rows(args.x).fault == nullptr && (desc_.weighted || as_rows(args.out).fault == nullptr),
                "the first two axes of x and of out must follow each other in memory");
        return {m, rows_aligned(args.x)};
    }

    void launch(const ExpertsDesc::Args &args, const Launcher &launcher) const {
        for (int64_t first = 0; first < args.x.shape[0]; first += batch_) {
            const int64_t tokens = std::min(batch_, args.x.shape[0] - first);
            const Tensor out = args.out.slice(0, first, tokens);
            const bool mixes_later = mixes_apart(kernels_[launcher.variant]);
            const Tensor products =
                mixes_later      ? launcher.scratch(DType::f32, {tokens * desc_.top_k, layout_.format.n})
                : desc_.weighted ? out
                                 : as_rows(out);
            multiply(args, first, tokens, products, launcher);
            if (mixes_later) {
                launcher.next().launch(mix_.groups(tokens),
                                       MixArgs{.x = products,
                                               .factors = args.factors.slice(0, first, tokens),
                                               .result = out,
                                               .rows = tokens,
                                               .factors_stride = args.factors.strides[0],
                                               .result_stride = out.strides[0]});
            }
        }
    }

  private:
    [[nodiscard]] int64_t slots_for(int64_t pairs, const ProductKernel &product) const {
        return pairs / product.rows + desc_.experts + 1;
    }

    [[nodiscard]] bool mixes_apart(const ProductKernel &product) const {
        return desc_.weighted && (!product.is_matvec() || product.mixed != desc_.top_k);
    }

    /// Its kernels are the product, the mix if there is one, and the sort if there is one.
    Variant &add_variant(const Capabilities &capabilities, const ProductKernel &product) {
        const bool sorted = product.rows > 1;
        const DType out_dtype = *desc_.linear.out_dtype;
        Constants constants = linear_constants(desc_.linear, layout_);
        constants.set("EXPERTS", desc_.experts)
            .set("SORTED", sorted)
            // A token's own row for each expert is an earlier result, so the launch before did not write the
            // ids.
            .set("EARLY_IDS", !sorted && !desc_.shared_input)
            .set("LATE_IDS", !sorted && desc_.shared_input)
            .set("MIXES", desc_.weighted && !mixes_apart(product))
            .set("PAIRS_PER_ROW", desc_.shared_input ? desc_.top_k : 1)
            .set("RESULT_TYPE", mixes_apart(product) ? DType::f32 : out_dtype);
        const int64_t pairs = batch_ * desc_.top_k;
        Variant variant = product.variant();
        variant.kernels = {product.spec<LinearArgs>(constants)};
        variant.scratch_bytes =
            mixed_bytes_ + (sorted ? slot_bytes * slots_for(pairs, product) + 4 * pairs : 0);
        if (mixes_apart(product)) {
            variant.kernels.push_back(
                kernel<MixArgs>("experts/mix.k", mix_.threads,
                                mix_.constants().set("TOP_K", desc_.top_k).set("RESULT_TYPE", out_dtype)));
        }
        if (sorted) {
            variant.kernels.push_back(
                kernel<SortArgs>("experts/sort.k", threads_up_to(capabilities, 256),
                                 Constants().set("EXPERTS", desc_.experts).set("BLOCK_M", product.rows)));
        }
        kernels_.push_back(product);
        return variants.emplace_back(std::move(variant));
    }

    void multiply(const ExpertsDesc::Args &args, int64_t first, int64_t tokens, const Tensor &products,
                  const Launcher &launcher) const {
        const Tensor x = as_rows(args.x.slice(0, first, tokens));
        const Tensor ids = args.ids.slice(0, first, tokens);
        const ProductKernel &product = kernels_[launcher.variant];
        const int64_t pairs = ids.elements();
        LinearArgs values{.x = x,
                          .w = args.weights.bytes,
                          .gate = args.gate.bytes,
                          .bias = args.bias,
                          .gate_bias = args.gate_bias,
                          .result = products,
                          .ids = ids,
                          .early_ids = ids,
                          .factors = args.factors.slice(0, first, tokens),
                          .m = pairs,
                          .n = layout_.format.n,
                          .x_stride = x.strides[0],
                          .result_stride = products.strides[0],
                          .factors_stride = {args.factors.strides[0]}};
        int64_t blocks_m = pairs / product.mixed;
        if (product.rows > 1) {
            blocks_m = slots_for(pairs, product);
            values.slots = launcher.scratch(DType::u8, {slot_bytes * blocks_m}, mixed_bytes_);
            values.pairs = launcher.scratch(DType::i32, {pairs}, mixed_bytes_ + slot_bytes * blocks_m);
            launcher.next(desc_.weighted ? 2 : 1)
                .launch(desc_.experts + 1,
                        SortArgs{.ids = ids, .slots = values.slots, .sorted = values.pairs, .pairs = pairs});
        }
        launcher.launch(blocks_m * product.blocks(1, values.n), values);
    }

    ExpertsDesc desc_;
    WeightLayout layout_;
    RowSplit mix_;
    int64_t batch_ = 0;                  ///< The most tokens in one launch.
    int64_t mixed_bytes_ = 0;            ///< At the start of scratch, for the products before they are mixed.
    std::vector<ProductKernel> kernels_; ///< By variant.
};

} // namespace detail

template class Op<ExpertsDesc>;

} // namespace trefoil
