#include "trefoil/projections.h"

#include <format>

#include "harness/cases/layers.h"

namespace trefoil::tools {

void projections_case(Builder &b) {
    const int64_t m = b.keys.size("m");
    const int64_t k = b.keys.size("k");
    ProjectionsDesc desc;
    b.check(LinearDesc{.weights = {.k = k}, .rows = Range::exactly(m)});
    const Input gamma = read_norm(b, k, desc.norm_eps);
    const Input x = b.inputs.exact("x", "dtype", b.dtype, {m, k}, spread(1));
    b.reads({x, gamma});

    std::vector<Layers> layers;
    const auto prefix = [&] { return std::format("{}.", layers.size()); };
    while (layers.empty() || (layers.size() < ProjectionsDesc::max_outputs && b.keys.has(prefix() + "n"))) {
        const std::string name = prefix();
        LinearDesc linear;
        const PackDesc stored = read_linear(b, m, linear, name);
        linear.norm_eps = desc.norm_eps;
        b.check(linear);
        const Layers &layer = layers.emplace_back(b, stored, linear, name);
        desc.outputs.push_back({linear.weights, linear.out_dtype, linear.bias, linear.act});
        desc = {desc.outputs,  b.dtype,     linear.compute, linear.int8_activations,
                desc.norm_eps, linear.rows, linear.aligned};

        layer.set_tolerance(b, false);
        b.made.bytes += layer.bytes_each();
        b.made.flops += layer.flops_each() * static_cast<double>(m);
        b.output({name + "out", *linear.out_dtype, {m, linear.weights.n}, [=](int64_t row, ReferenceRow out) {
                      layer.add(0, layer.input(values_of(*x, row * k, k), gamma), 1, out);
                  }});
    }

    b.runs(
        desc,
        [=, outputs = b.made.outputs](Rig &rig) {
            Projections::Args args{.x = rig.input(x), .gamma = rig.input(gamma)};
            for (std::size_t i = 0; i < layers.size(); i++) {
                const Linear::Args placed = layers[i].place(rig);
                args.outputs.at(i) = {placed.weights, placed.bias,
                                      rig.output(outputs[i].name, outputs[i].dtype, outputs[i].shape)};
            }
            return args;
        },
        desc.aligned);
}

} // namespace trefoil::tools
