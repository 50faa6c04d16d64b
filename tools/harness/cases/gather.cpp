#include "trefoil/gather.h"

#include "harness/cases/weights.h"

namespace trefoil::tools {

void gather_case(Builder &b) {
    const int64_t rows = b.keys.size("rows");
    const int64_t n = b.keys.size("n");
    const int64_t width = b.keys.size("width");
    const DType out_dtype = b.keys.dtype("out", b.dtype);
    const bool packed = b.keys.has("w");
    const Weights table(b, read_format(b, n, width));
    const GatherDesc desc{.width = width,
                          .dtype = b.dtype,
                          .packed = packed ? std::optional(table.desc.format) : std::nullopt,
                          .out_dtype = out_dtype,
                          .index_dtype = b.index_dtype()};
    const Input indices = b.inputs.converted("indices", desc.index_dtype, {rows}, whole_numbers(-1, n));

    b.set_tolerance({out_dtype});
    b.made.bytes = n > 0 ? table.bytes() * static_cast<double>(rows) / static_cast<double>(n) : 0;
    b.output({"out", out_dtype, {rows, width}, [=](int64_t row, ReferenceRow out) {
                  const int64_t source = std::llround((*indices)[row]);
                  for (int64_t i = 0; i < width && source >= 0 && source < n; i++) {
                      out.values[i] = table.at(source, i);
                  }
              }});
    b.runs(desc, [=](Rig &rig) {
        PackedWeights weights;
        if (packed) {
            weights = rig.packed(table.desc.format).expert(0);
            table.pack(rig, weights);
        }
        return Gather::Args{packed ? Tensor() : rig.input(table.w), weights, rig.input(indices),
                            rig.output("out", out_dtype, {rows, width})};
    });
}

} // namespace trefoil::tools
