#include "trefoil/softmax.h"

#include "ops/planner.h"
#include "ops/row_split.h"
#include "softmax/args.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(SoftmaxArgs, SOFTMAX_ARGS);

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

        split_ = RowSplit::by_rows(capabilities, desc.width, RowSplit::batch_octets);
        Constants constants = split_.constants();
        constants.set("X_TYPE", desc.dtype).set("RESULT_TYPE", out_dtype_).set_float("SCALE", desc.scale);
        variants = {{"portable", {kernel<SoftmaxArgs>("softmax/softmax.k", split_.threads, constants)}}};
    }

    Call check(const SoftmaxDesc::Args &args, Operands &operands) const {
        operands.input("x", args.x, desc_.dtype, {any, desc_.width});
        operands.output("out", args.out, out_dtype_, args.x.shape, {&args.x});
        return {};
    }

    void launch(const SoftmaxDesc::Args &args, const Launcher &launcher) const {
        const int64_t rows = args.x.shape[0];
        launcher.launch(split_.groups(rows), SoftmaxArgs{.x = args.x,
                                                         .result = args.out,
                                                         .rows = rows,
                                                         .x_stride = args.x.strides[0],
                                                         .result_stride = args.out.strides[0]});
    }

  private:
    SoftmaxDesc desc_;
    DType out_dtype_;
    RowSplit split_;
};

} // namespace detail

template class Op<SoftmaxDesc>;

} // namespace trefoil
