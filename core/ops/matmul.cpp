#include "trefoil/matmul.h"

#include <cmath>
#include <utility>

#include "matmul/args.h"
#include "ops/broadcast.h"
#include "ops/planner.h"
#include "ops/product.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(MatmulArgs, MATMUL_ARGS);

/// A call is sized as the number of rows that a result of this width would need to have as many elements.
constexpr int64_t nominal_width = 256;
constexpr int64_t most_few_rows = 16;

template <> class Planner<MatmulDesc> : public Plan {
  public:
    static constexpr const char *name = "matmul";

    Planner(const Capabilities &capabilities, const MatmulDesc &desc)
        : desc_(desc), b_dtype_(desc.b_dtype.value_or(desc.dtype)),
          out_dtype_(desc.out_dtype.value_or(desc.dtype)) {
        require_float("dtype", desc.dtype);
        require_float("b_dtype", desc.b_dtype);
        require_float("out_dtype", desc.out_dtype);
        require_float("compute", desc.compute);
        require_float("bias", desc.bias);
        require_range("m", desc.m);
        require_range("n", desc.n);
        require_range("batch", desc.batch);

        always_aligned = desc.aligned;
        middling_size = 1024 * 1024 / nominal_width;
        Constants constants = plain_product_constants();
        constants.set("X_TYPE", desc.dtype)
            .set("W_TYPE", b_dtype_)
            .set("RESULT_TYPE", out_dtype_)
            .set_optional("BIAS", desc.bias);
        const DType compute = desc.compute.value_or(desc.dtype == b_dtype_ ? desc.dtype : DType::f32);
        kernels_ = gemm_kernels(capabilities, {.compute = compute,
                                               .outputs = nominal_width,
                                               .few_rows = desc.m.min <= most_few_rows ? desc.m.max : 0,
                                               .x_transposed = desc.ta,
                                               .w_transposed = !desc.tb,
                                               .x_is_plain = desc.dtype == compute && b_dtype_ == compute});
        sizes = {size_of_call(desc.batch.min, desc.m.min, desc.n.min),
                 size_of_call(desc.batch.max, desc.m.max, desc.n.max)};
        for (const ProductKernel &gemm : kernels_) {
            variants.push_back(gemm.variant());
            variants.back().kernels = {gemm.spec<MatmulArgs>(constants)};
        }
        for_aligned_ = contenders_for(true);
        contenders = for_aligned_;
        if (!desc.aligned) {
            for_unaligned_ = contenders_for(false);
            contenders.append_range(for_unaligned_);
        }
    }

    Call check(const MatmulDesc::Args &args, Operands &operands) const {
        operands.input("a", args.a, desc_.dtype, any_shape(std::max(args.a.rank(), 2)));
        const int64_t m = side(args.a, desc_.ta);
        const int64_t k = side(args.a, !desc_.ta);
        operands.input("b", args.b, b_dtype_, desc_.tb ? matrices(args.b, any, k) : matrices(args.b, k, any));
        const int64_t n = side(args.b, !desc_.tb);
        operands.input("bias", args.bias, desc_.bias, {n});
        operands.output("out", args.out, out_dtype_, matrices(args.out, m, n));
        require_broadcast("a", args.a, args.out.shape, 2);
        require_broadcast("b", args.b, args.out.shape, 2);

        const int64_t batch = args.out.elements() / std::max<int64_t>(m * n, 1);
        require_in_range("m", m, desc_.m);
        require_in_range("n", n, desc_.n);
        require_in_range("the batch", batch, desc_.batch);
        const auto aligned = [](const Tensor &tensor) {
            return rows_aligned(tensor) && side(tensor, true) % 8 == 0;
        };
        const bool both_aligned = aligned(args.a) && aligned(args.b);
        return {size_of_call(batch, m, n), both_aligned,
                fastest(both_aligned ? for_aligned_ : for_unaligned_, batch, m, n, k)};
    }

    void launch(const MatmulDesc::Args &args, const Launcher &launcher) const {
        if (!kernels_[launcher.variant].is_pair || args.out.rank() <= 5) { // A tensor map has five axes.
            multiply(args, launcher);
            return;
        }
        for (int64_t i = 0; i < args.out.shape[0]; i++) {
            const auto part = [&](const Tensor &tensor) {
                return tensor.rank() > 5 ? tensor.select(0, std::min(i, tensor.shape[0] - 1)) : tensor;
            };
            multiply({.a = part(args.a), .b = part(args.b), .bias = args.bias, .out = part(args.out)},
                     launcher);
        }
    }

  private:
    void multiply(const MatmulDesc::Args &args, const Launcher &launcher) const {
        const auto row_stride = [](const Tensor &tensor) { return tensor.strides[tensor.rank() - 2]; };
        const ProductKernel &product = kernels_[launcher.variant];
        MatmulArgs values{.x = args.a,
                          .w = args.b,
                          .bias = args.bias,
                          .result = args.out,
                          .partials = launcher.scratch(DType::u8, {product.partial_bytes()}),
                          .counters = launcher.stream.counters(),
                          .m = side(args.out, false),
                          .n = side(args.out, true),
                          .k = side(args.a, !desc_.ta),
                          .x_stride = row_stride(args.a),
                          .w_stride = row_stride(args.b),
                          .result_stride = row_stride(args.out)};
        const Dims &shape = args.out.shape;
        values.blocks = product.blocks(values.m, values.n);
        for (int slot = 0, axis = shape.rank - 3; axis >= 0; slot++, axis--) {
            values.blocks *= shape[axis];
            values.batch_sizes[slot] = shape[axis];
            values.x_batch_strides[slot] = broadcast_stride(args.a, shape, axis);
            values.w_batch_strides[slot] = broadcast_stride(args.b, shape, axis);
            values.result_batch_strides[slot] = args.out.strides[axis];
        }
        if (product.is_pair) {
            values.x_layout = layout_of(args.a);
            values.w_layout = layout_of(args.b);
            values.whole = std::min(values.blocks, product.units);
            launcher.launch(2 * values.whole, values);
            return;
        }
        const Schedule schedule = product.schedule(values.blocks, values.k);
        values.whole = schedule.whole;
        values.run = schedule.run;
        values.span = schedule.span;
        launcher.launch(schedule.groups(values.blocks), values);
    }

    static int64_t side(const Tensor &tensor, bool last) {
        return tensor.shape[tensor.rank() - (last ? 1 : 2)];
    }

    /// As a TensorLayout. Batch axes that repeat one matrix get the size 1.
    static std::array<int64_t, 9> layout_of(const Tensor &tensor) {
        std::array<int64_t, 9> layout{side(tensor, true), 1, 1, 1, 1};
        for (int slot = 1, axis = tensor.rank() - 2; axis >= 0; slot++, axis--) {
            if (tensor.shape[axis] != 1 && (slot == 1 || tensor.strides[axis] != 0)) {
                layout.at(slot) = tensor.shape[axis];
                layout.at(4 + slot) = tensor.strides[axis];
            }
        }
        return layout;
    }

    /// Any leading axes, then these two.
    static Dims matrices(const Tensor &tensor, int64_t rows, int64_t columns) {
        Dims shape = any_shape(std::max(tensor.rank(), 2));
        shape[shape.rank - 2] = rows;
        shape[shape.rank - 1] = columns;
        return shape;
    }

    static int64_t size_of_call(int64_t batch, int64_t m, int64_t n) {
        return ceil_div(saturating_product(batch, saturating_product(m, n)), nominal_width);
    }

    /// The blocks of the best tier. Only a kernel's smallest may be one that no result would half fill.
    [[nodiscard]] std::vector<std::size_t> contenders_for(bool aligned) const {
        std::vector<std::size_t> found;
        std::string_view file;
        for (std::size_t i = 0; i <= choose({INT64_MAX, aligned}); i++) {
            const ProductKernel &kernel = kernels_[i];
            if ((aligned || !kernel.needs_alignment) &&
                (std::exchange(file, kernel.file) != kernel.file ||
                 (desc_.m.max > kernel.rows / 2 && desc_.n.max > kernel.outputs / 2))) {
                found.push_back(i);
            }
        }
        return found;
    }

    [[nodiscard]] std::optional<std::size_t> fastest(std::span<const std::size_t> among, int64_t batch,
                                                     int64_t m, int64_t n, int64_t k) const {
        std::optional<std::size_t> best;
        double least = INFINITY;
        for (const std::size_t i : among) {
            const double time = kernels_[i].schedule(batch * kernels_[i].blocks(m, n), k).microseconds;
            if (time < least) {
                best = i;
                least = time;
            }
        }
        return best;
    }

    MatmulDesc desc_;
    DType b_dtype_;
    DType out_dtype_;
    std::vector<ProductKernel> kernels_; ///< By variant.
    std::vector<std::size_t> for_aligned_;
    std::vector<std::size_t> for_unaligned_;
};

} // namespace detail

template class Op<MatmulDesc>;

} // namespace trefoil
