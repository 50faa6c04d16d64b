#include "trefoil/top_k.h"

#include "ops/planner.h"
#include "ops/row_split.h"
#include "ops/selection.h"

namespace trefoil {
namespace detail {

template <> class Planner<TopKDesc> : public Plan {
  public:
    static constexpr const char *name = "top_k";

    Planner(const Capabilities &capabilities, const TopKDesc &desc) : desc_(desc) {
        require_between("width", desc.width, 0, max_width);
        require_between("k", desc.k, 0, std::min<int64_t>(desc.width, 1024));
        require_float("dtype", desc.dtype);

        const Constants constants =
            Constants().set("WIDTH", desc.width).set("K", desc.k).set("X_TYPE", desc.dtype);
        variants = {{"portable",
                     {kernel<SelectionArgs>(
                         "top_k/top_k.k", RowSplit::by_rows(capabilities, desc.width).threads, constants)}}};
    }

    Call check(const TopKDesc::Args &args, Operands &operands) const {
        operands.input("x", args.x, desc_.dtype, {any, desc_.width});
        operands.output("values", args.values, DType::f32, {args.x.shape[0], desc_.k});
        operands.output("indices", args.indices, DType::i32, args.values.shape);
        return {};
    }

    static void launch(const TopKDesc::Args &args, const Launcher &launcher) {
        launch_selection(args.x, args.values, args.indices, launcher);
    }

  private:
    TopKDesc desc_;
};

} // namespace detail

template class Op<TopKDesc>;

} // namespace trefoil
