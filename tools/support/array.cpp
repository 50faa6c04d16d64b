#include "support/array.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <format>
#include <limits>

#include <unistd.h>

#include "support/errors.h"

namespace trefoil::tools {
namespace {

template <class T> T load(const std::byte *data, int64_t index) {
    T value{};
    std::memcpy(&value, data + index * sizeof value, sizeof value);
    return value;
}

template <class T> void store(std::byte *data, int64_t index, T value) {
    std::memcpy(data + index * sizeof value, &value, sizeof value);
}

/// NaN gives the least value.
template <class Integer> Integer saturated(double value) {
    using Range = std::numeric_limits<Integer>;
    return value >= static_cast<double>(Range::max())  ? Range::max()
           : value > static_cast<double>(Range::min()) ? static_cast<Integer>(value)
                                                       : Range::min();
}

uint16_t bf16_bits(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    return std::isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

} // namespace

std::size_t require_memory(DType dtype, const Shape &shape) {
    auto bytes = static_cast<double>(size_of(dtype));
    for (const int64_t size : shape) {
        bytes *= static_cast<double>(size);
    }
    static const double memory =
        static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    if (bytes > memory / 2) {
        throw BadInput("a tensor of shape {} takes {:.1f} GB, more than half of this machine's memory", shape,
                       bytes / 1e9);
    }
    return static_cast<std::size_t>(bytes);
}

bool is_float(DType dtype) { return dtype == DType::f32 || dtype == DType::f16 || dtype == DType::bf16; }

int64_t count_of(const Shape &shape) {
    uint64_t count = 1;
    for (const int64_t size : shape) {
        count *= size;
    }
    return static_cast<int64_t>(count);
}

std::string to_text(const Shape &shape) { return std::format("{}", shape); }

double read_element(const std::byte *data, DType dtype, int64_t index) {
    switch (dtype) {
    case DType::f32:
        return load<float>(data, index);
    case DType::f16:
        return load<_Float16>(data, index);
    case DType::bf16:
        return std::bit_cast<float>(uint32_t{load<uint16_t>(data, index)} << 16);
    case DType::i32:
        return load<int32_t>(data, index);
    case DType::i64:
        return static_cast<double>(load<int64_t>(data, index));
    default:
        return load<uint8_t>(data, index);
    }
}

void write_element(std::byte *data, DType dtype, int64_t index, double value) {
    switch (dtype) {
    case DType::f32:
        store(data, index, static_cast<float>(value));
        break;
    case DType::f16:
        store(data, index, static_cast<_Float16>(value));
        break;
    case DType::bf16:
        store(data, index, bf16_bits(static_cast<float>(value)));
        break;
    case DType::i32:
        store(data, index, saturated<int32_t>(value));
        break;
    case DType::i64:
        store(data, index, saturated<int64_t>(value));
        break;
    case DType::u8:
        store(data, index, saturated<uint8_t>(value));
    }
}

Array::Array(DType dtype, Shape sizes)
    : dtype(dtype), shape(std::move(sizes)), bytes(require_memory(dtype, shape)) {}

Array Array::as(DType other) const {
    if (other == dtype) {
        return *this;
    }
    Array converted(other, shape);
    for (int64_t i = 0; i < size(); i++) {
        converted.set(i, (*this)[i]);
    }
    return converted;
}

} // namespace trefoil::tools
