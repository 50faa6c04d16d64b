#include "trefoil/reorder.h"

#include "ops/image.h"
#include "ops/planner.h"
#include "reorder/args.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(ReorderArgs, REORDER_ARGS);

namespace {

std::array<int64_t, 5> strides_of(const Tensor &tensor, const Axes &axes) {
    const Dims &all = tensor.strides;
    return {all[axes.n], all[axes.h], all[axes.w], axes.blocked() ? all[axes.block] : 0, all[axes.channel]};
}

} // namespace

template <> class Planner<ReorderDesc> : public Plan {
  public:
    static constexpr const char *name = "reorder";

    Planner(const Capabilities &capabilities, const ReorderDesc &desc)
        : desc_(desc), out_dtype_(desc.out_dtype.value_or(desc.dtype)), from_(Axes::of("from", desc.from)),
          to_(Axes::of("to", desc.to)), threads_(threads_up_to(capabilities, 256)) {
        require_between("channels", desc.channels, 0, max_extent);
        require_float("dtype", desc.dtype);
        require_float("out_dtype", desc.out_dtype);

        Constants constants;
        constants.set("CHANNELS", std::max<int64_t>(desc.channels, 1))
            .set("CHANNELS_LAST", desc.to == Layout::nhwc)
            .set("X_TYPE", desc.dtype)
            .set("X_BLOCKED", from_.blocked())
            .set("RESULT_TYPE", out_dtype_)
            .set("RESULT_BLOCKED", to_.blocked());
        variants = {{"portable", {kernel<ReorderArgs>("reorder/reorder.k", threads_, constants)}}};
    }

    Call check(const ReorderDesc::Args &args, Operands &operands) const {
        const Dims &x = args.x.shape;
        operands.input("x", args.x, desc_.dtype, from_.shape(any, desc_.channels, any, any),
                       LastAxis::strided);
        operands.output("out", args.out, out_dtype_,
                        to_.shape(x[from_.n], desc_.channels, x[from_.h], x[from_.w]), {}, LastAxis::strided);
        return {};
    }

    void launch(const ReorderDesc::Args &args, const Launcher &launcher) const {
        const Dims &x = args.x.shape;
        const int64_t blocks = from_.pixels(x) * ceil_div(desc_.channels, 4);
        require_countable("blocks of four channels", blocks);
        launcher.launch(ceil_div(blocks, threads_), ReorderArgs{.x = args.x,
                                                                .result = args.out,
                                                                .images = x[from_.n],
                                                                .height = x[from_.h],
                                                                .width = x[from_.w],
                                                                .x_strides = strides_of(args.x, from_),
                                                                .result_strides = strides_of(args.out, to_)});
    }

  private:
    ReorderDesc desc_;
    DType out_dtype_;
    Axes from_;
    Axes to_;
    int threads_;
};

} // namespace detail

template class Op<ReorderDesc>;

} // namespace trefoil
