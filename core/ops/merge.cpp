#include "trefoil/merge.h"

#include "attention/args.h"
#include "ops/planner.h"
#include "ops/row_split.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(CombineArgs, COMBINE_ARGS);

template <> class Planner<MergeDesc> : public Plan {
  public:
    static constexpr const char *name = "merge";

    Planner(const Capabilities &capabilities, const MergeDesc &desc)
        : desc_(desc), out_dtype_(desc.out_dtype.value_or(desc.dtype)) {
        require_between("heads", desc.heads, 1, 1 << 16);
        require_between("dim_v", desc.dim_v, 1, 1 << 16);
        require_float("dtype", desc.dtype);
        require_float("out_dtype", desc.out_dtype);

        split_ = RowSplit::by_rows(capabilities, desc.dim_v);
        Constants constants = split_.constants();
        constants.set("HEADS", desc.heads)
            .set("X_TYPE", desc.dtype)
            .set("RESULT_TYPE", out_dtype_)
            .set("HAS_LSE", desc.lse)
            .set("NATURAL_SCORES", true);
        variants = {{"portable", {kernel<CombineArgs>("attention/combine.k", split_.threads, constants)}}};
    }

    Call check(const MergeDesc::Args &args, Operands &operands) const {
        operands.input("a", args.a, desc_.dtype, {any, desc_.heads, desc_.dim_v});
        const Dims heads{args.a.shape[0], desc_.heads};
        operands.input("b", args.b, desc_.dtype, args.a.shape);
        operands.input("a_lse", args.a_lse, DType::f32, heads);
        operands.input("b_lse", args.b_lse, DType::f32, heads);
        operands.output("out", args.out, out_dtype_, args.a.shape, {&args.a, &args.b});
        operands.output("lse", args.lse, when(desc_.lse, DType::f32), heads, {&args.a_lse, &args.b_lse});
        require(args.a_lse.dense() && args.b_lse.dense() && args.lse.dense(),
                "a_lse, b_lse and lse must be dense");
        require_countable("heads of queries", args.a_lse.elements(), max_width);
        return {};
    }

    void launch(const MergeDesc::Args &args, const Launcher &launcher) const {
        const int64_t rows = args.a_lse.elements();
        launcher.launch(split_.groups(rows), CombineArgs{.a = args.a,
                                                         .a_lse = args.a_lse,
                                                         .b = args.b,
                                                         .b_lse = args.b_lse,
                                                         .result = args.out,
                                                         .lse = args.lse,
                                                         .rows = rows,
                                                         .a_strides = outer_strides<2>(args.a),
                                                         .b_strides = outer_strides<2>(args.b),
                                                         .result_strides = outer_strides<2>(args.out)});
    }

  private:
    MergeDesc desc_;
    DType out_dtype_;
    RowSplit split_;
};

} // namespace detail

template class Op<MergeDesc>;

} // namespace trefoil
