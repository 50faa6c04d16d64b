#include "trefoil/route.h"

#include "ops/planner.h"
#include "ops/selection.h"

namespace trefoil {
namespace detail {

template <> class Planner<RouteDesc> : public Plan {
  public:
    static constexpr const char *name = "route";

    Planner(const Capabilities &capabilities, const RouteDesc &desc) : desc_(desc) {
        require_between("experts", desc.experts, 1, max_width);
        require_between("top_k", desc.top_k, 1, std::min(desc.experts, 1024));
        require_float("dtype", desc.dtype);

        Constants constants;
        constants.set("WIDTH", desc.experts)
            .set("K", desc.top_k)
            .set("X_TYPE", desc.dtype)
            .set("HAS_PLACES", false)
            .set("SIGMOID", enum_value("scoring", desc.scoring, Scoring::sigmoid))
            .set("RENORMALIZE", desc.renormalize);
        const int64_t threads = selection_threads(capabilities, desc.experts, desc.top_k);
        variants = {{"portable", {kernel<SelectionArgs>("top_k/route.k", threads, constants)}}};
    }

    Call check(const RouteDesc::Args &args, Operands &operands) const {
        operands.input("logits", args.logits, desc_.dtype, {any, desc_.experts});
        operands.output("factors", args.factors, DType::f32, {args.logits.shape[0], desc_.top_k});
        operands.output("ids", args.ids, DType::i32, args.factors.shape);
        return {};
    }

    static void launch(const RouteDesc::Args &args, const Launcher &launcher) {
        launcher.launch(args.logits.shape[0], selection(args.logits, args.factors, args.ids));
    }

  private:
    RouteDesc desc_;
};

} // namespace detail

template class Op<RouteDesc>;

} // namespace trefoil
