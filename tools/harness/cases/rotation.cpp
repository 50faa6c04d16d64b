#include "harness/cases/rotation.h"

namespace trefoil::tools {

Rotation::Rotation(Builder &b, int dim)
    : dim(dim),
      desc{.rotary = b.keys.positive("rotary", dim),
           .pairing = static_cast<Pairing>(b.keys.choice("pairing", {"half", "split", "adjacent"}, 0)),
           .theta = b.keys.number("theta", 10000),
           .magnitude = static_cast<float>(b.keys.number("magnitude", 1))} {}

void Rotation::read_tensors(Builder &b, int64_t tokens) {
    if (b.keys.flag("tables", b.inputs.has("cos") || b.inputs.has("sin"))) {
        if (b.inputs.has("positions")) {
            throw BadInput("the inputs have both positions and cos or sin; give one or the other");
        }
        cos = b.inputs.floats("cos", b.dtype, {tokens, paired()}, uniform(-1, 1));
        sin = b.inputs.converted("sin", cos->dtype, cos->shape, uniform(-1, 1));
        desc.tables = cos->dtype;
    } else if (b.keys.has("axes")) {
        const int axes = b.keys.positive("axes", 1);
        const Input chosen =
            b.inputs.converted("pair_axes", DType::i32, {desc.rotary / 2}, whole_numbers(0, axes - 1));
        for (const double axis : values_of(*chosen, 0, chosen->size())) {
            if (axis < 0 || axis >= axes) {
                throw BadInput("tensor pair_axes has {}, but there are {} axes", axis, axes);
            }
            desc.axes.push_back(static_cast<int>(axis));
        }
        positions = b.inputs.converted("positions", DType::i32, {axes, tokens}, whole_numbers(0, 1 << 20));
    } else {
        positions = b.inputs.converted("positions", DType::i32, {tokens}, whole_numbers(0, 1 << 20));
    }
    desc.factors = b.inputs.wants(b.keys, "factors");
    if (desc.factors) {
        factors = b.inputs.converted("factors", DType::f32, {desc.rotary / 2}, [](Random &random, int64_t) {
            return std::exp2(draw_between(random, -4, 6));
        });
    }
    q_gamma = read_norm(b, dim, desc.q_eps, "q_");
    k_gamma = read_norm(b, dim, desc.k_eps, "k_");
    b.reads({positions, cos, sin});
}

void Rotation::apply(std::vector<double> head, bool of_keys, int64_t token, ReferenceRow out) const {
    if (const Input &gamma = of_keys ? k_gamma : q_gamma) {
        head = normalised(head, *gamma, of_keys ? *desc.k_eps : *desc.q_eps);
    }
    std::ranges::copy(head, out.values.begin());
    for (int i = 0; i < desc.rotary / 2; i++) {
        const int first = desc.pairing == Pairing::adjacent ? 2 * i : i;
        const int second = desc.pairing == Pairing::adjacent ? first + 1 : i + paired() / 2;
        const int64_t at = desc.axes.empty() ? token : desc.axes[i] * positions->shape[1] + token;
        const double angle =
            value_or(positions, at, 0) * std::pow(desc.theta, -2.0 * i / paired()) / value_or(factors, i, 1);
        for (const auto &[own, other, sign] : {std::tuple{first, second, -1}, {second, first, 1}}) {
            const double along =
                desc.magnitude * head[own] * value_or(cos, token * paired() + own, std::cos(angle));
            const double across =
                desc.magnitude * head[other] * value_or(sin, token * paired() + own, std::sin(angle));
            out.values[own] = along + sign * across;
            out.term_squares[own] = along * along + across * across;
        }
    }
}

RotationDesc::Args Rotation::place(Rig &rig) const {
    return {rig.input(positions), rig.input(cos),     rig.input(sin),
            rig.input(factors),   rig.input(q_gamma), rig.input(k_gamma)};
}

} // namespace trefoil::tools
