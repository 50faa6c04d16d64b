#include "trefoil/norm.h"

#include "norm/args.h"
#include "ops/planner.h"
#include "ops/row_split.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(NormArgs, NORM_ARGS);

template <> class Planner<NormDesc> : public Plan {
  public:
    static constexpr const char *name = "norm";

    Planner(const Capabilities &capabilities, const NormDesc &desc)
        : desc_(desc), out_dtype_(desc.out_dtype.value_or(desc.dtype)),
          residual_dtype_(when(desc.add != ResidualAdd::none, desc.residual_dtype.value_or(desc.dtype))) {
        require_between("width", desc.width, 0, max_width);
        require_not_negative("eps", desc.eps);
        require_float("dtype", desc.dtype);
        require_float("out_dtype", desc.out_dtype);
        require_float("residual_dtype", desc.residual_dtype);
        require(desc.gamma || !desc.one_plus_gamma, "one_plus_gamma needs gamma");
        enum_value("add", desc.add, ResidualAdd::after);

        split_ = RowSplit::by_rows(capabilities, desc.width, RowSplit::batch_octets);
        Constants constants = split_.constants();
        constants.set("X_TYPE", desc.dtype)
            .set("RESULT_TYPE", out_dtype_)
            .set_optional("RESIDUAL", residual_dtype_)
            .set("ADD_BEFORE", desc.add == ResidualAdd::before)
            .set("CENTRED", enum_value("kind", desc.kind, NormKind::layer))
            .set_float("EPS", desc.eps)
            .set("HAS_GAMMA", desc.gamma)
            .set("GAMMA_OFFSET", desc.one_plus_gamma)
            .set("HAS_BETA", desc.beta);
        variants = {{"portable", {kernel<NormArgs>("norm/norm.k", split_.threads, constants)}}};
    }

    Call check(const NormDesc::Args &args, Operands &operands) const {
        operands.input("x", args.x, desc_.dtype, {any, desc_.width});
        operands.input("gamma", args.gamma, when(desc_.gamma, DType::f32), {desc_.width});
        operands.input("beta", args.beta, when(desc_.beta, DType::f32), {desc_.width});
        operands.input("residual", args.residual, residual_dtype_, args.x.shape);
        operands.output("sum", args.sum, desc_.add == ResidualAdd::before ? residual_dtype_ : std::nullopt,
                        args.x.shape, {&args.x, &args.residual});
        operands.output("out", args.out, out_dtype_, args.x.shape, {&args.x, &args.residual});
        return {};
    }

    void launch(const NormDesc::Args &args, const Launcher &launcher) const {
        const int64_t rows = args.x.shape[0];
        launcher.launch(split_.groups(rows), NormArgs{.x = args.x,
                                                      .gamma = args.gamma,
                                                      .beta = args.beta,
                                                      .residual = args.residual,
                                                      .sum = args.sum,
                                                      .result = args.out,
                                                      .rows = rows,
                                                      .x_stride = args.x.strides[0],
                                                      .residual_stride = args.residual.strides[0],
                                                      .sum_stride = args.sum.strides[0],
                                                      .result_stride = args.out.strides[0]});
    }

  private:
    NormDesc desc_;
    DType out_dtype_;
    std::optional<DType> residual_dtype_;
    RowSplit split_;
};

} // namespace detail

template class Op<NormDesc>;

} // namespace trefoil
