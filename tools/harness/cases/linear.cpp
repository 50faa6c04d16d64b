#include "trefoil/linear.h"

#include "harness/cases/weights.h"

namespace trefoil::tools {

void linear_case(Builder &b) {
    const int64_t m = b.keys.size("m");
    const int64_t n = b.keys.size("n");
    const int64_t k = b.keys.size("k");
    const DType out_dtype = b.keys.dtype("out", b.dtype);
    b.made.compute = b.keys.dtype("compute", b.dtype);
    const PackDesc stored = read_format(b, n, k);
    LinearDesc desc{.weights = stored.format,
                    .dtype = b.dtype,
                    .out_dtype = out_dtype,
                    .compute = b.made.compute,
                    .act = b.activation(Activation::none),
                    .gated = b.keys.flag("gated"),
                    .rows = Range::exactly(m),
                    .aligned = b.made.placement.keeps_alignment() && k % 8 == 0};
    const auto eps = static_cast<float>(b.keys.number("eps", 1e-6));
    if (b.inputs.wants(b.keys, "gamma")) {
        desc.norm_eps = eps;
    }
    b.check(desc);

    const Input x = b.inputs.exact("x", "dtype", b.dtype, {m, k}, spread(1));
    const Weights weights(b, stored);
    const Weights gate = desc.gated ? Weights(b, stored, "gate_") : weights;
    const Input bias =
        b.inputs.wants(b.keys, "bias") ? b.inputs.floats("bias", b.dtype, {n}, spread(3)) : nullptr;
    const Input gate_bias =
        bias && desc.gated ? b.inputs.converted("gate_bias", bias->dtype, {n}, spread(1)) : nullptr;
    const Input gamma =
        desc.norm_eps ? b.inputs.converted("gamma", DType::f32, {k}, uniform(0.5, 1.5)) : nullptr;
    const Input residual = b.inputs.wants(b.keys, "residual")
                               ? b.inputs.floats("residual", out_dtype, {m, n}, spread(1))
                               : nullptr;
    const Input overwritten = b.in_place(residual, out_dtype);
    desc.weights = weights.desc.format;
    desc.bias = dtype_of(bias);
    desc.residual = dtype_of(residual);

    const int matrices = desc.gated ? 2 : 1;
    b.set_tolerance({b.dtype, out_dtype, desc.compute, weights.float_type(), desc.bias, desc.residual},
                    desc.gated || gamma || residual);
    b.reads({x, bias, gate_bias, gamma, residual});
    b.made.bytes += matrices * weights.bytes();
    b.made.flops = 2.0 * matrices * static_cast<double>(m * n) * static_cast<double>(k);

    const auto w = lazily([=] { return weights.values(); });
    const auto g = lazily([=] { return gate.values(); });
    b.output({"out", out_dtype, {m, n}, [=](int64_t row, ReferenceRow out) {
                  const std::vector<double> input =
                      gamma ? normalised(values_of(*x, row * k, k), *gamma, eps) : values_of(*x, row * k, k);
                  for (int64_t j = 0; j < n; j++) {
                      Sum sum = dot(value_or(bias, j, 0), input, w().data() + j * k);
                      if (desc.gated) {
                          const Sum gated = dot(value_or(gate_bias, j, 0), input, g().data() + j * k);
                          const double factor = activate(desc.act, gated.value);
                          sum = {sum.value * factor, sum.term_squares * factor * factor +
                                                         gated.term_squares * sum.value * sum.value};
                      } else {
                          sum.value = activate(desc.act, sum.value);
                      }
                      const double added = value_or(residual, row * n + j, 0);
                      out.values[j] = sum.value + added;
                      out.term_squares[j] = sum.term_squares + added * added;
                  }
              }});

    b.runs(
        desc,
        [=](Rig &rig) {
            const Tensor out = rig.output("out", out_dtype, {m, n}, overwritten);
            return Linear::Args{.x = rig.input(x),
                                .weights = weights.pack(rig),
                                .gate = desc.gated ? gate.pack(rig) : PackedWeights(),
                                .bias = rig.input(bias),
                                .gate_bias = rig.input(gate_bias),
                                .gamma = rig.input(gamma),
                                .residual = overwritten ? out : rig.input(residual),
                                .out = out};
        },
        desc.aligned);
}

} // namespace trefoil::tools
