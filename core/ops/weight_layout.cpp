#include "ops/weight_layout.h"

namespace trefoil {
namespace detail {
namespace {

/// A tile of f32 weights with a scale for each stays under the 2 GiB that an index reaches.
constexpr int64_t max_k = 1 << 22;

} // namespace

WeightLayout::WeightLayout(const WeightFormat &format) : format(format) {
    struct Storage {
        int bits;
        DType dtype;
    };
    const std::array<Storage, 6> storages{{{32, DType::f32},
                                           {16, DType::f16},
                                           {16, DType::bf16},
                                           {4, format.scale_dtype},
                                           {8, format.scale_dtype},
                                           {4, DType::f16}}};
    const Storage storage = storages[enum_value("the weight type", format.type, WeightType::q4_0)];
    require_between("n", format.n, 0, max_width);
    require_between("k", format.k, 0, max_k);
    require_between("group", format.group, 0, max_extent);
    require_float("scale_dtype", format.scale_dtype);

    const bool blocks = format.type == WeightType::q4_0;
    if (blocks || storage.bits >= 16) {
        require(format.group == 0 && !format.zero && !format.offset && format.scale_dtype == DType::f16,
                "group, scale_dtype, zero and offset are only for int4 and int8 weights");
    }
    require(!blocks || format.k % 32 == 0, "k is ", format.k, ", but q4_0 needs a multiple of 32");

    bits = storage.bits;
    dtype = storage.dtype;
    group = blocks ? 32 : format.group;
    if (group == 0 || group >= format.k) {
        group = 64 * std::max<int64_t>(chunks(), 1);
    }
    planes = quantized() ? 1 + static_cast<int>(format.zero) + static_cast<int>(format.offset) : 0;
}

int64_t WeightLayout::tile_bytes() const {
    return chunks() * 128 * bits +
           ceil_div(64 * chunks(), group) * planes * 16 * static_cast<int64_t>(size_of(dtype));
}

int WeightLayout::chunk_words() const {
    int metas = group % 16 == 0 ? 4 : 16;
    if (group == 32 || group % 64 == 0) {
        metas = group == 32 ? 2 : 1;
    }
    return bits + metas * planes * static_cast<int>(size_of(dtype)) / 2;
}

void WeightLayout::describe(Constants &constants) const {
    constants.set("W_K", format.k)
        .set("W_BITS", bits)
        .set("W_QUANTIZED", quantized())
        .set("W_TYPE", dtype)
        .set("W_META_TYPE", dtype)
        .set("W_GROUP", group)
        .set("W_HAS_ZERO", format.zero)
        .set("W_HAS_OFFSET", format.offset)
        .set("W_TILE_BYTES", tile_bytes());
}

void check_weights(const char *name, const PackedWeights &weights, const WeightLayout *layout,
                   Operands &operands, bool is_output) {
    if (layout == nullptr) {
        operands.input(name, weights.bytes, std::nullopt, {});
        return;
    }
    if (weights.bytes) {
        require(weights.layout == weight_layout, name, " are in layout ", weights.layout,
                ", but this version reads layout ", weight_layout, "; pack them again");
        require(weights.format == layout->format, name, " are ", weights.format.n, " x ", weights.format.k,
                " in a format that is not the descriptor's (", layout->format.n, " x ", layout->format.k,
                ")");
        require(weights.bytes.offset % 16 == 0, name, " start at byte ", weights.bytes.offset,
                ", which is not a multiple of 16");
        require(weights.bytes.dense(), name, " must be dense");
    }
    const Dims shape{layout->tiles(), layout->tile_bytes()};
    if (is_output) {
        operands.output(name, weights.bytes, DType::u8, shape);
    } else {
        operands.input(name, weights.bytes, DType::u8, shape);
    }
}

} // namespace detail

Result<std::size_t> packed_size(const WeightFormat &format) {
    return detail::guarded("packed_size",
                           [&] { return static_cast<std::size_t>(detail::WeightLayout(format).bytes()); });
}

PackedWeights::PackedWeights(const Buffer &buffer, const WeightFormat &format, std::size_t offset)
    : format(format) {
    // No op can be created for a bad format, so every op refuses such a view.
    const auto shape = detail::guarded("weights", [&] {
        const detail::WeightLayout layout(format);
        return Dims{layout.tiles(), layout.tile_bytes()};
    });
    bytes = Tensor(buffer, DType::u8, shape.value_or(Dims{}), offset);
}

} // namespace trefoil
