#include "ops/operands.h"

#include <algorithm>
#include <cmath>

namespace trefoil::detail {
namespace {

std::string pattern_text(const Dims &shape) {
    std::string list;
    for (const int64_t size : shape) {
        list += text(list.empty() ? "" : ", ", size == any ? "any" : std::to_string(size));
    }
    return text("[", list, "]");
}

} // namespace

void Operands::input(const char *name, const Tensor &tensor, std::optional<DType> dtype, const Dims &shape,
                     LastAxis last) {
    if (!dtype) {
        require(!tensor, name, " was given, but the descriptor has none");
        return;
    }
    const Span span = check_view(name, tensor, device_);
    if (tensor.dtype != *dtype) {
        fail(ErrorCode::invalid_argument, name, " is ", name_of(tensor.dtype), ", but must be ",
             name_of(*dtype));
    }
    if (!std::ranges::equal(tensor.shape, shape,
                            [](int64_t size, int64_t wanted) { return wanted == any || size == wanted; })) {
        fail(ErrorCode::invalid_argument, name, " has shape ", tensor.shape, ", but must have ",
             pattern_text(shape));
    }
    const bool empty = span.bytes == 0;
    for (int axis = 0; axis < tensor.rank(); axis++) {
        if (tensor.shape[axis] > max_extent ||
            (!empty && tensor.shape[axis] > 1 && tensor.strides[axis] > max_extent)) {
            fail(ErrorCode::unsupported, name, " has shape ", tensor.shape, " and strides ", tensor.strides,
                 "; the most for a size or stride is ", max_extent);
        }
    }
    if (const int axis = tensor.rank() - 1; last == LastAxis::contiguous && !empty && axis >= 0) {
        require(tensor.shape[axis] == 1 || tensor.strides[axis] == 1, name, " has strides ", tensor.strides,
                ", but its last axis must be contiguous");
        require_countable("bytes in a row", tensor.shape[axis] * static_cast<int64_t>(size_of(tensor.dtype)));
    }
    operands_.at(count_++) = {name, &tensor, span.extent(), false, {}};
}

void Operands::output(const char *name, const Tensor &tensor, std::optional<DType> dtype, const Dims &shape,
                      std::initializer_list<const Tensor *> aliases, LastAxis last) {
    input(name, tensor, dtype, shape, last);
    if (dtype) {
        require(!overlaps_itself(tensor), name, " overlaps itself: shape ", tensor.shape, ", strides ",
                tensor.strides);
        Operand &operand = operands_[count_ - 1];
        operand.is_output = true;
        std::ranges::copy(aliases, operand.aliases.begin());
    }
}

bool Operands::finish() const {
    const std::span operands(operands_.data(), count_);
    bool writes = false;
    for (const Operand &output : operands) {
        if (!output.is_output) {
            continue;
        }
        writes = writes || output.extent.first != output.extent.end;
        for (const Operand &other : operands) {
            // Most pairs lie far apart, which their extents show at once.
            if (&other != &output && output.extent.intersects(other.extent) &&
                may_overlap(*output.tensor, *other.tensor)) {
                const bool may_alias = std::ranges::contains(output.aliases, other.tensor);
                require(may_alias && same_view(*output.tensor, *other.tensor), output.name, " overlaps ",
                        other.name, may_alias ? " without being the same view" : "");
            }
        }
    }
    return writes;
}

Dims any_shape(int rank) {
    Dims shape;
    shape.rank = std::clamp(rank, 0, max_rank);
    std::fill_n(shape.values.begin(), shape.rank, any);
    return shape;
}

void require_float(const char *name, std::optional<DType> dtype) {
    if (dtype) {
        require(dtype == DType::f32 || dtype == DType::f16 || dtype == DType::bf16, name, " is ",
                name_of(*dtype), ", but must be f32, f16 or bf16");
    }
}

void require_index_type(DType dtype) {
    require(dtype == DType::i32 || dtype == DType::i64, "index_dtype is ", name_of(dtype),
            ", but must be i32 or i64");
}

void require_between(const char *name, int64_t value, int64_t least, int64_t most) {
    require(value >= least && value <= most, name, " is ", value, ", but must be from ", least, " to ", most);
}

void require_range(const char *name, const Range &range) {
    require(range.min >= 0 && range.min <= range.max, name, " has the range ", range.min, " to ", range.max,
            ", which is empty or negative");
}

void require_in_range(const char *name, int64_t value, const Range &range) {
    require(value == 0 || (value >= range.min && value <= range.max), name, " is ", value,
            ", outside the descriptor's range of ", range.min, " to ", range.max);
}

void require_finite(const char *name, double value) {
    require(std::isfinite(value), name, " is ", value, ", but must be finite");
}

void require_not_negative(const char *name, double value) {
    require(std::isfinite(value) && value >= 0, name, " is ", value, ", but must be finite and not negative");
}

void require_countable(const char *what, int64_t count, int64_t most) {
    if (count > most) {
        fail(ErrorCode::unsupported, "there are ", count, " ", what, "; the most is ", most);
    }
}

} // namespace trefoil::detail
