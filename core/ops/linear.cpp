#include "ops/linear.h"

#include "ops/image.h"
#include "ops/linear_plan.h"
#include "ops/planner.h"

namespace trefoil {
namespace detail {
namespace {

/// The value of kernels/matmul/rows.h.
int64_t layout_constant(std::optional<Layout> layout) {
    return !layout ? 0 : layout == Layout::nhwc ? 1 : layout == Layout::nchw ? 2 : 3;
}

void require_integer_products(const WeightFormat &format) {
    const WeightLayout layout(format);
    require(layout.code != Code::floating && layout.code != Code::e4m3,
            "int8_activations needs weights with "
            "integer codes, not ",
            name_of(format.type));
    require(layout.regular(), "int8_activations needs groups that are multiples of 16, but group is ",
            format.group);
}

/// The linear itself, or its gate and then the rest.
std::vector<LinearDesc> launches_of(const LinearDesc &desc) {
    if (gates_in_one_launch(desc)) {
        return {desc};
    }
    LinearDesc gate = desc;
    LinearDesc rest = desc;
    gate.weights = *desc.gate_format;
    gate.out_dtype = DType::f32;
    gate.residual.reset();
    rest.act = Activation::none;
    gate.gated = rest.gated = false;
    return {gate, rest};
}

} // namespace

LinearDesc completed(LinearDesc desc) {
    require_float("dtype", desc.dtype);
    require_float("out_dtype", desc.out_dtype);
    require_float("compute", desc.compute);
    require_float("bias", desc.bias);
    require_float("residual", desc.residual);
    require_not_negative("norm_eps", desc.norm_eps.value_or(0));
    require_range("rows", desc.rows);
    require(desc.gated || !desc.gate_format, "gate_format needs gated");
    require(desc.layout || !desc.out_layout, "out_layout needs layout");
    const WeightFormat gate = desc.gate_format.value_or(desc.weights);
    require(gate.n == desc.weights.n && gate.k == desc.weights.k, "gate_format is ", gate.n, " x ", gate.k,
            ", but the weights are ", desc.weights.n, " x ", desc.weights.k);
    if (desc.int8_activations) {
        require_integer_products(desc.weights);
        require_integer_products(gate);
    }
    desc.gate_format = gate;
    desc.out_dtype = desc.out_dtype.value_or(desc.dtype);
    desc.compute = desc.compute.value_or(desc.dtype);
    desc.out_layout = desc.out_layout ? desc.out_layout : desc.layout;
    return desc;
}

bool gates_in_one_launch(const LinearDesc &desc) {
    return !desc.gated || (desc.gate_format == desc.weights && !desc.weights.permuted);
}

Constants linear_constants(const LinearDesc &desc, const WeightLayout &layout) {
    Constants constants = plain_product_constants();
    layout.describe(constants);
    return constants.set("X_TYPE", desc.dtype)
        .set("X_WIDTH", desc.weights.k)
        .set("RESULT_TYPE", *desc.out_dtype)
        .set("IMAGES", desc.layout.has_value())
        .set("X_LAYOUT", layout_constant(desc.layout))
        .set("RESULT_LAYOUT", layout_constant(desc.out_layout))
        .set_optional("BIAS", desc.bias)
        .set_optional("RESIDUAL", desc.residual)
        .set("ACTIVATION", enum_value("act", desc.act, Activation::silu))
        .set("GATED", desc.gated)
        .set("HAS_GATE_BIAS", desc.gated && desc.bias)
        .set_float("EPS", desc.norm_eps.value_or(0));
}

std::array<int64_t, 15> image_values(const LinearDesc &desc, const LinearDesc::Args &args, int64_t first) {
    if (!desc.layout) {
        return {};
    }
    const Axes from = Axes::of("layout", *desc.layout);
    const Axes to = Axes::of("out_layout", *desc.out_layout);
    std::array<int64_t, 15> values{first, args.x.shape[from.h], args.x.shape[from.w]};
    auto *next = &values[3];
    for (const auto &[tensor, axes] : {std::pair{&args.x, from}, {&args.out, to}, {&args.residual, to}}) {
        for (const int axis : {axes.n, axes.h, axes.w, axes.blocked() ? axes.block : axes.channel}) {
            *next++ = tensor->strides[axis];
        }
    }
    return values;
}

template <> class Planner<LinearDesc> : public LinearPlan {
  public:
    static constexpr const char *name = "linear";

    Planner(const Capabilities &capabilities, const LinearDesc &desc)
        : LinearPlan(capabilities, launches_of(completed(desc)), !gates_in_one_launch(completed(desc))),
          desc_(completed(desc)) {
        if (desc.layout) {
            images_ = {Axes::of("layout", *desc_.layout), Axes::of("out_layout", *desc_.out_layout)};
        }
    }

    Call check(const LinearDesc::Args &args, Operands &operands) const {
        const int64_t n = desc_.weights.n;
        const int64_t k = desc_.weights.k;
        operands.input("x", args.x, desc_.dtype,
                       images_ ? images_->from.shape(any, k, any, any) : Dims{any, k});
        const Dims &x = args.x.shape;
        const int64_t m = rows_in(args.x);
        require_in_range("the number of rows", m, desc_.rows);
        const Dims out_shape =
            images_ ? images_->to.shape(x[images_->from.n], n, x[images_->from.h], x[images_->from.w])
                    : Dims{m, n};
        check_weights("weights", args.weights, &layouts_.back(), operands);
        check_weights("gate weights", args.gate, desc_.gated ? &layouts_.front() : nullptr, operands);
        operands.input("bias", args.bias, desc_.bias, {n});
        operands.input("gate_bias", args.gate_bias, desc_.gated ? desc_.bias : std::nullopt, {n});
        operands.input("gamma", args.gamma, when(desc_.norm_eps.has_value(), DType::f32), {k});
        operands.input("residual", args.residual, desc_.residual, out_shape);
        operands.output("out", args.out, desc_.out_dtype, out_shape, {&args.residual});
        return call_for(m, args.x);
    }

    void launch(const LinearDesc::Args &args, const Launcher &launcher) const {
        if (gates_in_one_launch(desc_)) {
            launch_rows({&args, 1}, rows_in(args.x), launcher);
            return;
        }
        const LinearDesc::Args gate{
            .x = args.x, .weights = args.gate, .bias = args.gate_bias, .gamma = args.gamma};
        launch_rows(std::array{gate, args}, rows_in(args.x), launcher);
    }

  private:
    struct Images {
        Axes from, to;
    };

    [[nodiscard]] int64_t rows_in(const Tensor &x) const {
        return images_ ? images_->from.pixels(x.shape) : x.shape[0];
    }

    LinearDesc desc_;
    std::optional<Images> images_;
};

} // namespace detail

template class Op<LinearDesc>;

} // namespace trefoil
