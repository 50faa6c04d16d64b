#include "runtime/view.h"

#include <algorithm>

namespace trefoil {

std::ostream &operator<<(std::ostream &stream, const Dims &dims) {
    const char *separator = "";
    stream << '[';
    for (const int64_t value : dims) {
        stream << separator << value;
        separator = ", ";
    }
    return stream << ']';
}

namespace detail {
namespace {

int64_t byte_stride(const Tensor &tensor, int axis) {
    return saturating_product(tensor.strides[axis], static_cast<int64_t>(size_of(tensor.dtype)));
}

/// The bytes that a view reaches over, leaving out the axes that step by multiples of `period` (if not 0).
int64_t reach(const Tensor &tensor, int64_t period) {
    const auto element = static_cast<int64_t>(size_of(tensor.dtype));
    int64_t bytes = element;
    for (int axis = 0; axis < tensor.rank(); axis++) {
        const int64_t stride = saturating_product(tensor.strides[axis], element);
        if (period == 0 || stride % period != 0) {
            bytes += saturating_product(tensor.shape[axis] - 1, stride);
        }
    }
    return bytes;
}

/// Whether the views keep to different parts of every `period` bytes.
bool interleaved(const Tensor &a, const Tensor &b, int64_t period) {
    const int64_t distance = distance_between(a, b).value_or(0);
    const int64_t phase = (distance % period + period) % period;
    return reach(a, period) <= phase && phase + reach(b, period) <= period;
}

} // namespace

Span::Span(const Tensor &tensor)
    : start{tensor.memory, tensor.offset}, bytes(tensor && !is_empty(tensor) ? reach(tensor, 0) : 0) {}

Span check_view(const char *name, const Tensor &tensor, const DeviceState *device) {
    require(tensor.memory != nullptr, name, " is missing");
    require(tensor.fault == nullptr, name, " ", tensor.fault);
    require(device == nullptr || tensor.memory->owner == device, name, " is on another device");
    require(tensor.rank() >= 0 && tensor.rank() <= max_rank, name, " has rank ", tensor.rank(),
            "; the most is ", max_rank);
    require(tensor.strides.rank == tensor.rank(), name, " has shape ", tensor.shape, " but strides ",
            tensor.strides);
    for (int axis = 0; axis < tensor.rank(); axis++) {
        require(tensor.shape[axis] >= 0 && tensor.strides[axis] >= 0, name,
                " has a negative size or stride: shape ", tensor.shape, ", strides ", tensor.strides);
    }
    if ((tensor.offset & (size_of(tensor.dtype) - 1)) != 0) {
        fail(ErrorCode::invalid_argument, name, " starts at byte ", tensor.offset,
             ", which is not a multiple of the size of ", name_of(tensor.dtype));
    }
    const Span span(tensor);
    const std::size_t bytes = span.bytes;
    const std::size_t size = tensor.memory->size;
    require(bytes == 0 || (tensor.offset <= size && bytes <= size - tensor.offset), name, " of shape ",
            tensor.shape, " takes ", bytes, " bytes from byte ", tensor.offset, " of a buffer of ", size);
    return span;
}

bool may_overlap(const Tensor &a, const Tensor &b) {
    if (!Span(a).intersects(b)) {
        return false;
    }
    for (const Tensor *tensor : {&a, &b}) {
        for (int axis = 0; axis < tensor->rank(); axis++) {
            if (const int64_t period = byte_stride(*tensor, axis); period > 0 && interleaved(a, b, period)) {
                return false;
            }
        }
    }
    return true;
}

std::optional<int64_t> distance_between(const Tensor &a, const Tensor &b) {
    if (!a || !b || a.memory->space != b.memory->space) {
        return std::nullopt;
    }
    return static_cast<int64_t>(b.memory->origin + b.offset - a.memory->origin - a.offset);
}

bool overlaps_itself(const Tensor &tensor) {
    // Each axis must step over all that the axes with smaller strides cover.
    for (int axis = 0; axis < tensor.rank(); axis++) {
        int64_t inner = 0;
        for (int other = 0; other < tensor.rank(); other++) {
            if (other != axis && tensor.strides[other] <= tensor.strides[axis]) {
                inner += (tensor.shape[other] - 1) * tensor.strides[other];
            }
        }
        if (tensor.shape[axis] > 1 && tensor.strides[axis] <= inner) {
            return !is_empty(tensor);
        }
    }
    return false;
}

bool same_view(const Tensor &a, const Tensor &b) {
    bool same = distance_between(a, b) == 0 && a.dtype == b.dtype && a.shape == b.shape;
    for (int axis = 0; same && axis < a.rank(); axis++) {
        same = a.shape[axis] == 1 || a.strides[axis] == b.strides[axis];
    }
    return same;
}

bool rows_aligned(const Tensor &tensor) {
    bool aligned = tensor.offset % 16 == 0;
    for (int axis = 0; axis < tensor.rank() - 1; axis++) {
        aligned = aligned && (tensor.shape[axis] == 1 || byte_stride(tensor, axis) % 16 == 0);
    }
    return aligned;
}

} // namespace detail
} // namespace trefoil
