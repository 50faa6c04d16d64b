#include "trefoil/experts.h"

#include <format>

#include "harness/cases/layers.h"

namespace trefoil::tools {

namespace {

/// As a router chooses them: no token has an expert twice.
Generator routed_ids(uint64_t seed, const ExpertsDesc &desc) {
    return [=](Random &, int64_t index) {
        Random random = seeded(seed, std::format("token {}", index / desc.top_k));
        std::set<uint64_t> chosen;
        uint64_t id = 0;
        while (std::ssize(chosen) <= index % desc.top_k) {
            chosen.insert(id = random() % desc.experts);
        }
        return static_cast<double>(id);
    };
}

} // namespace

void experts_case(Builder &b) {
    const int64_t m = b.keys.size("m");
    ExpertsDesc desc{.experts = b.keys.size("experts"),
                     .top_k = b.keys.size("top_k"),
                     .shared_input = b.keys.flag("shared_input", true),
                     .weighted = b.inputs.wants(b.keys, "factors")};
    const PackDesc stored = read_linear(b, m, desc.linear);
    desc.linear.gated = b.keys.flag("gated");
    b.check(desc);
    const int64_t n = stored.format.n;
    const int64_t k = stored.format.k;
    const int64_t top_k = desc.top_k;
    const DType out_dtype = *desc.linear.out_dtype;

    const Input x = b.inputs.exact("x", "dtype", b.dtype, {m, desc.shared_input ? 1 : top_k, k}, spread(1));
    const bool stray = b.keys.flag("stray_ids");
    const bool routed = !stray && top_k <= desc.experts;
    const Input ids = b.inputs.converted("ids", DType::i32, {m, top_k},
                                         routed ? routed_ids(b.inputs.seed, desc)
                                                : whole_numbers(stray ? -1 : 0, desc.experts - 1));
    const Input factors =
        desc.weighted ? b.inputs.converted("factors", DType::f32, ids->shape, uniform(0, 1)) : nullptr;
    const Layers experts(b, stored, desc.linear, "", desc.experts);

    std::set<double> used;
    for (const double id : values_of(*ids, 0, ids->size())) {
        used.insert(id);
    }
    experts.set_tolerance(b, desc.weighted);
    b.reads({x, ids, factors});
    b.made.bytes += experts.bytes_each() * static_cast<double>(used.size());
    b.made.flops = experts.flops_each() * static_cast<double>(m * top_k);
    b.made.plain = routed ? experts.plain(x) : std::nullopt;
    if (b.made.plain) {
        b.made.plain->ids = ids;
        b.made.plain->factors = factors;
    }

    const Shape out_shape = desc.weighted ? Shape{m, n} : Shape{m, top_k, n};
    b.output({"out", out_dtype, out_shape, [=](int64_t row, ReferenceRow out) {
                  const int64_t summed = desc.weighted ? top_k : 1;
                  for (int64_t pair = row * summed; pair < (row + 1) * summed; pair++) {
                      if (const int64_t id = std::llround((*ids)[pair]); id >= 0 && id < desc.experts) {
                          experts.add(
                              id,
                              experts.input(values_of(*x, (desc.shared_input ? pair / top_k : pair) * k, k)),
                              value_or(factors, pair, 1), out);
                      }
                  }
              }});

    b.runs(
        desc,
        [=](Rig &rig) {
            const Linear::Args placed = experts.place(rig);
            return Experts::Args{rig.input(x),       placed.weights,
                                 placed.gate,        placed.bias,
                                 placed.gate_bias,   rig.input(ids, true),
                                 rig.input(factors), rig.output("out", out_dtype, out_shape)};
        },
        desc.linear.aligned);
}

} // namespace trefoil::tools
