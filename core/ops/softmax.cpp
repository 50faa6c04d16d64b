#include "trefoil/softmax.h"

#include "ops/planner.h"
#include "ops/row_split.h"
#include "softmax/args.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(SoftmaxArgs, SOFTMAX_ARGS);

constexpr int least_segments = 4; ///< That pay for a second launch.

template <> class Planner<SoftmaxDesc> : public Plan {
  public:
    static constexpr const char *name = "softmax";

    Planner(const Capabilities &capabilities, const SoftmaxDesc &desc)
        : desc_(desc), out_dtype_(desc.out_dtype.value_or(desc.dtype)) {
        require_between("width", desc.width, 0, max_width);
        require_finite("scale", desc.scale);
        require(desc.scale > 0, "scale is ", desc.scale, ", but must be positive");
        require_float("dtype", desc.dtype);
        require_float("out_dtype", desc.out_dtype);

        const auto pass = [&](const RowSplit &split, bool has_parts) {
            return kernel<SoftmaxArgs>("softmax/softmax.k", split.threads,
                                       split.constants()
                                           .set("X_TYPE", desc.dtype)
                                           .set("RESULT_TYPE", out_dtype_)
                                           .set("HAS_PARTS", has_parts)
                                           .set_float("SCALE", desc.scale));
        };
        // A few long rows would leave most compute units idle. A thread then takes one segment's sum.
        const RowSplit cut = RowSplit::by_batches(capabilities, desc.width);
        if (cut.segments >= least_segments && cut.segments <= cut.team) {
            const int64_t rows = std::max(capabilities.compute_units / 4, 1);
            splits_.push_back(cut);
            variants.push_back({.name = "segments",
                                .kernels = {pass(cut, false), pass(cut, true)},
                                .up_to = rows,
                                .scratch_bytes = static_cast<std::size_t>(8 * rows * cut.segments)});
        }
        splits_.push_back(RowSplit::by_rows(capabilities, desc.width, RowSplit::batch_octets));
        variants.push_back({"portable", {pass(splits_.back(), false)}});
    }

    Call check(const SoftmaxDesc::Args &args, Operands &operands) const {
        operands.input("x", args.x, desc_.dtype, {any, desc_.width});
        operands.output("out", args.out, out_dtype_, args.x.shape, {&args.x});
        return {args.x.shape[0]};
    }

    void launch(const SoftmaxDesc::Args &args, const Launcher &launcher) const {
        const RowSplit &split = splits_[launcher.variant];
        const int64_t most_rows = variants[launcher.variant].up_to;
        for (int64_t first = 0, rows = 0; first < args.x.shape[0]; first += rows) {
            rows = std::min(most_rows, args.x.shape[0] - first);
            SoftmaxArgs last{.x = args.x.slice(0, first, rows),
                             .result = args.out.slice(0, first, rows),
                             .rows = rows,
                             .x_stride = args.x.strides[0],
                             .result_stride = args.out.strides[0]};
            if (split.segments > 1) {
                SoftmaxArgs sums = last;
                last.parts = sums.result = launcher.scratch(DType::f32, {rows, split.segments, 2});
                launcher.launch(split.groups(rows), sums);
            }
            (split.segments > 1 ? launcher.next() : launcher).launch(split.groups(rows), last);
        }
    }

  private:
    SoftmaxDesc desc_;
    DType out_dtype_;
    std::vector<RowSplit> splits_; ///< By variant.
};

} // namespace detail

template class Op<SoftmaxDesc>;

} // namespace trefoil
