#pragma once

#include "trefoil/op.h"

namespace trefoil {

enum class WeightType {
    f32,
    f16,
    bf16,
    int4, ///< W = scale * (code - zero) + offset, with codes 0..15 and a default zero of 8.
    int8, ///< The same with codes 0..255 and a default zero of 128.
    q4_0, ///< GGUF blocks of 32 weights in 18 bytes; k is a multiple of 32.
};

/// A weight matrix [n, k] as a checkpoint stores it. The last four fields are for int4 and int8.
struct WeightFormat {
    WeightType type = WeightType::f16;
    int64_t n = 0;
    int64_t k = 0;
    int64_t group = 0;              ///< Weights of a row that share a scale; 0 means `k`.
    DType scale_dtype = DType::f16; ///< Of scale, zero and offset.
    bool zero = false;
    bool offset = false;

    bool operator==(const WeightFormat &) const = default;
};

/// The bytes that a matrix takes once packed, on any device.
[[nodiscard]] Result<std::size_t> packed_size(const WeightFormat &format);

/// The id of the order that this version of Trefoil packs weights in.
inline constexpr uint32_t weight_layout = 1;

/// A view of packed weights. Pack fills it; Linear and Gather read it.
struct PackedWeights {
    PackedWeights() = default;
    /// packed_size(format) bytes of `buffer`, from an offset that is a multiple of 16.
    PackedWeights(const Buffer &buffer, const WeightFormat &format, std::size_t offset = 0);

    Tensor bytes;
    WeightFormat format;
    uint32_t layout = weight_layout; ///< Keep it with saved bytes: ops refuse any other layout.
};

/// Rearranges weights, once, into the order that the kernels read. Each keeps its exact value.
struct PackDesc {
    WeightFormat format;

    struct Args {
        /// [N, K] floats of the format's type; u8 [N, K], one code a byte; or u8 [N, K / 32 * 18].
        Tensor w;
        Tensor scale; ///< [N, ceil(K / group)], as are the next two.
        Tensor zero;
        Tensor offset;
        PackedWeights packed;
    };
};

using Pack = Op<PackDesc>;

} // namespace trefoil
