#include "harness/cases/builder.h"

#include <algorithm>
#include <future>
#include <numbers>

namespace trefoil::tools {

Builder::Builder(Keys words, Inputs &source)
    : keys(std::move(words)), inputs(source), dtype(keys.dtype("dtype", DType::f16)) {
    inputs.seed = keys.size("seed", 0);
    made.placement = {keys.size("offset", 0), keys.size("pad", 0)};
}

Activation Builder::activation(Activation fallback, const std::string &key) {
    return static_cast<Activation>(
        keys.choice(key, {"none", "relu", "relu6", "gelu", "gelu_tanh", "silu"}, static_cast<int>(fallback)));
}

Input Builder::in_place(const Input &input, DType out_dtype) {
    if (!keys.flag("inplace")) {
        return nullptr;
    }
    if (!input || input->dtype != out_dtype) {
        throw BadInput("inplace needs an input of the output's type and shape to write over");
    }
    return input;
}

void Builder::set_tolerance(std::initializer_list<std::optional<DType>> dtypes, bool fused) {
    constexpr std::array tolerances{1e-5, 1e-3, 8e-3};
    for (const std::optional<DType> &type : dtypes) {
        if (type) {
            made.tolerance =
                std::max(made.tolerance, tolerances.at(static_cast<std::size_t>(*type)) * (fused ? 2 : 1));
        }
    }
}

void Builder::reads(std::initializer_list<Input> arrays) {
    for (const Input &array : arrays) {
        made.bytes += array ? static_cast<double>(array->bytes.size()) : 0;
    }
}

void Builder::output(Output output) {
    require_memory(DType::i64, output.shape); // The reference holds it in 8-byte values.
    made.bytes += static_cast<double>(count_of(output.shape) * size_of(output.dtype));
    made.outputs.push_back(std::move(output));
}

double activate(Activation activation, double x) {
    switch (activation) {
    case Activation::relu:
        return std::max(x, 0.0);
    case Activation::relu6:
        return std::clamp(x, 0.0, 6.0);
    case Activation::gelu:
        return 0.5 * x * std::erfc(-x / std::numbers::sqrt2);
    case Activation::gelu_tanh:
        // 1 + tanh(y) is 2 / (1 + exp(-2y)), which does not cancel.
        return x / (1 + std::exp(-2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Activation::silu:
        return x / (1 + std::exp(-x));
    default:
        return x;
    }
}

std::function<const std::vector<double> &()> lazily(std::function<std::vector<double>()> make) {
    return [future =
                std::async(std::launch::deferred, std::move(make)).share()]() -> const std::vector<double> & {
        return future.get();
    };
}

std::vector<double> values_of(const Array &array, int64_t first, int64_t count) {
    std::vector<double> values(count);
    for (int64_t i = 0; i < count; i++) {
        values[i] = array[first + i];
    }
    return values;
}

Sum dot(double start, std::span<const double> a, const double *b) {
    Sum sum{start, start * start};
    for (std::size_t i = 0; i < a.size(); i++) {
        const double term = a[i] * b[i];
        sum.value += term;
        sum.term_squares += term * term;
    }
    return sum;
}

Input read_norm(Builder &b, int64_t width, std::optional<float> &eps, const std::string &prefix) {
    const auto given = static_cast<float>(b.keys.number(prefix + "eps", 1e-6));
    if (!b.inputs.wants(b.keys, prefix + "gamma")) {
        return nullptr;
    }
    eps = given;
    return b.inputs.converted(prefix + "gamma", DType::f32, {width}, uniform(0.5, 1.5));
}

double norm_factor(std::span<const double> x, double eps) {
    return 1 / std::sqrt(dot(0, x, x.data()).value / static_cast<double>(x.size()) + eps);
}

std::vector<double> normalised(std::vector<double> x, const Array &gamma, double eps) {
    const double factor = norm_factor(x, eps);
    for (int64_t i = 0; i < std::ssize(x); i++) {
        x[i] *= factor * gamma[i];
    }
    return x;
}

} // namespace trefoil::tools
