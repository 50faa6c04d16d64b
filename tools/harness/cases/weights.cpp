#include "harness/cases/weights.h"

namespace trefoil::tools {
namespace {

constexpr int64_t block_weights = 32;
constexpr int64_t block_bytes = 18;

int code_bits(WeightType type) { return type == WeightType::int8 ? 8 : 4; }
bool has_codes(WeightType type) { return type == WeightType::int4 || type == WeightType::int8; }
int64_t group_of(const WeightFormat &format) {
    return format.group != 0 ? format.group : std::max<int64_t>(format.k, 1);
}
int64_t groups_of(const WeightFormat &format) { return (format.k + group_of(format) - 1) / group_of(format); }

/// Random bytes, with a scale of either sign and about `size` at the start of each block.
Generator q4_0_bytes(double size) {
    Array high(DType::f16, {1});
    high.set(0, size);
    const auto exponent = static_cast<uint64_t>(high.bytes[1]) & 0x7c;
    return [=](Random &random, int64_t index) {
        return static_cast<double>(index % block_bytes == 1 ? (random() & 0x83) | exponent : random() & 0xff);
    };
}

} // namespace

WeightFormat read_format(Builder &b, int64_t n, int64_t k) {
    const auto type = static_cast<WeightType>(
        b.keys.choice("w", {"f32", "f16", "bf16", "int4", "int8", "q4_0"}, static_cast<int>(b.dtype)));
    WeightFormat format{.type = type, .n = n, .k = k};
    if (has_codes(type)) {
        format.group = b.keys.positive("group", 0);
        format.scale_dtype = b.keys.dtype("scale_dtype", DType::f16);
        format.zero = b.inputs.wants(b.keys, "zero");
        format.offset = b.keys.flag("affine", b.inputs.has("offset"));
    } else if (type == WeightType::q4_0 && b.keys.size("group", block_weights) != block_weights) {
        throw BadInput("group must be {} for q4_0", block_weights);
    }
    must(packed_size(format));
    return format;
}

Weights::Weights(Builder &b, const WeightFormat &wanted, const std::string &prefix) : format(wanted) {
    const double deviation = 1 / std::sqrt(std::max<int64_t>(format.k, 1));
    const int codes = 1 << code_bits(format.type);
    const double step = 3.5 * deviation / codes;
    if (format.type == WeightType::q4_0) {
        w = b.inputs.exact(prefix + "w", "w", DType::u8, {format.n, format.k / block_weights * block_bytes},
                           q4_0_bytes(step));
        return;
    }
    if (!has_codes(format.type)) {
        w = b.inputs.exact(prefix + "w", "w", static_cast<DType>(format.type), {format.n, format.k},
                           spread(deviation));
        return;
    }

    w = b.inputs.converted(prefix + "codes", DType::u8, {format.n, format.k}, whole_numbers(0, codes - 1));
    for (const std::byte code : w->bytes) {
        if (static_cast<int>(code) >= codes) {
            throw BadInput("tensor {}codes holds {}, but int4 codes are 0 to 15", prefix,
                           static_cast<int>(code));
        }
    }
    const Shape groups{format.n, groups_of(format)};
    scale = b.inputs.floats(prefix + "scale", format.scale_dtype, groups, uniform(0.5 * step, 1.5 * step));
    if (format.zero) {
        zero = b.inputs.converted(prefix + "zero", DType::f32, groups,
                                  whole_numbers(codes / 4, codes - codes / 4));
    }
    if (format.offset) {
        offset = b.inputs.floats(prefix + "offset", format.scale_dtype, groups, spread(deviation / 4));
    }
    // The library takes all three in one type: the scales', if that holds the others exactly.
    const auto fits = [&](const Input &plane) {
        return !plane || plane->as(scale->dtype).as(plane->dtype).bytes == plane->bytes;
    };
    format.scale_dtype = fits(zero) && fits(offset) ? scale->dtype : DType::f32;
    for (Input *plane : {&scale, &zero, &offset}) {
        if (*plane) {
            *plane = std::make_shared<Array>((*plane)->as(format.scale_dtype));
        }
    }
}

double Weights::at(int64_t row, int64_t column) const {
    const int64_t index = row * format.k + column;
    if (format.type == WeightType::q4_0) {
        const std::byte *block = &w->bytes[index / block_weights * block_bytes];
        const auto byte = static_cast<int>(block[2 + column % 16]);
        return read_element(block, DType::f16, 0) *
               ((column % block_weights < 16 ? byte % 16 : byte / 16) - 8);
    }
    if (!has_codes(format.type)) {
        return (*w)[index];
    }
    const int64_t group = row * groups_of(format) + column / group_of(format);
    return (*scale)[group] * ((*w)[index] - value_or(zero, group, 1 << (code_bits(format.type) - 1))) +
           value_or(offset, group, 0);
}

std::vector<double> Weights::values() const {
    std::vector<double> all(require_memory(DType::i64, {format.n, format.k}) / sizeof(double));
    for (int64_t row = 0; row < format.n; row++) {
        for (int64_t column = 0; column < format.k; column++) {
            all[row * format.k + column] = at(row, column);
        }
    }
    return all;
}

double Weights::bytes() const {
    double total = static_cast<double>(w->bytes.size()) / (format.type == WeightType::int4 ? 2 : 1);
    for (const Input &plane : {scale, zero, offset}) {
        total += plane ? static_cast<double>(plane->bytes.size()) : 0;
    }
    return total;
}

PackedWeights Weights::pack(Rig &rig) const {
    const PackedWeights packed = rig.packed(format);
    must(must(Pack::create(rig.device, {format}))
             .encode(rig.stream,
                     {rig.input(w), rig.input(scale), rig.input(zero), rig.input(offset), packed}));
    return packed;
}

} // namespace trefoil::tools
