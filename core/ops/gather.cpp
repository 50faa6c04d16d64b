#include "trefoil/gather.h"

#include "gather/args.h"
#include "ops/planner.h"
#include "ops/row_split.h"
#include "ops/weight_layout.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(GatherArgs, GATHER_ARGS);

template <> class Planner<GatherDesc> : public Plan {
  public:
    static constexpr const char *name = "gather";

    Planner(const Capabilities &capabilities, const GatherDesc &desc)
        : desc_(desc), out_dtype_(desc.out_dtype.value_or(desc.dtype)) {
        require_between("width", desc.width, 0, max_width);
        require_float("dtype", desc.dtype);
        require_float("out_dtype", desc.out_dtype);
        require_index_type(desc.index_dtype);

        split_ = RowSplit::by_octets(capabilities, desc.width);
        Constants constants = split_.constants();
        constants.set("TABLE_TYPE", desc.dtype)
            .set("RESULT_TYPE", out_dtype_)
            .set("INDEX_TYPE", desc.index_dtype)
            .set("PACKED", desc.packed.has_value());
        if (desc.packed) {
            require(desc.packed->k == desc.width, "packed.k is ", desc.packed->k, ", but width is ",
                    desc.width);
            layout_.emplace(*desc.packed).describe(constants);
        }
        variants = {{"portable", {kernel<GatherArgs>("gather/gather.k", split_.threads, constants)}}};
    }

    Call check(const GatherDesc::Args &args, Operands &operands) const {
        operands.input("table", args.table, when(!layout_, desc_.dtype), {any, desc_.width});
        check_weights("weights", args.weights, layout_ ? &*layout_ : nullptr, operands);
        operands.input("indices", args.indices, desc_.index_dtype, {any});
        operands.output("out", args.out, out_dtype_, {args.indices.shape[0], desc_.width});
        return {};
    }

    void launch(const GatherDesc::Args &args, const Launcher &launcher) const {
        const int64_t rows = args.out.shape[0];
        launcher.launch(split_.groups(rows),
                        GatherArgs{.table = layout_ ? args.weights.bytes : args.table,
                                   .indices = args.indices,
                                   .result = args.out,
                                   .rows = rows,
                                   .table_rows = layout_ ? args.weights.format.n : args.table.shape[0],
                                   .table_stride = args.table.strides[0],
                                   .result_stride = args.out.strides[0]});
    }

  private:
    GatherDesc desc_;
    DType out_dtype_;
    std::optional<WeightLayout> layout_;
    RowSplit split_;
};

} // namespace detail

template class Op<GatherDesc>;

} // namespace trefoil
