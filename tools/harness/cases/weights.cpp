#include "harness/cases/weights.h"

#include "harness/cases/gguf.h"
#include "harness/compare.h"

namespace trefoil::tools {
namespace {

bool is_integer(WeightType type) { return type >= WeightType::int2 && type <= WeightType::int8; }
bool is_transposed(Container container) {
    return container == Container::gptq || container == Container::gptq_v2 || container == Container::awq;
}

int bits_of(WeightType type) {
    switch (type) {
    case WeightType::int2:
        return 2;
    case WeightType::int3:
        return 3;
    case WeightType::int4:
    case WeightType::mxfp4:
        return 4;
    default:
        return 8;
    }
}

int64_t group_of(const WeightFormat &format) {
    return format.group != 0 ? format.group : std::max<int64_t>(format.k, 1);
}
int64_t groups_of(const WeightFormat &format) { return divide_up(format.k, group_of(format)); }

/// Codes from bit `first` of a stream, which `bit_at` maps to the bits of an array.
template <class BitAt> int field_of(const Array &array, int64_t first, int bits, BitAt bit_at) {
    int field = 0;
    for (int i = 0; i < bits; i++) {
        const int64_t bit = bit_at(first + i);
        field |= (static_cast<int>(array.bytes[bit / 8]) >> bit % 8 & 1) << i;
    }
    return field;
}

/// Field `index` of the stream along a row, lowest bits first.
int along_row(const Array &array, int64_t row, int64_t index, int bits) {
    const auto start = static_cast<int64_t>(row * array.shape[1] * size_of(array.dtype) * 8);
    return field_of(array, index * bits, bits, [=](int64_t bit) { return start + bit; });
}

/// Field `index` of the stream down a column of 32-bit words.
int down_column(const Array &array, int64_t column, int64_t index, int bits) {
    return field_of(array, index * bits, bits,
                    [&](int64_t bit) { return (bit / 32 * array.shape[1] + column) * 32 + bit % 32; });
}

int64_t awq_place(int64_t row) { return row / 8 * 8 + std::array{0, 4, 1, 5, 2, 6, 3, 7}.at(row % 8); }

template <class Enum> Enum named(Keys &keys, const std::string &key, Enum last, Enum fallback) {
    std::vector<std::string> names;
    for (int index = 0; index <= static_cast<int>(last); index++) {
        names.emplace_back(name_of(static_cast<Enum>(index)));
    }
    return static_cast<Enum>(keys.choice(key, names, static_cast<int>(fallback)));
}

} // namespace

PackDesc read_format(Builder &b, int64_t n, int64_t k, const std::string &prefix) {
    const WeightType type = named(b.keys, prefix + "w", WeightType::mxfp4, static_cast<WeightType>(b.dtype));
    PackDesc desc{{.type = type, .n = n, .k = k},
                  named(b.keys, prefix + "container", Container::gpt_oss, Container::plain)};
    WeightFormat &format = desc.format;
    const GgufType *gguf = GgufType::of(type);
    if (gguf != nullptr && b.keys.size(prefix + "group", gguf->weights) != gguf->weights) {
        throw BadInput("group must be {} for {}", gguf->weights, name_of(type));
    }
    if (is_integer(type) || type == WeightType::fp8) {
        format.group = b.keys.positive(prefix + "group", 0);
        format.scale_dtype = b.keys.dtype(prefix + "scale_dtype", DType::f16);
        desc.scale_rows = b.keys.positive(prefix + "scale_rows", 1);
    }
    if (is_integer(type)) {
        const Zero given = desc.container == Container::plain ? Zero::real : Zero::integer;
        format.zero =
            static_cast<Zero>(b.keys.choice(prefix + "zero", {"fixed", "integer", "real"},
                                            b.inputs.has(prefix + "zero") ? static_cast<int>(given) : 0));
        if (b.keys.has(prefix + "fixed_zero")) {
            format.fixed_zero =
                static_cast<int>(std::clamp(b.keys.number(prefix + "fixed_zero", 0), -1e6, 1e6));
        }
        format.offset = b.keys.flag(prefix + "affine", b.inputs.has(prefix + "offset"));
    }
    b.check(desc);
    format.raw = gguf != nullptr && desc.container == Container::plain && b.keys.flag(prefix + "raw");
    format.permuted = is_integer(type) && b.inputs.wants(b.keys, prefix + "g_idx");
    return desc;
}

Weights::Weights(Builder &b, PackDesc wanted, const std::string &prefix) : desc(std::move(wanted)) {
    const WeightFormat &format = desc.format;
    const double deviation = 1 / std::sqrt(std::max<int64_t>(format.k, 1));
    const GgufType *gguf = GgufType::of(format.type);
    if (desc.container == Container::gpt_oss) {
        w = b.inputs.exact(prefix + "w", "w", DType::u8, {format.n, format.k / 2}, whole_numbers(0, 255));
        const int least = 124 + std::ilogb(deviation);
        scale_ = b.inputs.exact(prefix + "scale", "w", DType::u8, {format.n, format.k / 32},
                                whole_numbers(least, least + 3));
    } else if (gguf != nullptr) {
        w = b.inputs.exact(prefix + "w", "w", DType::u8, {format.n, format.k / gguf->weights * gguf->bytes},
                           gguf->random_bytes(deviation));
    } else if (format.type <= WeightType::bf16) {
        w = b.inputs.exact(prefix + "w", "w", static_cast<DType>(format.type), {format.n, format.k},
                           spread(deviation));
    } else {
        read_codes(b, prefix);
        read_planes(b, prefix, deviation);
        read_g_idx(b, prefix);
    }
}

void Weights::read_codes(Builder &b, const std::string &prefix) {
    const int64_t n = desc.format.n;
    const int64_t k = desc.format.k;
    const int bits = bits_of(desc.format.type);
    const auto words = [&](const Shape &shape) {
        return b.inputs.exact(prefix + "w", "container", DType::i32, shape,
                              whole_numbers(INT32_MIN, INT32_MAX));
    };
    const auto bytes = [&](const Shape &shape) {
        return b.inputs.exact(prefix + "w", "container", DType::u8, shape, whole_numbers(0, 255));
    };
    switch (desc.container) {
    case Container::plain:
        if (desc.format.type == WeightType::fp8) {
            w = b.inputs.exact(prefix + "w", "w", DType::u8, {n, k}, e4m3_codes());
            break;
        }
        w = b.inputs.converted(prefix + "codes", DType::u8, {n, k}, whole_numbers(0, (1 << bits) - 1));
        if (const auto most = std::ranges::max_element(w->bytes);
            most != w->bytes.end() && static_cast<int>(*most) >= 1 << bits) {
            throw BadInput("tensor {}codes holds {}, but {} codes are 0 to {}", prefix,
                           static_cast<int>(*most), name_of(desc.format.type), (1 << bits) - 1);
        }
        break;
    case Container::awq:
        w = words({k, divide_up(n, 8)});
        break;
    case Container::compressed_tensors:
        w = words({n, divide_up(k * bits, 32)});
        break;
    case Container::matmul_nbits:
        w = bytes({n, groups_of(desc.format) * desc.format.group * bits / 8});
        break;
    case Container::mnn:
        w = bytes({divide_up(n * k * bits, 8)});
        break;
    default:
        w = words({divide_up(k * bits, 32), n});
    }
}

void Weights::read_planes(Builder &b, const std::string &prefix, double deviation) {
    WeightFormat &format = desc.format;
    const int bits = bits_of(format.type);
    const int64_t groups = groups_of(format);
    const double step = format.type == WeightType::fp8 ? deviation / 100 : 3.5 * deviation / (1 << bits);
    const bool paired = desc.container == Container::mnn && format.offset;
    const Shape shape = is_transposed(desc.container)
                            ? Shape{groups, format.n}
                            : Shape{divide_up(format.n, desc.scale_rows), groups * (paired ? 2 : 1)};
    scale_ = b.inputs.floats(prefix + "scale", format.scale_dtype, shape, uniform(0.5 * step, 1.5 * step));
    if (format.offset && !paired) {
        offset_ = b.inputs.floats(prefix + "offset", format.scale_dtype, shape, spread(deviation / 4));
    }

    const std::string zero = prefix + "zero";
    if (format.zero == Zero::real) {
        const Generator eighths = [=](Random &random, int64_t i) {
            return whole_numbers(0, 8)(random, i) * (1 << bits) / 8;
        };
        zero_ = b.inputs.converted(zero, DType::f32, shape, eighths);
    } else if (format.zero == Zero::integer && desc.container == Container::plain) {
        zero_ = b.inputs.converted(zero, DType::u8, shape, whole_numbers(0, (1 << bits) - 1));
    } else if (format.zero == Zero::integer && desc.container == Container::matmul_nbits) {
        zero_ = b.inputs.exact(zero, "zero", DType::u8, {format.n, divide_up(groups * bits, 8)},
                               whole_numbers(0, 255));
    } else if (format.zero == Zero::integer) {
        const int64_t words = divide_up(format.n * bits, 32);
        zero_ = b.inputs.exact(zero, "container", DType::i32,
                               is_transposed(desc.container) ? Shape{groups, words} : Shape{words, groups},
                               whole_numbers(INT32_MIN, INT32_MAX));
    }

    // The library takes all floats in one type: the scales', if that holds the others exactly.
    const auto floats = [](const Input &plane) { return plane && is_float(plane->dtype); };
    const auto fits = [&](const Input &plane) {
        return !floats(plane) || plane->as(scale_->dtype).as(plane->dtype).bytes == plane->bytes;
    };
    format.scale_dtype = fits(zero_) && fits(offset_) ? scale_->dtype : DType::f32;
    for (Input *plane : {&scale_, &zero_, &offset_}) {
        if (floats(*plane)) {
            *plane = std::make_shared<Array>((*plane)->as(format.scale_dtype));
        }
    }
}

void Weights::read_g_idx(Builder &b, const std::string &prefix) {
    if (!desc.format.permuted) {
        return;
    }
    // A prime above k is coprime to it, so its multiples visit every column once.
    constexpr int64_t prime = 2147483647;
    const int64_t k = desc.format.k;
    const Input g_idx = b.inputs.converted(prefix + "g_idx", DType::i32, {k}, [&](Random &, int64_t column) {
        return (column + 5 * std::ssize(prefix)) * prime % k / group_of(desc.format);
    });
    for (const double group : values_of(*g_idx, 0, k)) {
        desc.g_idx.push_back(static_cast<int32_t>(group));
    }
    b.check(desc);
}

int Weights::code_at(int64_t row, int64_t column) const {
    const int bits = bits_of(desc.format.type);
    const int64_t index = row * desc.format.k + column;
    switch (desc.container) {
    case Container::plain:
        return static_cast<int>(w->bytes[index]);
    case Container::gptq:
    case Container::gptq_v2:
        return down_column(*w, row, column, bits);
    case Container::awq:
        return along_row(*w, column, awq_place(row), bits);
    case Container::mnn:
        // Highest bits first, both in a code and in a byte.
        return field_of(*w, 0, bits, [=](int64_t bit) { return (index * bits + bits - 1 - bit) ^ 7; });
    default:
        return along_row(*w, row, column, bits);
    }
}

double Weights::zero_at(int64_t row, int64_t group) const {
    const int bits = bits_of(desc.format.type);
    if (!zero_) {
        return desc.format.fixed_zero.value_or(1 << (bits - 1));
    }
    if (desc.container == Container::plain || desc.format.zero == Zero::real) {
        return (*zero_)[row / desc.scale_rows * zero_->shape[1] + group];
    }
    switch (desc.container) {
    case Container::gptq:
        return (along_row(*zero_, group, row, bits) + 1) % (1 << bits);
    case Container::gptq_v2:
        return along_row(*zero_, group, row, bits);
    case Container::awq:
        return along_row(*zero_, group, awq_place(row), bits);
    case Container::compressed_tensors:
        return down_column(*zero_, group, row, bits);
    default:
        return along_row(*zero_, row, group, bits);
    }
}

double Weights::at(int64_t row, int64_t column) const {
    const WeightFormat &format = desc.format;
    const int64_t index = row * format.k + column;
    if (desc.container == Container::gpt_oss) {
        return mxfp4_value(static_cast<int>(scale_->bytes[index / 32]), code_at(row, column));
    }
    if (const GgufType *gguf = GgufType::of(format.type)) {
        return gguf->decode(&w->bytes[index / gguf->weights * gguf->bytes],
                            static_cast<int>(index % gguf->weights));
    }
    if (!scale_) {
        return (*w)[index];
    }
    const int64_t group = format.permuted ? desc.g_idx[column] : column / group_of(format);
    const int64_t place = is_transposed(desc.container) ? group * format.n + row
                                                        : row / desc.scale_rows * groups_of(format) + group;
    if (format.type == WeightType::fp8) {
        return (*scale_)[place] * e4m3_value(code_at(row, column));
    }
    const double centred = code_at(row, column) - zero_at(row, group);
    if (desc.container == Container::mnn && format.offset) {
        return (*scale_)[2 * place + 1] * centred + (*scale_)[2 * place];
    }
    return (*scale_)[place] * centred + value_or(offset_, place, 0);
}

std::vector<double> Weights::values() const {
    const WeightFormat &format = desc.format;
    const Output all{
        .dtype = DType::i64, .shape = {format.n, format.k}, .reference = [&](int64_t row, ReferenceRow out) {
            for (int64_t column = 0; column < format.k; column++) {
                out.values[column] = at(row, column);
            }
        }};
    require_memory(all.dtype, all.shape);
    return Reference(all).values;
}

double Weights::bytes() const {
    const bool plain_codes = desc.container == Container::plain && is_integer(desc.format.type);
    double total = static_cast<double>(w->bytes.size()) * (plain_codes ? bits_of(desc.format.type) / 8.0 : 1);
    for (const Input &plane : {scale_, zero_, offset_}) {
        total += plane ? static_cast<double>(plane->bytes.size()) : 0;
    }
    return total;
}

void Weights::pack(Rig &rig, const PackedWeights &packed) const {
    if (desc.format.raw) {
        must(rig.stream.upload(packed.bytes, w->bytes));
        return;
    }
    must(must(Pack::create(rig.device, desc))
             .encode(rig.stream,
                     {rig.input(w), rig.input(scale_), rig.input(zero_), rig.input(offset_), packed}));
}

} // namespace trefoil::tools
