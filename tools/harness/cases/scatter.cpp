#include "trefoil/scatter.h"

#include "harness/cases/cache_writes.h"

namespace trefoil::tools {

void scatter_case(Builder &b) {
    const int64_t rows = b.keys.size("rows");
    const int64_t n = b.keys.size("n");
    const int64_t width = b.keys.size("width");
    const int64_t heads = b.keys.size("heads", 1);
    const KvFormat format = read_kv_format(b.keys, "out_format");
    const bool floats = format == KvFormat::floats;
    const DType out_dtype = b.keys.dtype("out", b.dtype);
    const ScatterDesc desc{.width = width,
                           .dtype = b.dtype,
                           .out_dtype = floats || b.keys.has("out") ? std::optional(out_dtype) : std::nullopt,
                           .out_format = format,
                           .index_dtype = b.index_dtype()};
    b.check(desc);
    const auto shape = [&](int64_t count) {
        return b.keys.has("heads") ? Shape{count, heads, width} : Shape{count, width};
    };
    const Input x = b.inputs.exact("x", "dtype", b.dtype, shape(rows), spread(1));
    const Input before = floats ? b.inputs.exact("target", "out", out_dtype, shape(n), spread(1)) : nullptr;
    // Every other row, downwards from just past the end.
    const Input indices = b.inputs.converted("indices", desc.index_dtype, {rows}, [=](Random &, int64_t i) {
        return static_cast<double>(n - 2 * i);
    });

    std::map<int64_t, int64_t> sources;
    for (int64_t row = 0; row < rows; row++) {
        const int64_t target = std::llround((*indices)[row]);
        if (target >= 0 && target < n && !sources.emplace(target, row).second) {
            throw BadInput("tensor indices holds {} twice", target);
        }
    }
    b.set_tolerance({floats ? out_dtype : DType::f32});
    const CacheWrites out{.name = "out",
                          .scale_name = "scale",
                          .format = format,
                          .dtype = out_dtype,
                          .shape = shape(n),
                          .before = before};
    out.expect(b, 0, [=](int64_t row, ReferenceRow values) {
        const auto source = sources.find(row / heads);
        if (source != sources.end()) {
            std::ranges::copy(values_of(*x, (source->second * heads + row % heads) * width, width),
                              values.values.begin());
        }
        return source != sources.end();
    });
    b.made.bytes = static_cast<double>(x->size() * size_of(b.dtype) + rows * heads * out.row_bytes());
    b.runs(desc, [=](Rig &rig) {
        return Scatter::Args{rig.input(x), rig.input(indices), out.rows(rig), out.scales(rig)};
    });
}

} // namespace trefoil::tools
