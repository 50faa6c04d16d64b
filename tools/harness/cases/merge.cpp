#include "trefoil/merge.h"

#include "harness/cases/builder.h"

namespace trefoil::tools {

void merge_case(Builder &b) {
    const int64_t queries = b.keys.size("q");
    const MergeDesc desc{.heads = b.keys.size("heads"),
                         .dim_v = b.keys.size("dim_v"),
                         .dtype = b.dtype,
                         .out_dtype = b.keys.dtype("out", b.dtype),
                         .lse = true};
    b.check(desc);
    const Shape heads{queries, desc.heads};
    const Shape shape{queries, desc.heads, desc.dim_v};
    const Generator logarithms = [values = spread(4)](Random &random, int64_t i) {
        return random() % 4 == 0 ? -HUGE_VAL : values(random, i);
    };
    const std::array parts{b.inputs.exact("a", "dtype", b.dtype, shape, spread(1)),
                           b.inputs.exact("b", "dtype", b.dtype, shape, spread(1))};
    const std::array logs{b.inputs.converted("a_lse", DType::f32, heads, logarithms),
                          b.inputs.converted("b_lse", DType::f32, heads, logarithms)};
    const Input overwritten = b.in_place(parts[0], *desc.out_dtype);

    const auto lse = [=](int64_t row) {
        const auto [low, high] = std::minmax({(*logs[0])[row], (*logs[1])[row]});
        return std::isinf(low) ? high : high + std::log1p(std::exp(low - high));
    };
    b.set_tolerance({b.dtype, desc.out_dtype}, true);
    b.reads({parts[0], parts[1], logs[0], logs[1]});
    b.output({"out", *desc.out_dtype, shape, [=](int64_t row, ReferenceRow out) {
                  for (std::size_t part = 0; part < parts.size(); part++) {
                      const double own = (*logs.at(part))[row];
                      for (int64_t i = 0; i < desc.dim_v && !std::isinf(own); i++) {
                          const double term =
                              std::exp(own - lse(row)) * (*parts.at(part))[row * desc.dim_v + i];
                          out.values[i] += term;
                          out.term_squares[i] += term * term;
                      }
                  }
              }});
    b.output({"lse", DType::f32, heads, [=](int64_t query, ReferenceRow out) {
                  for (int head = 0; head < desc.heads; head++) {
                      out.values[head] = lse(query * desc.heads + head);
                      out.term_squares[head] = 1;
                  }
              }});
    b.runs(desc, [=](Rig &rig) {
        const Tensor out = rig.output("out", *desc.out_dtype, shape, overwritten);
        const Tensor total = rig.output("lse", DType::f32, heads, overwritten ? logs[0] : nullptr, true);
        return Merge::Args{overwritten ? out : rig.input(parts[0]),
                           overwritten ? total : rig.input(logs[0], true),
                           rig.input(parts[1]),
                           rig.input(logs[1], true),
                           out,
                           total};
    });
}

} // namespace trefoil::tools
