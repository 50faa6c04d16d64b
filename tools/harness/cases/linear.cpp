#include "harness/cases/linear.h"

namespace trefoil::tools {

PackDesc read_linear(Builder &b, int64_t m, LinearDesc &desc) {
    const int64_t n = b.keys.size("n");
    const int64_t k = b.keys.size("k");
    PackDesc stored = read_format(b, n, k);
    b.made.compute = b.keys.dtype("compute", b.dtype);
    desc = {.weights = stored.format,
            .dtype = b.dtype,
            .out_dtype = b.keys.dtype("out", b.dtype),
            .compute = b.made.compute,
            .act = b.activation(Activation::none),
            .gated = b.keys.flag("gated"),
            .rows = Range::exactly(m),
            .aligned = b.made.placement.keeps_alignment() && k % 8 == 0};
    return stored;
}

Layers::Layers(Builder &b, const PackDesc &stored, LinearDesc &desc, std::optional<int> experts)
    : act_(desc.act), stacked_(experts.has_value()) {
    const auto read = [&](const std::string &prefix, std::vector<Weights> &matrices,
                          std::vector<Lazy> &values) {
        values.push_back(
            lazily([matrix = matrices.emplace_back(b, stored, prefix)] { return matrix.values(); }));
    };
    for (int index = 0; index < experts.value_or(1); index++) {
        const std::string prefix = experts ? fmt::format("{}.", index) : "";
        read(prefix, weights_, weight_values_);
        if (desc.gated) {
            read(prefix + "gate_", gates_, gate_values_);
        }
    }
    if (b.inputs.wants(b.keys, "bias")) {
        const Shape shape = experts ? Shape{*experts, stored.format.n} : Shape{stored.format.n};
        bias_ = b.inputs.floats("bias", b.dtype, shape, spread(3));
        gate_bias_ = desc.gated ? b.inputs.converted("gate_bias", bias_->dtype, shape, spread(1)) : nullptr;
    }
    desc.weights = weights_[0].desc.format;
    desc.bias = dtype_of(bias_);
}

void Layers::add(int64_t index, const std::vector<double> &x, double factor, ReferenceRow out) const {
    const int64_t n = std::ssize(out.values);
    for (int64_t j = 0; j < n; j++) {
        Sum sum = dot(value_or(bias_, index * n + j, 0), x, weight_values_[index]().data() + j * x.size());
        if (gates_.empty()) {
            sum.value = activate(act_, sum.value);
        } else {
            const Sum gate =
                dot(value_or(gate_bias_, index * n + j, 0), x, gate_values_[index]().data() + j * x.size());
            const double opened = activate(act_, gate.value);
            sum = {sum.value * opened,
                   sum.term_squares * opened * opened + gate.term_squares * sum.value * sum.value};
        }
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

double Layers::flops_each() const {
    const WeightFormat &format = weights_[0].desc.format;
    return (gates_.empty() ? 2 : 4) * static_cast<double>(format.n * format.k);
}

void linear_case(Builder &b) {
    const int64_t m = b.keys.size("m");
    LinearDesc desc;
    const PackDesc stored = read_linear(b, m, desc);
    const auto eps = static_cast<float>(b.keys.number("eps", 1e-6));
    if (b.inputs.wants(b.keys, "gamma")) {
        desc.norm_eps = eps;
    }
    b.check(desc);
    const int64_t n = stored.format.n;
    const int64_t k = stored.format.k;
    const DType out_dtype = *desc.out_dtype;

    const Input x = b.inputs.exact("x", "dtype", b.dtype, {m, k}, spread(1));
    const Layers layer(b, stored, desc);
    const Input gamma =
        desc.norm_eps ? b.inputs.converted("gamma", DType::f32, {k}, uniform(0.5, 1.5)) : nullptr;
    const Input residual = b.inputs.wants(b.keys, "residual")
                               ? b.inputs.floats("residual", out_dtype, {m, n}, spread(1))
                               : nullptr;
    const Input overwritten = b.in_place(residual, out_dtype);
    desc.residual = dtype_of(residual);

    b.set_tolerance({b.dtype, out_dtype, desc.compute, layer.float_type(), desc.bias, desc.residual},
                    desc.gated || gamma || residual);
    b.reads({x, gamma, residual});
    b.made.bytes += layer.bytes_each();
    b.made.flops = layer.flops_each() * static_cast<double>(m);

    b.output({"out", out_dtype, {m, n}, [=](int64_t row, ReferenceRow out) {
                  for (int64_t j = 0; j < n; j++) {
                      out.values[j] = value_or(residual, row * n + j, 0);
                      out.term_squares[j] = out.values[j] * out.values[j];
                  }
                  layer.add(0,
                            gamma ? normalised(values_of(*x, row * k, k), *gamma, eps)
                                  : values_of(*x, row * k, k),
                            1, out);
              }});

    b.runs(
        desc,
        [=](Rig &rig) {
            Linear::Args args = layer.place(rig);
            args.x = rig.input(x);
            args.gamma = rig.input(gamma);
            args.out = rig.output("out", out_dtype, {m, n}, overwritten);
            args.residual = overwritten ? args.out : rig.input(residual);
            return args;
        },
        desc.aligned);
}

} // namespace trefoil::tools
