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

} // namespace trefoil::tools
