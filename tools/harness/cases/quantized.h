// A row as an 8- or 4-bit cache stores it.
#pragma once

#include <span>

#include "harness/cases/gguf.h"
#include "trefoil/kv_format.h"

namespace trefoil::tools {

KvFormat read_kv_format(Keys &keys, const std::string &key);

/// Null for a format without blocks.
const GgufType *blocks_of(KvFormat format);

/// The `width` values of a stored row. Only int8 and fp8 use `scale`.
std::vector<double> dequantized(KvFormat format, const std::byte *bytes, int64_t width, double scale);

struct QuantizedRow {
    /// In f32, and for blocks step by step as ggml's reference does it.
    QuantizedRow(KvFormat format, std::span<const double> values);

    /// The values that share a scale, in a row of `width`.
    static std::size_t group(KvFormat format, std::size_t width);

    std::vector<uint8_t> bytes;
    std::optional<float> scale; ///< For int8 and fp8.
};

/// How far a rotated key may be off before it is quantized: the tolerance of f32.
inline constexpr double rotation_doubt = 1e-5;

/// A row's bytes, with NaN for those that would change if each value were off by `doubt` times the largest.
void expect_bytes(KvFormat format, const std::vector<double> &values, double doubt, std::span<double> bytes);

} // namespace trefoil::tools
