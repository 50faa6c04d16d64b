#include "trefoil/top_k.h"

#include "ops/planner.h"
#include "top_k/args.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(TopKArgs, TOP_K_ARGS);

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
                     {kernel<TopKArgs>("top_k/top_k.k", RowSplit::by_rows(capabilities, desc.width).threads,
                                       constants)}}};
    }

    Call check(const TopKDesc::Args &args, Operands &operands) const {
        operands.input("x", args.x, desc_.dtype, {any, desc_.width});
        operands.output("values", args.values, DType::f32, {args.x.shape[0], desc_.k});
        operands.output("indices", args.indices, DType::i32, args.values.shape);
        return {};
    }

    static void launch(const TopKDesc::Args &args, const Launcher &launcher) {
        launcher.launch(args.x.shape[0], TopKArgs{.x = args.x,
                                                  .best = args.values,
                                                  .indices = args.indices,
                                                  .x_stride = args.x.strides[0],
                                                  .best_stride = args.values.strides[0],
                                                  .indices_stride = args.indices.strides[0]});
    }

  private:
    TopKDesc desc_;
};

} // namespace detail

template class Op<TopKDesc>;

} // namespace trefoil
