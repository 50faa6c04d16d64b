#include "trefoil/top_k.h"

#include "ops/planner.h"
#include "ops/selection.h"

namespace trefoil {
namespace detail {

// A few long rows would leave most compute units idle, so they are cut into segments.
constexpr int least_segment = 4096;
constexpr int least_segments = 4; ///< That pay for a second launch.

template <> class Planner<TopKDesc> : public Plan {
  public:
    static constexpr const char *name = "top_k";

    Planner(const Capabilities &capabilities, const TopKDesc &desc) : desc_(desc) {
        require_between("width", desc.width, 0, max_width);
        require_between("k", desc.k, 0, std::min<int64_t>(desc.width, 1024));
        require_float("dtype", desc.dtype);

        const auto select = [&](int64_t width, int64_t segments, DType dtype, bool has_places) {
            return kernel<SelectionArgs>("top_k/top_k.k",
                                         selection_threads(capabilities, width / segments, desc.k),
                                         Constants()
                                             .set("WIDTH", width)
                                             .set("SEGMENTS", segments)
                                             .set("K", desc.k)
                                             .set("X_TYPE", dtype)
                                             .set("HAS_PLACES", has_places));
        };
        segments_ =
            std::min<int64_t>(desc.width / std::max(least_segment, 16 * desc.k), capabilities.compute_units);
        if (segments_ >= least_segments && desc.k > 0) {
            const int64_t rows = capabilities.compute_units / 4;
            variants.push_back({.name = "segments",
                                .kernels = {select(desc.width, segments_, desc.dtype, false),
                                            select(segments_ * desc.k, 1, DType::f32, true)},
                                .up_to = rows,
                                .scratch_bytes = static_cast<std::size_t>(8 * rows * segments_ * desc.k)});
        }
        variants.push_back({"portable", {select(desc.width, 1, desc.dtype, false)}});
    }

    Call check(const TopKDesc::Args &args, Operands &operands) const {
        operands.input("x", args.x, desc_.dtype, {any, desc_.width});
        operands.output("values", args.values, DType::f32, {args.x.shape[0], desc_.k});
        operands.output("indices", args.indices, DType::i32, args.values.shape);
        return {args.x.shape[0]};
    }

    void launch(const TopKDesc::Args &args, const Launcher &launcher) const {
        const Variant &variant = variants[launcher.variant];
        if (variant.kernels.size() == 1) {
            launcher.launch(args.x.shape[0], selection(args.x, args.values, args.indices));
            return;
        }
        for (int64_t first = 0; first < args.x.shape[0]; first += variant.up_to) {
            const int64_t rows = std::min(variant.up_to, args.x.shape[0] - first);
            const Dims each{rows * segments_, desc_.k};
            const Tensor best = launcher.scratch(DType::f32, each);
            const Tensor places = launcher.scratch(DType::i32, each, variant.scratch_bytes / 2);
            launcher.launch(each[0], selection(args.x.slice(0, first, rows), best, places));
            SelectionArgs last =
                selection(best.reshape({rows, segments_ * desc_.k}), args.values.slice(0, first, rows),
                          args.indices.slice(0, first, rows));
            last.places = places;
            launcher.next().launch(rows, last);
        }
    }

  private:
    TopKDesc desc_;
    int64_t segments_ = 0;
};

} // namespace detail

template class Op<TopKDesc>;

} // namespace trefoil
