#include "trefoil/softmax.h"

#include "harness/cases/builder.h"

namespace trefoil::tools {

void softmax_case(Builder &b) {
    const int64_t width = b.keys.size("width");
    const Shape shape{b.keys.size("rows"), width};
    const DType out_dtype = b.keys.dtype("out", b.dtype);
    const SoftmaxDesc desc{.width = width,
                           .dtype = b.dtype,
                           .out_dtype = out_dtype,
                           .scale = static_cast<float>(b.keys.number("scale", 1))};
    b.check(desc);
    const Input x = b.inputs.exact("x", "dtype", b.dtype, shape, spread(3));
    const Input overwritten = b.in_place(x, out_dtype);

    b.set_tolerance({b.dtype, out_dtype});
    b.reads({x});
    b.output({"out", out_dtype, shape, [=](int64_t row, ReferenceRow out) {
                  const std::vector<double> scores = values_of(*x, row * width, width);
                  const double top = std::ranges::max(scores);
                  double total = 0;
                  for (int64_t i = 0; i < width; i++) {
                      out.values[i] = scores[i] == -HUGE_VAL ? 0 : std::exp(desc.scale * (scores[i] - top));
                      total += out.values[i];
                  }
                  for (double &value : out.values) {
                      value = total == 0 ? 0 : value / total;
                  }
              }});
    b.runs(desc, [=](Rig &rig) {
        const Tensor out = rig.output("out", out_dtype, shape, overwritten);
        return Softmax::Args{overwritten ? out : rig.input(x), out};
    });
}

} // namespace trefoil::tools
