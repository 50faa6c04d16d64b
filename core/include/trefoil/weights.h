#pragma once

#include <optional>
#include <vector>

#include "trefoil/op.h"

namespace trefoil {

/// docs/weights.md says how each stores its values.
enum class WeightType {
    f32,
    f16,
    bf16,
    fp8, ///< E4M3, times a scale.
    // W = scale * (code - zero) + offset, with unsigned codes.
    int2,
    int3,
    int4,
    int8,
    // GGUF blocks. k is a multiple of 256 for the _k types, and of 32 for the others.
    q4_0,
    q4_1,
    q5_0,
    q8_0,
    q4_k,
    q5_k,
    q6_k,
    iq4_nl,
    mxfp4,
};

[[nodiscard]] std::string_view name_of(WeightType type);

/// Where the zero of an integer type comes from.
enum class Zero {
    fixed,   ///< One for the whole matrix.
    integer, ///< A code for each group.
    real,    ///< A float for each group.
};

/// The values of a weight matrix [n, k]. `group` and `scale_dtype` are for fp8 and the integer types, and
/// the fields after them only for the integer types.
struct WeightFormat {
    WeightType type = WeightType::f16;
    int64_t n = 0;
    int64_t k = 0;
    int64_t group = 0;              ///< Weights of a row that share a scale; 0 means `k`.
    DType scale_dtype = DType::f16; ///< Of scales, real zeros and offsets.
    Zero zero = Zero::fixed;
    std::optional<int> fixed_zero; ///< Default: 2^(bits - 1).
    bool offset = false;
    bool permuted = false; ///< A group's columns are not neighbours, as with GPTQ's g_idx.

    bool raw =
        false; ///< For a GGUF type: its rows of blocks are read where they lie, unpacked and more slowly.

    bool operator==(const WeightFormat &) const = default;
};

/// The bytes that a matrix takes once packed, on any device.
[[nodiscard]] Result<std::size_t> packed_size(const WeightFormat &format);

/// The id of the order that this version of Trefoil packs weights in.
inline constexpr uint32_t weight_layout = 2;

/// A view of packed weights. Pack fills it; Linear and Gather read it.
struct PackedWeights {
    PackedWeights() = default;
    /// packed_size(format) bytes of `buffer`, from an offset that is a multiple of 16, or of 2 if `raw`.
    PackedWeights(const Buffer &buffer, const WeightFormat &format, std::size_t offset = 0);
    /// `count` matrices back to back, for Experts.
    [[nodiscard]] static PackedWeights stack(const Buffer &buffer, const WeightFormat &format, int64_t count,
                                             std::size_t offset = 0);
    /// One matrix of a stack, for Pack or Linear.
    [[nodiscard]] PackedWeights expert(int64_t index) const;

    Tensor bytes;
    WeightFormat format;
    uint32_t layout = weight_layout; ///< Keep it with saved bytes: ops refuse any other layout.
};

/// How a checkpoint lays a format's values out in tensors. docs/weights.md has their shapes.
enum class Container {
    plain, ///< Floats, GGUF blocks, or one code a byte.
    gptq,  ///< Version 1, whose zeros are stored less one.
    gptq_v2,
    awq, ///< The "gemm" version.
    compressed_tensors,
    matmul_nbits,
    mnn,
    gpt_oss, ///< mxfp4 with a tensor of scales.
};

[[nodiscard]] std::string_view name_of(Container container);

/// Rearranges weights, once, into the order that the kernels read. Each keeps its exact value.
struct PackDesc {
    WeightFormat format;
    Container container = Container::plain;
    int64_t scale_rows = 1;     ///< Rows of a plain matrix that share scales, as with fp8's blocks.
    std::vector<int32_t> g_idx; ///< Each column's group, for a permuted format.

    struct Args {
        Tensor w;
        Tensor scale;
        Tensor zero;
        Tensor offset;
        PackedWeights packed;
    };
};

using Pack = Op<PackDesc>;

/// The reverse of Pack: writes a container's tensors from packed weights. It leaves their padding as it is.
struct UnpackDesc {
    WeightFormat format;
    Container container = Container::plain;
    int64_t scale_rows = 1;

    using Args = PackDesc::Args;
};

using Unpack = Op<UnpackDesc>;

} // namespace trefoil
