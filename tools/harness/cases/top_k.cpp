#include "trefoil/top_k.h"

#include <numeric>

#include "harness/cases/builder.h"
#include "trefoil/route.h"

namespace trefoil::tools {

namespace {

/// Places by falling value, NaN first.
std::vector<int> ranking(const std::vector<double> &values) {
    std::vector<int> order(values.size());
    std::ranges::iota(order, 0);
    std::ranges::sort(order, {}, [&](int i) {
        return std::isnan(values[i]) ? std::tuple(0, 0.0, i) : std::tuple(1, -values[i], i);
    });
    return order;
}

auto best_places(const Input &x) {
    return [=](int64_t row, ReferenceRow out) {
        std::copy_n(ranking(values_of(*x, row * x->shape[1], x->shape[1])).begin(), out.values.size(),
                    out.values.begin());
    };
}

} // namespace

void top_k_case(Builder &b) {
    const int64_t rows = b.keys.size("rows");
    const TopKDesc desc{.width = b.keys.size("width"), .k = b.keys.size("k", 1), .dtype = b.dtype};
    b.check(desc);
    const Input x = b.inputs.exact("x", "dtype", b.dtype, {rows, desc.width}, spread(1));
    const Shape shape{rows, desc.k};

    b.reads({x});
    b.output({"values", DType::f32, shape, [=](int64_t row, ReferenceRow out) {
                  best_places(x)(row, out);
                  for (double &value : out.values) {
                      value = (*x)[row * desc.width + std::llround(value)];
                  }
              }});
    b.output({"indices", DType::i32, shape, best_places(x)});
    b.runs(desc, [=](Rig &rig) {
        return TopK::Args{rig.input(x), rig.output("values", DType::f32, shape),
                          rig.output("indices", DType::i32, shape)};
    });
}

void route_case(Builder &b) {
    const int64_t m = b.keys.size("m");
    const RouteDesc desc{.experts = b.keys.size("experts"),
                         .top_k = b.keys.size("top_k"),
                         .dtype = b.dtype,
                         .scoring = static_cast<Scoring>(b.keys.choice("scoring", {"softmax", "sigmoid"}, 0)),
                         .renormalize = b.keys.flag("renormalize", true)};
    b.check(desc);
    const Input logits = b.inputs.exact("logits", "dtype", b.dtype, {m, desc.experts}, uniform(-6, 1));
    const Shape shape{m, desc.top_k};

    b.set_tolerance({b.dtype});
    b.reads({logits});
    b.output({"factors", DType::f32, shape, [=](int64_t row, ReferenceRow out) {
                  std::vector<double> scores = values_of(*logits, row * desc.experts, desc.experts);
                  std::ranges::sort(scores, std::greater());
                  const double top = scores[0];
                  for (double &score : scores) {
                      score = desc.scoring == Scoring::sigmoid ? 1 / (1 + std::exp(-score))
                                                               : std::exp(score - top);
                  }
                  const bool raw = desc.scoring == Scoring::sigmoid && !desc.renormalize;
                  const double total =
                      raw ? 1
                          : std::reduce(scores.begin(),
                                        desc.renormalize ? scores.begin() + desc.top_k : scores.end());
                  for (int rank = 0; rank < desc.top_k; rank++) {
                      out.values[rank] = scores[rank] / total;
                  }
              }});
    b.output({"ids", DType::i32, shape, best_places(logits)});
    b.runs(desc, [=](Rig &rig) {
        return Route::Args{rig.input(logits), rig.output("factors", DType::f32, shape),
                           rig.output("ids", DType::i32, shape)};
    });
}

} // namespace trefoil::tools
