#include "trefoil/linear.h"

#include <algorithm>

#include "linear/args.h"
#include "ops/norm.h"
#include "ops/product.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(LinearArgs, LINEAR_ARGS);

/// Matvec kernels normalise x as they stage it. Before the others a norm writes x to scratch, this many
/// bytes of rows at a time.
constexpr int64_t max_normed_bytes = int64_t{32} << 20;

template <> class Planner<LinearDesc> : public Plan {
  public:
    static constexpr const char *name = "linear";

    Planner(const Capabilities &capabilities, const LinearDesc &desc)
        : desc_(desc), layout_(desc.weights), out_dtype_(desc.out_dtype.value_or(desc.dtype)),
          compute_(desc.compute.value_or(desc.dtype)) {
        require_float("dtype", desc.dtype);
        require_float("out_dtype", desc.out_dtype);
        require_float("compute", desc.compute);
        require_float("bias", desc.bias);
        require_float("residual", desc.residual);
        require_not_negative("norm_eps", desc.norm_eps.value_or(0));
        require_range("rows", desc.rows);

        const int64_t k = desc.weights.k;
        sizes = desc.rows;
        always_aligned = desc.aligned || desc.norm_eps;
        const Product product{.compute = k > 0 ? compute_ : DType::f32,
                              .packed = &layout_,
                              .gated = desc.gated,
                              .may_be_aligned = k % 8 == 0,
                              .x_in_compute_type = desc.dtype == compute_ || desc.norm_eps};
        if (k > 0) {
            kernels_ = matvec_kernels(capabilities, product);
        }
        for (const ProductKernel &matvec : kernels_) {
            variants.push_back({matvec.name,
                                {matvec.spec<LinearArgs>(constants(desc.dtype, desc.norm_eps.has_value()))},
                                matvec.up_to});
        }
        if (desc.norm_eps && k > 0) {
            norm_.emplace(
                capabilities,
                NormDesc{.width = k, .eps = *desc.norm_eps, .dtype = desc.dtype, .out_dtype = compute_});
            const int64_t row_bytes = k * static_cast<int64_t>(size_of(compute_));
            normed_rows_ = std::clamp<int64_t>(desc.rows.max, 1, round_up(max_normed_bytes / row_bytes, 64));
        }
        for (const ProductKernel &gemm : gemm_kernels(capabilities, product, desc.weights.n)) {
            Variant variant{gemm.name,
                            {gemm.spec<LinearArgs>(constants(norm_ ? compute_ : desc.dtype, false))},
                            gemm.up_to,
                            gemm.needs_alignment,
                            static_cast<std::size_t>(gemm.partial_bytes())};
            if (norm_) {
                variant.kernels.push_back(norm_->variants[0].kernels[0]);
                variant.scratch_bytes += normed_rows_ * k * size_of(compute_);
            }
            kernels_.push_back(gemm);
            variants.push_back(std::move(variant));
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
        operands.output("out", args.out, out_dtype_, {m, n}, {&args.residual});
        return {m, desc_.norm_eps || rows_aligned(args.x)};
    }

    void launch(const LinearDesc::Args &args, const Launcher &launcher) const {
        const int64_t m = args.x.shape[0];
        if (launcher.kernels.size() == 1) {
            multiply(args, args.x, 0, launcher);
            return;
        }
        for (int64_t first = 0; first < m; first += normed_rows_) {
            const Tensor x = args.x.slice(0, first, std::min(normed_rows_, m - first));
            const Tensor normed =
                launcher.scratch(compute_, x.shape, kernels_[launcher.variant].partial_bytes());
            norm_->launch({.x = x, .gamma = args.gamma, .out = normed}, launcher.next());
            multiply(args, normed, first, launcher);
        }
    }

  private:
    [[nodiscard]] Constants constants(DType x_dtype, bool with_norm) const {
        Constants constants;
        layout_.describe(constants);
        return constants.set("X_TYPE", x_dtype)
            .set("RESULT_TYPE", out_dtype_)
            .set_optional("BIAS", desc_.bias)
            .set_optional("RESIDUAL", desc_.residual)
            .set("ACTIVATION", enum_value("act", desc_.act, Activation::silu))
            .set("GATED", desc_.gated)
            .set("HAS_GATE_BIAS", desc_.gated && desc_.bias)
            .set("HAS_NORM", with_norm)
            .set_float("EPS", desc_.norm_eps.value_or(0));
    }

    /// The product for the rows of the result from `first` on that `x` stands for.
    void multiply(const LinearDesc::Args &args, const Tensor &x, int64_t first,
                  const Launcher &launcher) const {
        const int64_t m = x.shape[0];
        const int64_t n = desc_.weights.n;
        const ProductKernel &product = kernels_[launcher.variant];
        const Grid grid = product.grid(product.blocks(m, n), desc_.weights.k);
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
                                   .blocks = product.blocks(m, n),
                                   .run = grid.run,
                                   .m = m,
                                   .n = n,
                                   .x_stride = x.strides[0],
                                   .residual_stride = args.residual.strides[0],
                                   .result_stride = args.out.strides[0]});
    }

    LinearDesc desc_;
    WeightLayout layout_;
    DType out_dtype_;
    DType compute_;
    std::vector<ProductKernel> kernels_; ///< By variant.
    std::optional<Planner<NormDesc>> norm_;
    int64_t normed_rows_ = 0;
};

} // namespace detail

template class Op<LinearDesc>;

} // namespace trefoil
