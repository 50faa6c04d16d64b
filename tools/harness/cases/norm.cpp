#include "trefoil/norm.h"

#include <numeric>

#include "harness/cases/builder.h"

namespace trefoil::tools {

void norm_case(Builder &b) {
    const int64_t width = b.keys.size("width");
    const Shape shape{b.keys.size("rows"), width};
    const DType out_dtype = b.keys.dtype("out", b.dtype);
    NormDesc desc{.width = width,
                  .kind = static_cast<NormKind>(b.keys.choice("kind", {"rms", "layer"}, 0)),
                  .eps = static_cast<float>(b.keys.number("eps", 1e-6)),
                  .dtype = b.dtype,
                  .out_dtype = out_dtype,
                  .gamma = b.keys.flag("gamma", b.inputs.random() || b.inputs.has("gamma")),
                  .one_plus_gamma = b.keys.flag("one_plus_gamma"),
                  .beta = b.inputs.wants(b.keys, "beta"),
                  .add = static_cast<ResidualAdd>(b.keys.choice("add", {"none", "before", "after"}, 0))};
    b.check(desc);
    const Input x = b.inputs.exact("x", "dtype", b.dtype, shape, uniform(-2, 4));
    const Input gamma =
        desc.gamma ? b.inputs.converted("gamma", DType::f32, {width}, uniform(0.5, 1.5)) : nullptr;
    const Input beta = desc.beta ? b.inputs.converted("beta", DType::f32, {width}, spread(1)) : nullptr;
    const Input residual =
        desc.add != ResidualAdd::none
            ? b.inputs.floats("residual", b.keys.dtype("residual_dtype", b.dtype), shape, spread(1))
            : nullptr;
    const Input overwritten = b.in_place(x, out_dtype);
    const bool before = desc.add == ResidualAdd::before;
    desc.residual_dtype = dtype_of(residual);

    b.set_tolerance({b.dtype, out_dtype, desc.residual_dtype});
    b.reads({x, gamma, beta, residual});
    const auto input = [=](int64_t row, ReferenceRow out) {
        for (int64_t i = 0; i < width; i++) {
            out.values[i] = (*x)[row * width + i] + (before ? (*residual)[row * width + i] : 0);
        }
    };
    b.output({"out", out_dtype, shape, [=](int64_t row, ReferenceRow out) {
                  input(row, out);
                  const double mean =
                      desc.kind == NormKind::layer
                          ? std::reduce(out.values.begin(), out.values.end()) / static_cast<double>(width)
                          : 0;
                  for (double &value : out.values) {
                      value -= mean;
                  }
                  const double factor =
                      1 / std::sqrt(dot(0, out.values, out.values.data()).value / static_cast<double>(width) +
                                    desc.eps);
                  for (int64_t i = 0; i < width; i++) {
                      const double gain = factor * (value_or(gamma, i, 1) + (desc.one_plus_gamma ? 1 : 0));
                      const double added =
                          value_or(beta, i, 0) + (before ? 0 : value_or(residual, row * width + i, 0));
                      out.values[i] = out.values[i] * gain + added;
                      out.term_squares[i] = added * added + mean * gain * mean * gain;
                  }
              }});
    if (before) {
        b.output({"sum", residual->dtype, shape, input});
    }

    b.runs(desc, [=](Rig &rig) {
        const Tensor out = rig.output("out", out_dtype, shape, overwritten);
        const Tensor sum =
            before ? rig.output("sum", residual->dtype, shape, overwritten ? residual : nullptr) : Tensor();
        return Norm::Args{overwritten ? out : rig.input(x),
                          rig.input(gamma),
                          rig.input(beta),
                          before && overwritten ? sum : rig.input(residual),
                          sum,
                          out};
    });
}

} // namespace trefoil::tools
