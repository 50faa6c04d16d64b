// The geometry of tensor views: bounds, byte ranges and overlap.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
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

inline bool is_empty(const Tensor &tensor) {
    return std::ranges::any_of(tensor.shape, [](int64_t size) { return size <= 0; });
}

/// A run of bytes, whichever buffer it is reached through.
struct Extent {
    [[nodiscard]] bool intersects(const Extent &other) const {
        return space == other.space && first < other.end && other.first < end;
    }

    const void *space = nullptr;
    uint64_t first = 0;
    uint64_t end = 0;
};

/// The bytes from the first element of a view to its last.
struct Span {
    Span() = default;
    Span(const Tensor &tensor); // NOLINT(google-explicit-constructor): tensors are launch arguments.
    Span(Address start, std::size_t bytes) : start(start), bytes(bytes) {}

    [[nodiscard]] Extent extent() const {
        if (bytes == 0) {
            return {};
        }
        const uint64_t first = start.memory->origin + start.offset;
        return {start.memory->space, first, first + bytes};
    }
    [[nodiscard]] bool intersects(const Span &other) const { return extent().intersects(other.extent()); }

    Address start;
    std::size_t bytes = 0;
};

/// Refuses a view that is missing, malformed, outside its buffer or on another device. Returns its bytes.
Span check_view(const char *name, const Tensor &tensor, const DeviceState *device);

/// False only if the views surely share no byte. It knows interleaved views, such as q and k of one QKV.
bool may_overlap(const Tensor &a, const Tensor &b);
/// The bytes from the start of `a` to that of `b`, if they can share any.
std::optional<int64_t> distance_between(const Tensor &a, const Tensor &b);
bool overlaps_itself(const Tensor &tensor);
bool same_view(const Tensor &a, const Tensor &b);

/// Whether every run along the last axis starts on a 16-byte boundary.
bool rows_aligned(const Tensor &tensor);

} // namespace detail
} // namespace trefoil
