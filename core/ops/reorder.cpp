#include "trefoil/reorder.h"

#include "ops/planner.h"
#include "reorder/args.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(ReorderArgs, REORDER_ARGS);

namespace {

/// Which axis of a tensor is which. `block` is the axis of C4, or -1.
struct Axes {
    int n, h, w, block, channel;

    [[nodiscard]] bool blocked() const { return block >= 0; }

    [[nodiscard]] Dims shape(int64_t images, int64_t channels, int64_t height, int64_t width) const {
        Dims dims = any_shape(blocked() ? 5 : 4);
        dims[n] = images;
        dims[h] = height;
        dims[w] = width;
        dims[channel] = blocked() ? 4 : channels;
        if (blocked()) {
            dims[block] = ceil_div(channels, 4);
        }
        return dims;
    }

    [[nodiscard]] std::array<int64_t, 5> strides(const Tensor &tensor) const {
        const Dims &all = tensor.strides;
        return {all[n], all[h], all[w], blocked() ? all[block] : 0, all[channel]};
    }
};

Axes axes_of(const char *name, Layout layout) {
    constexpr std::array<Axes, 4> table{
        {{0, 2, 3, -1, 1}, {0, 1, 2, -1, 3}, {0, 2, 3, 1, 4}, {1, 2, 3, 0, 4}}};
    return table[enum_value(name, layout, Layout::c4nhw4)];
}

} // namespace

template <> class Planner<ReorderDesc> : public Plan {
  public:
    static constexpr const char *name = "reorder";

    Planner(const Capabilities &capabilities, const ReorderDesc &desc)
        : desc_(desc), out_dtype_(desc.out_dtype.value_or(desc.dtype)), from_(axes_of("from", desc.from)),
          to_(axes_of("to", desc.to)), threads_(threads_up_to(capabilities, 256)) {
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
        const int64_t blocks = x[from_.n] * x[from_.h] * x[from_.w] * ceil_div(desc_.channels, 4);
        require_countable("blocks of four channels", blocks);
        launcher.launch(ceil_div(blocks, threads_), ReorderArgs{.x = args.x,
                                                                .result = args.out,
                                                                .images = x[from_.n],
                                                                .height = x[from_.h],
                                                                .width = x[from_.w],
                                                                .x_strides = from_.strides(args.x),
                                                                .result_strides = to_.strides(args.out)});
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
