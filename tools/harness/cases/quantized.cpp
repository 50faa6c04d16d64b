#include "harness/cases/quantized.h"

#include <algorithm>
#include <cmath>

namespace trefoil::tools {
namespace {

/// The nearest finite code, and of two the even one.
int e4m3_code(float value) {
    int code = 0;
    for (; code < 126; code++) {
        const double middle = (e4m3_value(code) + e4m3_value(code + 1)) / 2;
        if (std::abs(value) < middle || (std::abs(value) == middle && code % 2 == 0)) {
            break;
        }
    }
    return value < 0 && code > 0 ? code + 128 : code;
}

int code_of(KvFormat format, float scaled) {
    return format == KvFormat::fp8    ? e4m3_code(scaled)
           : format == KvFormat::q4_0 ? std::min(15, static_cast<int>(scaled + 8.5F))
                                      : static_cast<int>(std::round(scaled));
}

float scale_of(KvFormat format, std::span<const double> values) {
    float extreme = 0;
    for (const double value : values) {
        if (!std::isfinite(static_cast<float>(value))) {
            return NAN;
        }
        extreme = std::abs(value) > std::abs(extreme) ? static_cast<float>(value) : extreme;
    }
    extreme = std::abs(extreme) < 0x1p-100F ? std::copysign(0.0F, extreme) : extreme;
    return format == KvFormat::q4_0 ? extreme / -8
                                    : std::abs(extreme) / (format == KvFormat::fp8 ? 448.0F : 127.0F);
}

/// The values with their magnitudes moved by `by` times the largest, and those that set a scale the other
/// way.
std::vector<double> nudged(KvFormat format, std::vector<double> values, double by) {
    const auto magnitude = [](double value) { return std::abs(value); };
    const double step = values.empty() ? 0 : by * magnitude(std::ranges::max(values, {}, magnitude));
    const std::size_t count = QuantizedRow::group(format, values.size());
    for (std::size_t first = 0; first < values.size(); first += count) {
        const auto group = std::span(values).subspan(first, count);
        const double *largest = &*std::ranges::max_element(group, {}, magnitude);
        for (double &value : group) {
            value += std::copysign(1.0, value) * (&value == largest ? -step : step);
        }
    }
    return values;
}

} // namespace

KvFormat read_kv_format(Keys &keys, const std::string &key) {
    return static_cast<KvFormat>(keys.choice(key, {"floats", "int8", "fp8", "q8_0", "q4_0"}, 0));
}

const GgufType *blocks_of(KvFormat format) {
    return GgufType::of(format == KvFormat::q8_0   ? WeightType::q8_0
                        : format == KvFormat::q4_0 ? WeightType::q4_0
                                                   : WeightType::f16);
}

std::vector<double> dequantized(KvFormat format, const std::byte *bytes, int64_t width, double scale) {
    const GgufType *blocks = blocks_of(format);
    std::vector<double> values(width);
    for (int64_t i = 0; i < width; i++) {
        if (blocks != nullptr) {
            values[i] = blocks->decode(bytes + i / blocks->weights * blocks->bytes,
                                       static_cast<int>(i % blocks->weights));
        } else {
            const int code = static_cast<int>(bytes[i]);
            values[i] = scale * (format == KvFormat::fp8 ? e4m3_value(code) : (code ^ 128) - 128);
        }
    }
    return values;
}

std::size_t QuantizedRow::group(KvFormat format, std::size_t width) {
    return blocks_of(format) != nullptr ? 32 : width;
}

QuantizedRow::QuantizedRow(KvFormat format, std::span<const double> values) {
    const std::size_t count = group(format, values.size());
    scale = blocks_of(format) != nullptr ? std::nullopt : std::optional(0.0F);
    for (std::size_t first = 0; first < values.size(); first += count) {
        const float step = scale_of(format, values.subspan(first, count));
        if (scale) {
            scale = step;
        } else {
            bytes.resize(bytes.size() + 2);
            write_element(reinterpret_cast<std::byte *>(&bytes[bytes.size() - 2]), DType::f16, 0, step);
        }
        const auto code = [&](std::size_t i) {
            // Volatile, so that no compiler fuses the product with a sum.
            const volatile float scaled =
                std::isnormal(step) ? static_cast<float>(values[first + i]) * (1 / step) : 0;
            return code_of(format, scaled);
        };
        for (std::size_t i = 0; i < (format == KvFormat::q4_0 ? 16 : count); i++) {
            bytes.push_back(format == KvFormat::q4_0 ? code(i) | code(i + 16) << 4 : code(i));
        }
    }
}

void expect_bytes(KvFormat format, const std::vector<double> &values, double doubt, std::span<double> bytes) {
    std::ranges::copy(QuantizedRow(format, values).bytes, bytes.begin());
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
        std::ranges::fill(bytes, NAN); // Beside a scale of NaN, codes mean nothing.
    } else if (doubt > 0) {
        for (const double by : {-doubt, doubt}) {
            const QuantizedRow other(format, nudged(format, values, by));
            for (std::size_t i = 0; i < bytes.size(); i++) {
                bytes[i] = bytes[i] == other.bytes[i] ? bytes[i] : NAN;
            }
        }
    }
}

} // namespace trefoil::tools
