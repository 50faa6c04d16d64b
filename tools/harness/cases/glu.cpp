#include "trefoil/glu.h"

#include "harness/cases/builder.h"

namespace trefoil::tools {

void glu_case(Builder &b) {
    const int64_t rows = b.keys.size("rows");
    const int64_t width = b.keys.size("width");
    const DType out_dtype = b.keys.dtype("out", b.dtype);
    GluDesc desc{.width = width,
                 .dtype = b.dtype,
                 .out_dtype = out_dtype,
                 .act = b.activation(Activation::gelu),
                 .gate = static_cast<Gate>(b.keys.choice("gate", {"first", "second"}, 1))};
    b.check(desc);
    const Input x = b.inputs.exact("x", "dtype", b.dtype, {rows, 2 * width}, spread(3));
    const Input bias =
        b.inputs.wants(b.keys, "bias") ? b.inputs.floats("bias", b.dtype, {2 * width}, spread(1)) : nullptr;
    desc.bias = dtype_of(bias);

    b.set_tolerance({b.dtype, out_dtype, desc.bias});
    b.reads({x, bias});
    b.output({"out", out_dtype, {rows, width}, [=](int64_t row, ReferenceRow out) {
                  const auto at = [&](int64_t column) {
                      return (*x)[row * 2 * width + column] + value_or(bias, column, 0);
                  };
                  const int64_t gate = desc.gate == Gate::first ? 0 : width;
                  for (int64_t i = 0; i < width; i++) {
                      out.values[i] = activate(desc.act, at(gate + i)) * at(width - gate + i);
                  }
              }});
    b.runs(desc, [=](Rig &rig) {
        return Glu::Args{rig.input(x), rig.input(bias), rig.output("out", out_dtype, {rows, width})};
    });
}

} // namespace trefoil::tools
