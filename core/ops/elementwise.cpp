#include "trefoil/elementwise.h"

#include <algorithm>

#include "elementwise/args.h"
#include "ops/broadcast.h"
#include "ops/planner.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(ElementwiseArgs, ELEMENTWISE_ARGS);

constexpr int64_t transposed_run = 4; ///< Octets.

template <> class Planner<ElementwiseDesc> : public Plan {
  public:
    static constexpr const char *name = "elementwise";

    Planner(const Capabilities &capabilities, const ElementwiseDesc &desc)
        : dtype_(desc.dtype), b_dtype_(when(desc.op != Arithmetic::copy, desc.b_dtype.value_or(desc.dtype))),
          out_dtype_(desc.out_dtype.value_or(desc.dtype)), threads_(threads_up_to(capabilities, 256)) {
        if (desc.dtype != DType::i32 || out_dtype_ != DType::i32 || b_dtype_ ||
            desc.act != Activation::none) {
            require_float("dtype", desc.dtype);
            require_float("out_dtype", desc.out_dtype);
        }
        require_float("b_dtype", desc.b_dtype);

        Constants constants;
        constants.set("A_TYPE", dtype_)
            .set_optional("B", b_dtype_)
            .set("RESULT_TYPE", out_dtype_)
            .set("OPERATION", enum_value("op", desc.op, Arithmetic::max))
            .set("ACTIVATION", enum_value("act", desc.act, Activation::silu));
        variants = {
            {"portable", {kernel<ElementwiseArgs>("elementwise/elementwise.k", threads_, constants)}}};
    }

    Call check(const ElementwiseDesc::Args &args, Operands &operands) const {
        operands.input("a", args.a, dtype_, any_shape(args.a.rank()), LastAxis::strided);
        operands.input("b", args.b, b_dtype_, any_shape(args.b.rank()), LastAxis::strided);
        operands.output("out", args.out, out_dtype_, any_shape(args.out.rank()), {&args.a, &args.b},
                        LastAxis::strided);
        require_broadcast("a", args.a, args.out.shape, 0);
        require_broadcast("b", args.b, args.out.shape, 0);
        return {};
    }

    void launch(const ElementwiseDesc::Args &args, const Launcher &launcher) const {
        ElementwiseArgs walk = joined_axes(args);
        const int64_t row_octets = ceil_div(walk.sizes[0], 8);
        const bool transposed =
            turn_to_nearest(walk, walk.a_strides) || turn_to_nearest(walk, walk.b_strides);
        walk.run = transposed ? std::min(row_octets, transposed_run) : row_octets;
        walk.runs = ceil_div(row_octets, walk.run);
        const int64_t octets = args.out.elements() / walk.sizes[0] * walk.run * walk.runs;
        require_countable("runs of eight elements", octets);
        launcher.launch(ceil_div(octets, threads_), walk);
    }

  private:
    /// If an input lies closer along another axis than the first, makes that the second.
    static bool turn_to_nearest(ElementwiseArgs &walk, const std::array<int64_t, 6> &strides) {
        const auto nearest = std::ranges::find(strides, 1) - strides.begin();
        if (strides[0] <= 1 || nearest == std::ssize(strides)) {
            return false;
        }
        for (auto *values : {&walk.sizes, &walk.a_strides, &walk.b_strides, &walk.result_strides}) {
            std::swap((*values)[1], (*values)[nearest]);
        }
        return true;
    }

    /// Lists the axes from the last to the first, as one wherever all operands run on from one to the next.
    static ElementwiseArgs joined_axes(const ElementwiseDesc::Args &args) {
        ElementwiseArgs walk{.a = args.a, .b = args.b, .result = args.out, .sizes = {1, 1, 1, 1, 1, 1}};
        const Dims &shape = args.out.shape;
        int last = -1;
        for (int axis = shape.rank - 1; axis >= 0; axis--) {
            const int64_t a = broadcast_stride(args.a, shape, axis);
            const int64_t b = broadcast_stride(args.b, shape, axis);
            const int64_t out = args.out.strides[axis];
            const auto runs_on = [&] {
                const int64_t size = walk.sizes[last];
                return a == walk.a_strides[last] * size && b == walk.b_strides[last] * size &&
                       out == walk.result_strides[last] * size && size * shape[axis] <= max_extent;
            };
            if (last >= 0 && runs_on()) {
                walk.sizes[last] *= shape[axis];
            } else if (shape[axis] > 1) {
                last++;
                walk.sizes[last] = shape[axis];
                walk.a_strides[last] = a;
                walk.b_strides[last] = b;
                walk.result_strides[last] = out;
            }
        }
        return walk;
    }

    DType dtype_;
    std::optional<DType> b_dtype_;
    DType out_dtype_;
    int threads_;
};

} // namespace detail

template class Op<ElementwiseDesc>;

} // namespace trefoil
