#include "trefoil/glu.h"

#include "harness/cases/builder.h"

namespace trefoil::tools {
namespace {

double gated(const GluDesc &desc, double gate, double other) {
    if (!desc.clamp) {
        return activate(desc.act, gate) * other;
    }
    const double limit = desc.clamp->limit;
    const double g = std::min(gate, limit);
    return g / (1 + std::exp(-desc.clamp->alpha * g)) * (std::clamp(other, -limit, limit) + 1);
}

} // namespace

void glu_case(Builder &b) {
    const int64_t rows = b.keys.size("rows");
    const int64_t width = b.keys.size("width");
    const DType out_dtype = b.keys.dtype("out", b.dtype);
    GluDesc desc{.width = width,
                 .dtype = b.dtype,
                 .out_dtype = out_dtype,
                 .gate = static_cast<Gate>(b.keys.choice("gate", {"first", "second"}, 1)),
                 .halves =
                     static_cast<Halves>(b.keys.choice("halves", {"joined", "interleaved", "separate"}, 0))};
    const bool separate = desc.halves == Halves::separate;
    if (separate) {
        desc.second_dtype = b.keys.dtype("second_dtype", b.dtype);
    }
    if (b.keys.has("alpha") || b.keys.has("limit")) {
        desc.clamp = {static_cast<float>(b.keys.number("alpha", GluClamp().alpha)),
                      static_cast<float>(b.keys.number("limit", GluClamp().limit))};
    } else {
        desc.act = b.activation(Activation::gelu);
    }
    b.check(desc);
    const Input x = b.inputs.exact("x", "dtype", b.dtype, {rows, separate ? width : 2 * width}, spread(3));
    const Input second =
        separate ? b.inputs.exact("second", "second_dtype", *desc.second_dtype, {rows, width}, spread(3))
                 : nullptr;
    const Input bias =
        b.inputs.wants(b.keys, "bias") ? b.inputs.floats("bias", b.dtype, {2 * width}, spread(1)) : nullptr;
    desc.bias = dtype_of(bias);

    b.set_tolerance({b.dtype, desc.second_dtype, out_dtype, desc.bias});
    b.reads({x, second, bias});
    b.output({"out", out_dtype, {rows, width}, [=](int64_t row, ReferenceRow out) {
                  const auto at = [&](int half, int64_t i) {
                      const int64_t column =
                          desc.halves == Halves::interleaved ? 2 * i + half : half * width + i;
                      const double value = separate ? (*(half == 0 ? x : second))[row * width + i]
                                                    : (*x)[row * 2 * width + column];
                      return value + value_or(bias, column, 0);
                  };
                  const int gate = desc.gate == Gate::first ? 0 : 1;
                  for (int64_t i = 0; i < width; i++) {
                      out.values[i] = gated(desc, at(gate, i), at(1 - gate, i));
                  }
              }});
    b.runs(desc, [=](Rig &rig) {
        return Glu::Args{rig.input(x), rig.input(bias), rig.output("out", out_dtype, {rows, width}),
                         rig.input(second)};
    });
}

} // namespace trefoil::tools
