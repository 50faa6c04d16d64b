#include "ops/linear.h"

#include <algorithm>

#include "ops/norm.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(PermuteArgs, PERMUTE_ARGS);

namespace {

/// What x goes through before a product that cannot do it itself: the norm, and the order of a permuted
/// matrix. Each writes a copy in the compute type to scratch, for a bounded number of rows at a time.
class Preparation {
  public:
    Preparation(const Capabilities &capabilities, const LinearDesc &desc, const WeightLayout &layout,
                DType compute)
        : compute_(compute) {
        const int64_t k = desc.weights.k;
        if (desc.norm_eps && k > 0) {
            norm_.emplace(
                capabilities,
                NormDesc{.width = k, .eps = *desc.norm_eps, .dtype = desc.dtype, .out_dtype = compute});
            kernels.push_back(norm_->variants[0].kernels[0]);
        }
        if (desc.weights.permuted && k > 0) {
            permute_ = RowSplit::by_octets(capabilities, k);
            Constants constants = permute_->constants();
            layout.describe(
                constants.set("X_TYPE", norm_ ? compute : desc.dtype).set("RESULT_TYPE", compute));
            kernels.push_back(kernel<PermuteArgs>("linear/permute.k", permute_->threads, constants));
        }
        constexpr int64_t max_copy_bytes = int64_t{32} << 20;
        const int64_t row_bytes = std::max<int64_t>(k, 1) * static_cast<int64_t>(size_of(compute));
        rows = std::clamp<int64_t>(desc.rows.max, 1, round_up(max_copy_bytes / row_bytes, 64));
        copy_bytes_ = round_up(rows * row_bytes, 16);
    }

    [[nodiscard]] int64_t scratch_bytes() const { return std::ssize(kernels) * copy_bytes_; }

    /// Returns the prepared rows. They lie in scratch from byte `start` on.
    [[nodiscard]] Tensor launch(const LinearDesc::Args &args, Tensor x, int64_t start,
                                const Launcher &launcher) const {
        if (norm_) {
            const Tensor normed = launcher.scratch(compute_, x.shape, start);
            norm_->launch({.x = x, .gamma = args.gamma, .out = normed}, launcher);
            x = normed;
        }
        if (!permute_) {
            return x;
        }
        const Tensor permuted = launcher.scratch(compute_, x.shape, start + (norm_ ? copy_bytes_ : 0));
        (norm_ ? launcher.next() : launcher)
            .launch(permute_->groups(x.shape[0]), PermuteArgs{.x = x,
                                                              .w = args.weights.bytes,
                                                              .result = permuted,
                                                              .rows = x.shape[0],
                                                              .n = args.weights.format.n,
                                                              .x_stride = x.strides[0]});
        return permuted;
    }

    std::vector<KernelSpec> kernels;
    int64_t rows = 0;

  private:
    DType compute_;
    std::optional<Planner<NormDesc>> norm_;
    std::optional<RowSplit> permute_;
    int64_t copy_bytes_ = 0;
};

} // namespace

LinearDesc completed(LinearDesc desc) {
    require_float("dtype", desc.dtype);
    require_float("out_dtype", desc.out_dtype);
    require_float("compute", desc.compute);
    require_float("bias", desc.bias);
    require_float("residual", desc.residual);
    require_not_negative("norm_eps", desc.norm_eps.value_or(0));
    require_range("rows", desc.rows);
    if (desc.gated && desc.weights.permuted) {
        fail(ErrorCode::unsupported,
             "gated weights cannot be permuted, since each matrix may have its own order");
    }
    desc.out_dtype = desc.out_dtype.value_or(desc.dtype);
    desc.compute = desc.compute.value_or(desc.dtype);
    return desc;
}

Constants linear_constants(const LinearDesc &desc, const WeightLayout &layout) {
    Constants constants;
    layout.describe(constants);
    return constants.set("X_TYPE", desc.dtype)
        .set("RESULT_TYPE", *desc.out_dtype)
        .set_optional("BIAS", desc.bias)
        .set_optional("RESIDUAL", desc.residual)
        .set("ACTIVATION", enum_value("act", desc.act, Activation::silu))
        .set("GATED", desc.gated)
        .set("HAS_GATE_BIAS", desc.gated && desc.bias)
        .set("HAS_NORM", false)
        .set_float("EPS", desc.norm_eps.value_or(0))
        .set("EXPERTS", 0)
        .set("SORTED", false)
        .set("PAIRS_PER_ROW", 1);
}

