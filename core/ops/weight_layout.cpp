#include "ops/weight_layout.h"

#include <numeric>

namespace trefoil {
namespace detail {
namespace {

/// A tile with 32-bit metadata for each weight stays under the 2 GiB that an index reaches.
constexpr int64_t max_k = 1 << 22;

struct Recipe {
    std::string_view name;
    Code code;
    int bits;
    int zero;
    int block_weights;
    int block_bytes;
    std::vector<Plane> planes; ///< Of a GGUF type. For others they follow from the format.
};

/// By WeightType. K-quants keep both levels of their scales: expanded, Q4_K would grow by a third.
const std::vector<Recipe> &recipes() {
    constexpr Plane scale{Role::scale, Field::f16, 16, 32};
    constexpr Plane superscale{Role::scale, Field::f16, 16, 256};
    static const std::vector<Plane> k_planes{superscale,
                                             {Role::offset, Field::f16, 16, 256},
                                             {Role::subscale, Field::unsigned_integer, 8, 32},
                                             {Role::suboffset, Field::unsigned_integer, 8, 32}};
    static const std::vector<Recipe> all{
        {"f32", Code::floating, 32},
        {"f16", Code::floating, 16},
        {"bf16", Code::floating, 16},
        {"fp8", Code::e4m3, 8},
        {"int2", Code::integer, 2, 2},
        {"int3", Code::integer, 3, 4},
        {"int4", Code::integer, 4, 8},
        {"int8", Code::integer, 8, 128},
        {"q4_0", Code::integer, 4, 8, 32, 18, {scale}},
        {"q4_1", Code::integer, 4, 0, 32, 20, {scale, {Role::offset, Field::f16, 16, 32}}},
        {"q5_0", Code::integer, 5, 16, 32, 22, {scale}},
        {"q8_0", Code::integer, 8, 128, 32, 34, {scale}},
        {"q4_k", Code::integer, 4, 0, 256, 144, k_planes},
        {"q5_k", Code::integer, 5, 0, 256, 176, k_planes},
        {"q6_k",
         Code::integer,
         6,
         32,
         256,
         210,
         {superscale, {Role::subscale, Field::signed_integer, 8, 16}}},
        {"iq4_nl", Code::iq4_table, 4, 0, 32, 18, {scale}},
        {"mxfp4", Code::e2m1, 4, 0, 32, 17, {{Role::scale, Field::exponent, 8, 32}}},
    };
    return all;
}

/// A macro of one plane's index. It has no branches, which spirv-opt is very slow to fold.
template <class Value> std::string by_plane(std::size_t count, Value value) {
    std::string sum = "(0";
    for (std::size_t index = 0; index < count; index++) {
        sum += text(" + to_int((p) == ", index, ") * ", value(index));
    }
    return sum + ")";
}

void check_format(const char *name, const PackedWeights &weights, const WeightLayout *layout) {
    if (weights.bytes && layout != nullptr) {
        const WeightFormat &given = weights.format;
        require(given.raw || weights.layout == weight_layout, name, " are in layout ", weights.layout,
                ", but this version reads layout ", weight_layout, "; pack them again");
        require(given == layout->format, name, " are ", name_of(given.type), " ", given.n, " x ", given.k,
                " in a format that is not the descriptor's (", name_of(layout->format.type), " ",
                layout->format.n, " x ", layout->format.k, ")");
        // A stack of blocks with an odd size has matrices at any byte.
        const int alignment = !given.raw ? 16 : 2 - layout->block_bytes % 2;
        require(weights.bytes.offset % alignment == 0, name, " start at byte ", weights.bytes.offset,
                ", which is not a multiple of ", alignment);
        require(weights.bytes.dense(), name, " must be dense");
    }
}

} // namespace

WeightLayout::WeightLayout(const WeightFormat &format) : format(format) {
    const Recipe &recipe = recipes()[enum_value("the weight type", format.type, WeightType::mxfp4)];
    require_between("n", format.n, 0, max_width);
    require_between("k", format.k, 0, max_k);
    code = recipe.code;
    bits = recipe.bits;
    zero = recipe.zero;
    block_weights = recipe.block_weights;
    block_bytes = recipe.block_bytes;
    planes = recipe.planes;

    const bool grouped = code != Code::floating && block_weights == 0;
    require(grouped || (format.group == 0 && format.scale_dtype == DType::f16),
            "group and scale_dtype are not for ", recipe.name, " weights");
    require((grouped && code == Code::integer) ||
                (format.zero == Zero::fixed && !format.fixed_zero && !format.offset && !format.permuted),
            "zero, fixed_zero, offset and permuted are not for ", recipe.name, " weights");
    require(block_weights == 0 || format.k % block_weights == 0, "k is ", format.k, ", but ", recipe.name,
            " needs a multiple of ", block_weights);
    require(block_weights != 0 || !format.raw, "raw is for GGUF types, not for ", recipe.name, " weights");
    if (grouped) {
        describe_groups();
    }
    for (Plane &plane : planes) {
        plane.groups_in_word = format.raw ? 1 : plane.groups_in_word;
    }
}

Dims WeightLayout::shape() const {
    return format.raw ? Dims{format.n, row_bytes()} : Dims{tiles() + (format.permuted ? 1 : 0), tile_bytes()};
}

void WeightLayout::describe_groups() {
    require_between("group", format.group, 0, max_extent);
    require_float("scale_dtype", format.scale_dtype);
    enum_value("zero", format.zero, Zero::real);
    require(!format.fixed_zero || format.zero == Zero::fixed, "fixed_zero needs Zero::fixed");
    zero = format.zero == Zero::fixed ? format.fixed_zero.value_or(zero) : 0;
    require_between("fixed_zero", zero, -1024, 1024);

    // With one group to a row, it covers the padding too.
    const int64_t group =
        format.group == 0 || format.group >= format.k ? 64 * std::max<int64_t>(chunks(), 1) : format.group;
    const auto floats = [&](Role role) {
        return Plane{role, static_cast<Field>(format.scale_dtype),
                     8 * static_cast<int>(size_of(format.scale_dtype)), group};
    };
    planes = {floats(Role::scale)};
    if (format.zero == Zero::integer) {
        planes.push_back({Role::zero, Field::unsigned_integer, bits == 3 ? 4 : bits, group});
    } else if (format.zero == Zero::real) {
        planes.push_back(floats(Role::zero));
    }
    if (format.offset) {
        planes.push_back(floats(Role::offset));
    }
}

int64_t WeightLayout::plane_start(std::size_t index) const {
    int64_t words = chunks() * 32 * bits;
    for (const Plane &plane : std::span(planes).first(index)) {
        words += ceil_div(64 * chunks(), plane.span()) * 8 * plane.words();
    }
    return words;
}

int64_t WeightLayout::common_group() const {
    int64_t group = 64;
    for (const Plane &plane : planes) {
        group = std::gcd(group, plane.group);
    }
    return group;
}

int WeightLayout::chunk_words(bool scales_sums) const {
    const int columns = scales_sums ? 32 : 64;
    int words = bits;
    for (const Plane &plane : planes) {
        words +=
            plane.words() * (regular() ? columns / static_cast<int>(std::gcd(plane.span(), columns)) : 16);
    }
    return words;
}

void WeightLayout::describe(Constants &constants) const {
    constants.set("W_K", format.k)
        .set("W_BITS", bits)
        .set("W_CODE", static_cast<int>(code))
        .set("W_FIXED_ZERO", zero)
        .set("W_TYPE", code == Code::floating ? static_cast<DType>(format.type) : DType::u8)
        .set("W_TILE_BYTES", tile_bytes())
        .set("W_PERMUTED", format.permuted)
        .set("W_RAW", format.raw)
        .set(text("TYPE_", name_of(format.type)), true)
        .set("BLOCK_WEIGHTS", block_weights)
        .set("BLOCK_BYTES", block_bytes)
        .set("W_PLANES", std::ssize(planes))
        .set("W_COMMON_GROUP", common_group())
        .set("W_METAS", regular() ? 1 : 4);
    constexpr std::array roles{"SCALE", "ZERO", "OFFSET", "SUBSCALE", "SUBOFFSET"};
    for (std::size_t role = 0; role < roles.size(); role++) {
        const auto found = std::ranges::find(planes, static_cast<Role>(role), &Plane::role);
        constants.set(text("W_", roles[role], "_PLANE"), found != planes.end() ? found - planes.begin() : -1)
            .set(text("W_", roles[role], "_FIELD"),
                 found != planes.end() ? static_cast<int>(found->field) : -1);
    }
    if (const std::size_t count = planes.size(); count > 0) {
        constants.set_word("PLANE_BITS(p)", by_plane(count, [&](std::size_t p) { return planes[p].bits; }))
            .set_word("PLANE_SPAN(p)", by_plane(count, [&](std::size_t p) { return planes[p].span(); }))
            .set_word("PLANE_GROUP(p)", by_plane(count, [&](std::size_t p) { return planes[p].group; }))
            .set_word("PLANE_START(p)", by_plane(count, [&](std::size_t p) { return plane_start(p); }));
    }
}

void check_weights(const char *name, const PackedWeights &weights, const WeightLayout *layout,
                   Operands &operands, bool is_output) {
    check_format(name, weights, layout);
    const Dims shape = layout != nullptr ? layout->shape() : Dims();
    if (is_output) {
        operands.output(name, weights.bytes, DType::u8, shape);
    } else {
        operands.input(name, weights.bytes, when(layout != nullptr, DType::u8), shape);
    }
}

void check_stack(const char *name, const PackedWeights &weights, const WeightLayout *layout, int64_t count,
                 Operands &operands) {
    check_format(name, weights, layout);
    operands.input(name, weights.bytes, when(layout != nullptr, DType::u8),
                   layout != nullptr ? Dims{count, layout->shape()[0], layout->shape()[1]} : Dims());
}

} // namespace detail

std::string_view name_of(WeightType type) {
    const auto index = static_cast<std::size_t>(type);
    return index < detail::recipes().size() ? detail::recipes()[index].name : "an unknown type";
}

Result<std::size_t> packed_size(const WeightFormat &format) {
    return detail::guarded("packed_size", [&] {
        const Dims shape = detail::WeightLayout(format).shape();
        return static_cast<std::size_t>(shape[0] * shape[1]);
    });
}

PackedWeights::PackedWeights(const Buffer &buffer, const WeightFormat &format, std::size_t offset)
    : format(format) {
    // No op can be created for a bad format, so every op refuses such a view.
    const auto shape = detail::guarded("weights", [&] { return detail::WeightLayout(format).shape(); });
    bytes = Tensor(buffer, DType::u8, shape.value_or(Dims{}), offset);
}

PackedWeights PackedWeights::stack(const Buffer &buffer, const WeightFormat &format, int64_t count,
                                   std::size_t offset) {
    PackedWeights all(buffer, format, offset);
    all.bytes = Tensor(buffer, DType::u8, {count, all.bytes.shape[0], all.bytes.shape[1]}, offset);
    return all;
}

PackedWeights PackedWeights::expert(int64_t index) const {
    PackedWeights one = *this;
    one.bytes = bytes.select(0, index);
    return one;
}

} // namespace trefoil
