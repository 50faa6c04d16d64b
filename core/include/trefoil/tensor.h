#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>

namespace trefoil {

namespace detail {
class Memory;
struct Access;
} // namespace detail

enum class DType { f32, f16, bf16, i32, i64, u8 };

[[nodiscard]] std::size_t size_of(DType dtype);
[[nodiscard]] std::string_view name_of(DType dtype);

/// Device memory, from Device::allocate or borrowed from the engine. Queued and recorded work keeps allocated
/// memory alive.
class Buffer {
  public:
    Buffer() = default;
    Buffer(Buffer &&) = default;
    Buffer &operator=(Buffer &&) = default;

    [[nodiscard]] std::size_t size() const;

  private:
    friend struct detail::Access;
    std::shared_ptr<detail::Memory> memory_;
};

inline constexpr int max_rank = 6;

/// A shape or its strides. More than `max_rank` values make a tensor that every call refuses.
struct Dims {
    Dims() = default;
    Dims(std::initializer_list<int64_t> list) : Dims(std::span(list.begin(), list.size())) {}
    explicit Dims(std::span<const int64_t> list);

    int64_t &operator[](int axis) { return values[axis]; }
    int64_t operator[](int axis) const { return values[axis]; }
    [[nodiscard]] const int64_t *begin() const { return values.data(); }
    [[nodiscard]] const int64_t *end() const { return begin() + (rank < max_rank ? rank : max_rank); }
    bool operator==(const Dims &) const = default;

    int rank = 0;
    std::array<int64_t, max_rank> values{};
};

/// A view of a buffer, which must outlive it. A default tensor stands for an absent operand.
///
/// Strides count elements and are not negative. The offset counts bytes and is a multiple of the
/// element size. A wrong slice, select, transpose or reshape gives a view with `fault` set, and the
/// call that receives that view reports it.
struct Tensor {
    Tensor() = default;
    /// A dense row-major view.
    Tensor(const Buffer &buffer, DType dtype, const Dims &shape, std::size_t offset = 0);
    Tensor(const Buffer &buffer, DType dtype, const Dims &shape, const Dims &strides, std::size_t offset);

    [[nodiscard]] Tensor slice(int axis, int64_t first, int64_t count) const;
    /// One index of an axis, without that axis.
    [[nodiscard]] Tensor select(int axis, int64_t index) const;
    [[nodiscard]] Tensor transpose(int axis, int other) const;
    /// The same elements in another shape. Axes that are joined must follow each other in memory.
    [[nodiscard]] Tensor reshape(const Dims &new_shape) const;

    [[nodiscard]] int rank() const { return shape.rank; }
    [[nodiscard]] int64_t elements() const;
    [[nodiscard]] bool dense() const;
    explicit operator bool() const { return memory != nullptr; }

    detail::Memory *memory = nullptr;
    std::size_t offset = 0;
    DType dtype = DType::u8;
    Dims shape;
    Dims strides;
    const char *fault = nullptr;
};

} // namespace trefoil
