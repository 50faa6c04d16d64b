// The checks that every op makes on its operands before anything is encoded.
#pragma once

#include <array>
#include <initializer_list>
#include <optional>

#include "runtime/view.h"
#include "trefoil/weights.h"

namespace trefoil::detail {

/// In a wanted shape: this axis may have any size.
inline constexpr int64_t any = -1;

enum class LastAxis { contiguous, strided };

class Operands {
  public:
    explicit Operands(const DeviceState &device) : device_(&device) {}

    /// With no `dtype`, the descriptor has no such operand, and the tensor must be absent.
    void input(const char *name, const Tensor &tensor, std::optional<DType> dtype, const Dims &shape,
               LastAxis last = LastAxis::contiguous);
    /// An output may be exactly one of `aliases`, and overlaps nothing else.
    void output(const char *name, const Tensor &tensor, std::optional<DType> dtype, const Dims &shape,
                std::initializer_list<const Tensor *> aliases = {}, LastAxis last = LastAxis::contiguous);

    /// Checks the outputs against each other operand, and returns whether any has an element to write.
    [[nodiscard]] bool finish() const;

  private:
    struct Operand {
        const char *name;
        const Tensor *tensor;
        Extent extent;
        bool is_output;
        std::array<const Tensor *, 2> aliases;
    };

    const DeviceState *device_;
    std::array<Operand, 24> operands_{};
    std::size_t count_ = 0;
};

/// The shape of that rank with every axis free.
Dims any_shape(int rank);

constexpr std::optional<DType> when(bool wanted, DType dtype) {
    return wanted ? std::optional(dtype) : std::nullopt;
}

void require_float(const char *name, std::optional<DType> dtype);
void require_index_type(DType dtype);
void require_between(const char *name, int64_t value, int64_t least, int64_t most);
void require_range(const char *name, const Range &range);
void require_in_range(const char *name, int64_t value, const Range &range);
void require_finite(const char *name, double value);
void require_not_negative(const char *name, double value);
/// For a count that a kernel holds in an int.
void require_countable(const char *what, int64_t count, int64_t most = max_extent);

/// The most elements in a row that kernels index: 2 GiB of f32.
inline constexpr int64_t max_width = max_extent / 4;

template <class Enum> int64_t enum_value(const char *name, Enum value, Enum last) {
    require_between(name, static_cast<int64_t>(value), 0, static_cast<int64_t>(last));
    return static_cast<int64_t>(value);
}

/// The strides of the first axes.
template <std::size_t count> std::array<int64_t, count> outer_strides(const Tensor &tensor) {
    std::array<int64_t, count> strides{};
    for (std::size_t axis = 0; axis < count; axis++) {
        strides[axis] = tensor.shape.values[axis] > 1 ? tensor.strides.values[axis] : 0;
    }
    return strides;
}

} // namespace trefoil::detail
