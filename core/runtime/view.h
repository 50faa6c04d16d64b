// The geometry of tensor views: bounds, byte ranges and overlap.
#pragma once

#include <cstdint>
#include <ostream>

#include "runtime/backend.h"

namespace trefoil {

std::ostream &operator<<(std::ostream &stream, const Dims &dims);

namespace detail {

/// Larger than any buffer, and small enough that a few can be added and scaled to bytes.
inline constexpr int64_t saturated = int64_t{1} << 56;

constexpr int64_t saturating_product(int64_t a, int64_t b) {
    constexpr int64_t small = int64_t{1} << 28;
    if (a < small && b < small) {
        return a * b;
    }
    return b != 0 && a > saturated / b ? saturated : a * b;
}

constexpr int64_t ceil_div(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t value, int64_t step) { return ceil_div(value, step) * step; }

/// The bytes from the first element of a view to its last.
struct Span {
    Span() = default;
    Span(const Tensor &tensor); // NOLINT(google-explicit-constructor): tensors are launch arguments.
    Span(Address start, std::size_t bytes) : start(start), bytes(bytes) {}

    [[nodiscard]] bool intersects(const Span &other) const {
        return start.memory == other.start.memory && start.offset < other.start.offset + other.bytes &&
               other.start.offset < start.offset + bytes;
    }

    Address start;
    std::size_t bytes = 0;
};

/// Refuses a view that is missing, malformed, outside its buffer or on another device.
void check_view(const char *name, const Tensor &tensor, const DeviceState *device);

/// False only if the views surely share no byte. It knows interleaved views, such as q and k of one QKV.
bool may_overlap(const Tensor &a, const Tensor &b);
bool overlaps_itself(const Tensor &tensor);
bool same_view(const Tensor &a, const Tensor &b);

/// Whether every run along the last axis starts on a 16-byte boundary.
bool rows_aligned(const Tensor &tensor);

} // namespace detail
} // namespace trefoil
