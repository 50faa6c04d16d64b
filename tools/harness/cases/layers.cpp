#include "harness/cases/layers.h"

#include <format>
#include <numeric>
#include <ranges>

namespace trefoil::tools {
namespace {

/// x as int8 activations hold it: runs of 32, in the order of the weights' groups, share a scale.
std::vector<double> rounded_to_int8(std::vector<double> x, const std::vector<int32_t> &g_idx) {
    std::vector<std::size_t> order(x.size());
    std::ranges::iota(order, 0);
    if (!g_idx.empty()) {
        std::ranges::sort(order, {}, [&](std::size_t column) { return std::pair(g_idx[column], column); });
    }
    for (std::size_t first = 0; first < x.size(); first += 32) {
        const auto run = std::span(order).subspan(first, std::min<std::size_t>(32, x.size() - first));
        float largest = 0;
        for (const std::size_t column : run) {
            largest = std::max(largest, std::abs(static_cast<float>(x[column])));
        }
        for (const std::size_t column : run) {
            // Ties are settled in f32, as docs/ops.md says.
            const float value = std::abs(static_cast<float>(x[column]));
            const auto below = static_cast<float>(largest > 0 ? std::floor(127.0 * value / largest) : 0);
            const bool up = (below + 0.5F) / 128 * largest <= value * (127.0F / 128);
            x[column] = std::copysign((below + (up ? 1.0 : 0.0)) * largest / 127, x[column]);
        }
    }
    return x;
}

} // namespace

PackDesc read_linear(Builder &b, int64_t m, LinearDesc &desc, const std::string &prefix) {
    const int64_t n = b.keys.size(prefix + "n");
    const int64_t k = b.keys.size("k");
    PackDesc stored = read_format(b, n, k, prefix);
    b.made.compute = b.keys.dtype("compute", b.dtype);
    desc = {.weights = stored.format,
            .dtype = b.dtype,
            .out_dtype = b.keys.dtype(prefix + "out", b.dtype),
            .compute = b.made.compute,
            .int8_activations = b.keys.flag("int8"),
            .act = b.activation(Activation::none, prefix + "act"),
            .rows = Range::exactly(m),
            .aligned = b.made.placement.keeps_alignment() && k % 8 == 0};
    return stored;
}

Layers::Layers(Builder &b, const PackDesc &stored, LinearDesc &desc, const std::string &prefix,
               std::optional<int> experts)
    : stacked_(experts.has_value()) {
    const PackDesc stored_gate = desc.gated && b.keys.has("gate_w")
                                     ? read_format(b, stored.format.n, stored.format.k, "gate_")
                                     : stored;
    const auto read = [&](const PackDesc &how, const std::string &name, std::vector<Weights> &matrices,
                          std::vector<Lazy> &values) {
        values.push_back(lazily([matrix = matrices.emplace_back(b, how, name)] { return matrix.values(); }));
    };
    for (int index = 0; index < experts.value_or(1); index++) {
        const std::string name = experts ? std::format("{}.", index) : prefix;
        read(stored, name, weights_, weight_values_);
        if (desc.gated) {
            read(stored_gate, name + "gate_", gates_, gate_values_);
            desc.gate_format = gates_[0].desc.format;
        }
    }
    if (b.inputs.wants(b.keys, prefix + "bias")) {
        const Shape shape = experts ? Shape{*experts, stored.format.n} : Shape{stored.format.n};
        bias_ = b.inputs.floats(prefix + "bias", b.dtype, shape, spread(3));
        gate_bias_ = desc.gated ? b.inputs.converted("gate_bias", bias_->dtype, shape, spread(1)) : nullptr;
    }
    desc.weights = weights_[0].desc.format;
    desc.bias = dtype_of(bias_);
    desc_ = desc;
}

LayerInput Layers::input(std::vector<double> x, const Input &gamma) const {
    const double factor = gamma ? norm_factor(x, desc_.norm_eps.value_or(0)) : 1;
    for (int64_t i = 0; i < std::ssize(x); i++) {
        x[i] *= value_or(gamma, i, 1);
    }
    const auto input_for = [&](const Weights &matrix) {
        std::vector<double> row = desc_.int8_activations ? rounded_to_int8(x, matrix.desc.g_idx) : x;
        std::ranges::for_each(row, [=](double &value) { value *= factor; });
        return row;
    };
    return {input_for(weights_[0]), gates_.empty() ? std::vector<double>() : input_for(gates_[0])};
}

Sum Layers::output(int64_t layer, const LayerInput &x, int64_t column) const {
    const int64_t at = layer * desc_.weights.n + column;
    const int64_t start = column * desc_.weights.k;
    const Sum sum = dot(value_or(bias_, at, 0), x.for_weights, weight_values_[layer]().data() + start);
    if (gates_.empty()) {
        return {activate(desc_.act, sum.value), sum.term_squares};
    }
    const Sum gate = dot(value_or(gate_bias_, at, 0), x.for_gate, gate_values_[layer]().data() + start);
    const double opened = activate(desc_.act, gate.value);
    return {sum.value * opened,
            sum.term_squares * opened * opened + gate.term_squares * sum.value * sum.value};
}

void Layers::add(int64_t layer, const LayerInput &x, double factor, ReferenceRow out) const {
    for (int64_t j = 0; j < std::ssize(out.values); j++) {
        const Sum sum = output(layer, x, j);
        out.values[j] += factor * sum.value;
        out.term_squares[j] += factor * factor * sum.term_squares;
    }
}

Linear::Args Layers::place(Rig &rig) const {
    const auto pack = [&](const std::vector<Weights> &matrices) {
        if (matrices.empty()) {
            return PackedWeights();
        }
        const PackedWeights stack = rig.packed(matrices[0].desc.format, std::ssize(matrices));
        for (int64_t index = 0; index < std::ssize(matrices); index++) {
            matrices[index].pack(rig, stack.expert(index));
        }
        return stacked_ ? stack : stack.expert(0);
    };
    return {.weights = pack(weights_),
            .gate = pack(gates_),
            .bias = rig.input(bias_, true),
            .gate_bias = rig.input(gate_bias_, true)};
}

void Layers::set_tolerance(Builder &b, bool fused) const {
    b.set_tolerance({desc_.dtype, desc_.out_dtype, desc_.compute, desc_.bias, desc_.residual,
                     weights_[0].float_type(), gates_.empty() ? std::nullopt : gates_[0].float_type()},
                    fused || desc_.gated || desc_.norm_eps || desc_.residual);
}

std::optional<PlainProduct> Layers::plain(const Input &x) const {
    if (desc_.bias || desc_.norm_eps || desc_.residual || desc_.layout ||
        weights_[0].desc.container != Container::plain ||
        desc_.act != (desc_.gated ? Activation::silu : Activation::none) ||
        desc_.gate_format.value_or(desc_.weights) != desc_.weights) {
        return std::nullopt;
    }
    const auto tensors = [](const std::vector<Weights> &matrices) {
        return std::vector<Input>(std::from_range, matrices | std::views::transform(&Weights::w));
    };
    return PlainProduct{x->shape[0],        desc_.weights.n,   desc_.weights.k, x,
                        desc_.weights.type, tensors(weights_), tensors(gates_), weight_values_[0]};
}

double Layers::flops_each() const {
    return (gates_.empty() ? 2 : 4) * static_cast<double>(desc_.weights.n * desc_.weights.k);
}

} // namespace trefoil::tools
