#include "trefoil/scatter.h"

#include "ops/planner.h"
#include "ops/row_split.h"
#include "scatter/args.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(ScatterArgs, SCATTER_ARGS);

template <> class Planner<ScatterDesc> : public Plan {
  public:
    static constexpr const char *name = "scatter";

    Planner(const Capabilities &capabilities, const ScatterDesc &desc)
        : desc_(desc), out_dtype_(desc.out_dtype.value_or(desc.dtype)) {
        require_between("width", desc.width, 0, max_width);
        require_float("dtype", desc.dtype);
        require_float("out_dtype", desc.out_dtype);
        require_index_type(desc.index_dtype);

        split_ = RowSplit::by_octets(capabilities, desc.width);
        Constants constants = split_.constants();
        constants.set("X_TYPE", desc.dtype)
            .set("RESULT_TYPE", out_dtype_)
            .set("INDEX_TYPE", desc.index_dtype);
        variants = {{"portable", {kernel<ScatterArgs>("scatter/scatter.k", split_.threads, constants)}}};
    }

    Call check(const ScatterDesc::Args &args, Operands &operands) const {
        const Dims shape = args.x.rank() == 3 ? Dims{any, heads(args), desc_.width} : Dims{any, desc_.width};
        operands.input("x", args.x, desc_.dtype, shape);
        operands.input("indices", args.indices, desc_.index_dtype, {args.x.shape[0]});
        operands.output("out", args.out, out_dtype_, shape);
        require_countable("rows of heads", args.x.shape[0] * heads(args));
        return {};
    }

    void launch(const ScatterDesc::Args &args, const Launcher &launcher) const {
        const int64_t rows = args.x.shape[0];
        launcher.launch(split_.groups(rows * heads(args)),
                        ScatterArgs{.x = args.x,
                                    .indices = args.indices,
                                    .result = args.out,
                                    .rows = rows,
                                    .heads = heads(args),
                                    .result_rows = args.out.shape[0],
                                    .x_strides = outer_strides<2>(args.x),
                                    .result_strides = outer_strides<2>(args.out)});
    }

  private:
    static int64_t heads(const ScatterDesc::Args &args) { return args.x.rank() == 3 ? args.x.shape[1] : 1; }

    ScatterDesc desc_;
    DType out_dtype_;
    RowSplit split_;
};

} // namespace detail

template class Op<ScatterDesc>;

} // namespace trefoil
