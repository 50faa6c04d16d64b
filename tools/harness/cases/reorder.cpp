#include "harness/cases/image.h"

namespace trefoil::tools {

void reorder_case(Builder &b) {
    const DType out_dtype = b.keys.dtype("out", b.dtype);
    const ReorderDesc desc{.channels = b.keys.size("c"),
                           .from = read_layout(b.keys, "from", Layout::nchw),
                           .to = read_layout(b.keys, "to", Layout::nc4hw4),
                           .dtype = b.dtype,
                           .out_dtype = out_dtype};
    const Images from{desc.from, b.keys.size("n", 1), desc.channels, b.keys.size("h", 1),
                      b.keys.size("w", 1)};
    const Images to{desc.to, from.n, from.c, from.h, from.w};
    b.check(desc);
    const Input x = b.inputs.exact("x", "dtype", b.dtype, from.shape(), spread(1));

    if (out_dtype != b.dtype) {
        b.set_tolerance({out_dtype});
    }
    b.reads({x});
    b.output({"out", out_dtype, to.shape(), [=](int64_t row, ReferenceRow out) {
                  for (int64_t i = 0; i < std::ssize(out.values); i++) {
                      const Images::Place at = to.place(row * std::ssize(out.values) + i);
                      out.values[i] = at.channel < to.c ? (*x)[from.index(at)] : 0;
                  }
              }});
    b.runs(desc,
           [=](Rig &rig) { return Reorder::Args{rig.input(x), rig.output("out", out_dtype, to.shape())}; });
}

} // namespace trefoil::tools