template <> class Planner<LinearDesc> : public Plan {
  public:
    static constexpr const char *name = "linear";

    Planner(const Capabilities &capabilities, const LinearDesc &desc)
        : desc_(completed(desc)), layout_(desc.weights), compute_(*desc_.compute),
          preparation_(capabilities, desc, layout_, compute_) {
        const int64_t k = desc.weights.k;
        const bool prepared = !preparation_.kernels.empty();
        sizes = desc.rows;
        always_aligned = desc.aligned || prepared;
        const Product product{.compute = k > 0 ? compute_ : DType::f32,
                              .packed = &layout_,
                              .gated = desc.gated,
                              .may_be_aligned = k % 8 == 0,
                              .x_in_compute_type = desc.dtype == compute_ || prepared};
        // Matvec kernels normalise x as they stage it.
        for (const ProductKernel &matvec :
             k > 0 ? matvec_kernels(capabilities, product) : std::vector<ProductKernel>()) {
            add_variant(matvec, desc.weights.permuted);
        }
        for (const ProductKernel &gemm : gemm_kernels(capabilities, product, desc.weights.n)) {
            add_variant(gemm, prepared);
        }
    }

    Call check(const LinearDesc::Args &args, Operands &operands) const {
        const int64_t n = desc_.weights.n;
        const int64_t k = desc_.weights.k;
        operands.input("x", args.x, desc_.dtype, {any, k});
        const int64_t m = args.x.shape[0];
        require_in_range("the number of rows", m, desc_.rows);
        check_weights("weights", args.weights, &layout_, operands);
        check_weights("gate weights", args.gate, desc_.gated ? &layout_ : nullptr, operands);
        operands.input("bias", args.bias, desc_.bias, {n});
        operands.input("gate_bias", args.gate_bias, desc_.gated ? desc_.bias : std::nullopt, {n});
        operands.input("gamma", args.gamma, when(desc_.norm_eps.has_value(), DType::f32), {k});
        operands.input("residual", args.residual, desc_.residual, {m, n});
        operands.output("out", args.out, desc_.out_dtype, {m, n}, {&args.residual});
        return {m, !preparation_.kernels.empty() || rows_aligned(args.x)};
    }

    void launch(const LinearDesc::Args &args, const Launcher &launcher) const {
        const int64_t m = args.x.shape[0];
        if (launcher.kernels.size() == 1) {
            multiply(args, args.x, 0, launcher);
            return;
        }
        for (int64_t first = 0; first < m; first += preparation_.rows) {
            const Tensor x = args.x.slice(0, first, std::min(preparation_.rows, m - first));
            multiply(
                args,
                preparation_.launch(args, x, kernels_[launcher.variant].partial_bytes(), launcher.next()),
                first, launcher);
        }
    }

  private:
    void add_variant(const ProductKernel &product, bool prepared) {
        Constants constants = linear_constants(desc_, layout_);
        constants.set("X_TYPE", prepared ? compute_ : desc_.dtype)
            .set("HAS_NORM", desc_.norm_eps && !prepared);
        Variant variant{product.name,
                        {product.spec<LinearArgs>(constants)},
                        product.up_to,
                        product.needs_alignment,
                        static_cast<std::size_t>(product.partial_bytes() +
                                                 (prepared ? preparation_.scratch_bytes() : 0))};
        if (prepared) {
            std::ranges::copy(preparation_.kernels, std::back_inserter(variant.kernels));
        }
        kernels_.push_back(product);
        variants.push_back(std::move(variant));
    }

    /// The product for the rows of the result from `first` on that `x` stands for.
    void multiply(const LinearDesc::Args &args, const Tensor &x, int64_t first,
                  const Launcher &launcher) const {
        const int64_t m = x.shape[0];
        const int64_t n = desc_.weights.n;
        const ProductKernel &product = kernels_[launcher.variant];
        const int64_t blocks = product.blocks(m, n);
        const Grid grid = product.grid(blocks, desc_.weights.k);
        launcher.launch(grid.groups,
                        LinearArgs{.x = x,
                                   .gamma = args.gamma,
                                   .w = args.weights.bytes,
                                   .gate = args.gate.bytes,
                                   .bias = args.bias,
                                   .gate_bias = args.gate_bias,
                                   .residual = args.residual.slice(0, first, m),
                                   .result = args.out.slice(0, first, m),
                                   .partials = launcher.scratch(DType::u8, {product.partial_bytes()}),
                                   .counters = launcher.stream.counters(),
                                   .blocks = blocks,
                                   .run = grid.run,
                                   .m = m,
                                   .n = n,
                                   .x_stride = x.strides[0],
                                   .residual_stride = args.residual.strides[0],
                                   .result_stride = args.out.strides[0]});
    }

    LinearDesc desc_;
    WeightLayout layout_;
    DType compute_;
    Preparation preparation_;
    std::vector<ProductKernel> kernels_; ///< By variant.
};

} // namespace detail

template class Op<LinearDesc>;

} // namespace trefoil
