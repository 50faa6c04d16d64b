#include "trefoil/scatter.h"

#include "ops/kv_encoding.h"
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
        : desc_(desc), out_("out_", desc.out_format, desc.out_dtype, desc.dtype) {
        require_between("width", desc.width, 0, max_width);
        require_float("dtype", desc.dtype);
        require_index_type(desc.index_dtype);

        out_width_ = out_.width("width", desc.width);
        // A thread takes a block as it would an octet.
        split_ = out_.has_scales()
                     ? RowSplit::by_rows(capabilities, desc.width)
                     : RowSplit::by_octets(capabilities, desc.width / (out_.has_blocks() ? 4 : 1));
        Constants constants = split_.constants().with(out_.constants());
        constants.set("WIDTH", desc.width).set("X_TYPE", desc.dtype).set("INDEX_TYPE", desc.index_dtype);
        variants = {{"portable", {kernel<ScatterArgs>("scatter/scatter.k", split_.threads, constants)}}};
    }

    Call check(const ScatterDesc::Args &args, Operands &operands) const {
        const bool headed = args.x.rank() == 3;
        const auto rows_of = [&](int64_t width) {
            return headed ? Dims{any, heads(args), width} : Dims{any, width};
        };
        operands.input("x", args.x, desc_.dtype, rows_of(desc_.width));
        operands.input("indices", args.indices, desc_.index_dtype, {args.x.shape[0]});
        operands.output("out", args.out, out_.dtype(), rows_of(out_width_));
        operands.output("scale", args.scale, out_.scale_dtype(),
                        headed ? Dims{args.out.shape[0], heads(args)} : Dims{args.out.shape[0]}, {},
                        LastAxis::strided);
        out_.check_rows("out", args.out);
        require_countable("rows of heads", args.x.shape[0] * heads(args));
        return {};
    }

    void launch(const ScatterDesc::Args &args, const Launcher &launcher) const {
        const int64_t rows = args.x.shape[0];
        launcher.launch(split_.groups(rows * heads(args)),
                        ScatterArgs{.x = args.x,
                                    .indices = args.indices,
                                    .result = args.out,
                                    .scale = args.scale,
                                    .rows = rows,
                                    .heads = heads(args),
                                    .result_rows = args.out.shape[0],
                                    .x_strides = outer_strides<2>(args.x),
                                    .result_strides = outer_strides<2>(args.out),
                                    .scale_strides = outer_strides<2>(args.scale)});
    }

  private:
    static int64_t heads(const ScatterDesc::Args &args) { return args.x.rank() == 3 ? args.x.shape[1] : 1; }

    ScatterDesc desc_;
    KvEncoding out_;
    int64_t out_width_ = 0;
    RowSplit split_;
};

} // namespace detail

template class Op<ScatterDesc>;

} // namespace trefoil
