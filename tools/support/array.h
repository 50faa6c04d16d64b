// A dense tensor in host memory.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "trefoil/tensor.h"

namespace trefoil::tools {

using Shape = std::vector<int64_t>;

constexpr int64_t divide_up(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }

[[nodiscard]] bool is_float(DType dtype);
[[nodiscard]] int64_t count_of(const Shape &shape);
[[nodiscard]] std::string to_text(const Shape &shape);

/// The bytes of such a tensor. Throws BadInput if that is more than half the machine's memory.
std::size_t require_memory(DType dtype, const Shape &shape);

[[nodiscard]] double read_element(const std::byte *data, DType dtype, int64_t index);
/// Rounds to the nearest value of the type, ties to even.
void write_element(std::byte *data, DType dtype, int64_t index, double value);

struct Array {
    Array() = default;
    /// Filled with zeros.
    Array(DType dtype, Shape sizes);

    [[nodiscard]] int64_t size() const { return static_cast<int64_t>(bytes.size() / size_of(dtype)); }
    double operator[](int64_t index) const { return read_element(bytes.data(), dtype, index); }
    void set(int64_t index, double value) { write_element(bytes.data(), dtype, index, value); }
    [[nodiscard]] Array as(DType other) const;

    DType dtype = DType::f32;
    Shape shape;
    std::vector<std::byte> bytes;
};

} // namespace trefoil::tools
