#include "trefoil/glu.h"

#include "glu/args.h"
#include "ops/planner.h"
#include "ops/row_split.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(GluArgs, GLU_ARGS);

template <> class Planner<GluDesc> : public Plan {
  public:
    static constexpr const char *name = "glu";

    Planner(const Capabilities &capabilities, const GluDesc &desc)
        : desc_(desc), out_dtype_(desc.out_dtype.value_or(desc.dtype)),
          second_dtype_(when(desc.halves == Halves::separate, desc.second_dtype.value_or(desc.dtype))) {
        require_between("width", desc.width, 0, max_width / 2);
        require_float("dtype", desc.dtype);
        require_float("out_dtype", desc.out_dtype);
        require_float("bias", desc.bias);
        require_float("second_dtype", desc.second_dtype);
        enum_value("halves", desc.halves, Halves::separate);
        require(second_dtype_ || !desc.second_dtype, "second_dtype is set, but the halves are not separate");

        split_ = RowSplit::by_octets(capabilities, desc.width);
        Constants constants = split_.constants();
        constants.set("X_TYPE", desc.dtype)
            .set("RESULT_TYPE", out_dtype_)
            .set_optional("BIAS", desc.bias)
            .set("ACTIVATION", enum_value("act", desc.act, Activation::silu))
            .set("GATE_SIDE", enum_value("gate", desc.gate, Gate::second))
            .set_optional("SECOND", second_dtype_)
            .set("INTERLEAVED", desc.halves == Halves::interleaved)
            .set("CLAMPED", desc.clamp.has_value());
        if (desc.clamp) {
            require_finite("clamp.alpha", desc.clamp->alpha);
            require_not_negative("clamp.limit", desc.clamp->limit);
            constants.set_float("ALPHA", desc.clamp->alpha).set_float("LIMIT", desc.clamp->limit);
        }
        variants = {{"portable", {kernel<GluArgs>("glu/glu.k", split_.threads, constants)}}};
    }

    Call check(const GluDesc::Args &args, Operands &operands) const {
        operands.input("x", args.x, desc_.dtype, {any, (second_dtype_ ? 1 : 2) * desc_.width});
        operands.input("second", args.second, second_dtype_, {args.x.shape[0], desc_.width});
        operands.input("bias", args.bias, desc_.bias, {2 * desc_.width});
        operands.output("out", args.out, out_dtype_, {args.x.shape[0], desc_.width});
        return {};
    }

    void launch(const GluDesc::Args &args, const Launcher &launcher) const {
        const int64_t rows = args.x.shape[0];
        launcher.launch(split_.groups(rows), GluArgs{.x = args.x,
                                                     .second = args.second,
                                                     .bias = args.bias,
                                                     .result = args.out,
                                                     .rows = rows,
                                                     .x_stride = args.x.strides[0],
                                                     .result_stride = args.out.strides[0],
                                                     .second_stride = outer_strides<1>(args.second)});
    }

  private:
    GluDesc desc_;
    DType out_dtype_;
    std::optional<DType> second_dtype_;
    RowSplit split_;
};

} // namespace detail

template class Op<GluDesc>;

} // namespace trefoil
