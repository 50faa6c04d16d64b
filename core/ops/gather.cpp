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
        const bool batched = args.indices.rank() == 2;
        operands.input("indices", args.indices, desc_.index_dtype, any_shape(batched ? 2 : 1));
        const Dims &each = args.indices.shape;
        operands.input("table", args.table, when(!layout_, desc_.dtype),
                       batched && args.table.rank() == 3 ? Dims{each[0], any, desc_.width}
                                                         : Dims{any, desc_.width});
        check_weights("weights", args.weights, layout_ ? &*layout_ : nullptr, operands);
        operands.output("out", args.out, out_dtype_,
                        batched ? Dims{each[0], each[1], desc_.width} : Dims{each[0], desc_.width});
        return {};
    }

    void launch(const GatherDesc::Args &args, const Launcher &launcher) const {
        const int64_t rows = args.indices.elements();
        require_countable("rows", rows);
        const bool batched = args.indices.rank() == 2;
        const int table_axis = args.table.rank() == 3 ? 1 : 0;
        const auto strides = [](const Tensor &tensor) {
            return tensor.rank() == 3 ? std::array{tensor.strides[0], tensor.strides[1]}
                                      : std::array{int64_t{0}, tensor.strides[0]};
        };
        launcher.launch(
            split_.groups(rows),
            GatherArgs{.table = layout_ ? args.weights.bytes : args.table,
                       .indices = args.indices,
                       .result = args.out,
                       .rows = rows,
                       .batch_rows = batched ? args.indices.shape[1] : rows,
                       .table_rows = layout_ ? args.weights.format.n : args.table.shape[table_axis],
                       .indices_stride = batched ? args.indices.strides[0] : 0,
                       .table_strides = strides(args.table),
                       .result_strides = strides(args.out)});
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
