#include "trefoil/elementwise.h"

#include "harness/cases/builder.h"

namespace trefoil::tools {

namespace {

double apply(Arithmetic op, double a, double b) {
    switch (op) {
    case Arithmetic::add:
        return a + b;
    case Arithmetic::sub:
        return a - b;
    case Arithmetic::mul:
        return a * b;
    case Arithmetic::div:
        return a / b;
    case Arithmetic::min:
        return std::isnan(b) ? b : std::min(a, b);
    case Arithmetic::max:
        return std::isnan(b) ? b : std::max(a, b);
    default:
        return a;
    }
}

} // namespace

void elementwise_case(Builder &b) {
    const int64_t rows = b.keys.size("rows");
    const int64_t width = b.keys.size("width");
    const bool transposed = b.keys.flag("transpose");
    const int broadcast = b.keys.choice("broadcast", {"none", "row", "column"}, 0);
    const int64_t b_rows = broadcast == 1 ? 1 : rows;
    const int64_t b_width = broadcast == 2 ? 1 : width;
    const DType b_dtype = b.keys.dtype("b_dtype", b.dtype);
    const DType out_dtype = b.keys.dtype("out", b.dtype);
    const ElementwiseDesc desc{.op = static_cast<Arithmetic>(b.keys.choice(
                                   "op", {"copy", "add", "sub", "mul", "div", "min", "max"}, 0)),
                               .act = b.activation(Activation::none),
                               .dtype = b.dtype,
                               .b_dtype = b_dtype,
                               .out_dtype = out_dtype};
    const Input left = b.inputs.exact("a", "dtype", b.dtype,
                                      transposed ? Shape{width, rows} : Shape{rows, width}, spread(3));
    const Input right = desc.op != Arithmetic::copy
                            ? b.inputs.exact("b", "b_dtype", b_dtype, {b_rows, b_width}, uniform(0.5, 2))
                            : nullptr;
    const Input overwritten = b.in_place(transposed ? nullptr : left, out_dtype);

    b.set_tolerance({b.dtype, dtype_of(right), out_dtype});
    b.reads({left, right});
    b.output({"out", out_dtype, {rows, width}, [=](int64_t row, ReferenceRow out) {
                  for (int64_t i = 0; i < width; i++) {
                      const double other = value_or(right, row % b_rows * b_width + i % b_width, 0);
                      out.values[i] = activate(
                          desc.act,
                          apply(desc.op, (*left)[transposed ? i * rows + row : row * width + i], other));
                  }
              }});
    b.runs(desc, [=](Rig &rig) {
        const Tensor out = rig.output("out", out_dtype, {rows, width}, overwritten);
        const Tensor a = overwritten ? out : rig.input(left);
        return Elementwise::Args{transposed ? a.transpose(0, 1) : a, rig.input(right), out};
    });
}

} // namespace trefoil::tools
