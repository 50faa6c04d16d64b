#include "trefoil/top_k.h"

#include <numeric>

#include "harness/cases/builder.h"

namespace trefoil::tools {

void top_k_case(Builder &b) {
    const int64_t rows = b.keys.size("rows");
    const TopKDesc desc{.width = b.keys.size("width"), .k = b.keys.size("k", 1), .dtype = b.dtype};
    b.check(desc);
    const Input x = b.inputs.exact("x", "dtype", b.dtype, {rows, desc.width}, spread(1));
    const Shape shape{rows, desc.k};

    const auto best = [=](bool indices) {
        return [=](int64_t row, ReferenceRow out) {
            const std::vector<double> values = values_of(*x, row * desc.width, desc.width);
            std::vector<int> order(desc.width);
            std::iota(order.begin(), order.end(), 0);
            std::ranges::stable_sort(order, {}, [&](int i) {
                return std::isnan(values[i]) ? std::pair(0, 0.0) : std::pair(1, -values[i]);
            });
            for (int rank = 0; rank < desc.k; rank++) {
                out.values[rank] = indices ? order[rank] : values[order[rank]];
            }
        };
    };
    b.reads({x});
    b.output({"values", DType::f32, shape, best(false)});
    b.output({"indices", DType::i32, shape, best(true)});
    b.runs(desc, [=](Rig &rig) {
        return TopK::Args{rig.input(x), rig.output("values", DType::f32, shape),
                          rig.output("indices", DType::i32, shape)};
    });
}

} // namespace trefoil::tools
