#include "trefoil/tensor.h"

#include <algorithm>
#include <utility>

#include "runtime/access.h"
#include "runtime/view.h"

namespace trefoil {
namespace {

using detail::saturating_product;

Dims dense_strides(const Dims &shape) {
    Dims strides = shape;
    int64_t stride = 1;
    for (int axis = std::min(shape.rank, max_rank) - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride = saturating_product(stride, std::max<int64_t>(shape[axis], 1));
    }
    return strides;
}

Tensor faulty(Tensor tensor, const char *fault) {
    if (tensor.fault == nullptr) {
        tensor.fault = fault;
    }
    return tensor;
}

bool has_axis(const Tensor &tensor, int axis) {
    return tensor.rank() <= max_rank && axis >= 0 && axis < tensor.rank();
}

} // namespace

std::size_t size_of(DType dtype) {
    switch (dtype) {
    case DType::i64:
        return 8;
    case DType::f32:
    case DType::i32:
        return 4;
    case DType::f16:
    case DType::bf16:
        return 2;
    default:
        return 1;
    }
}

std::string_view name_of(DType dtype) {
    constexpr std::array<std::string_view, 6> names{"f32", "f16", "bf16", "i32", "i64", "u8"};
    const auto index = static_cast<std::size_t>(dtype);
    return index < names.size() ? names[index] : "an unknown type";
}

std::size_t Buffer::size() const { return memory_ ? memory_->size : 0; }

Dims::Dims(std::span<const int64_t> list) : rank(static_cast<int>(list.size())) {
    std::copy_n(list.begin(), std::min(rank, max_rank), values.begin());
}

Tensor::Tensor(const Buffer &buffer, DType dtype, const Dims &shape, std::size_t offset)
    : Tensor(buffer, dtype, shape, dense_strides(shape), offset) {}

Tensor::Tensor(const Buffer &buffer, DType dtype, const Dims &shape, const Dims &strides, std::size_t offset)
    : memory(detail::Access::memory(buffer).get()), offset(offset), dtype(dtype), shape(shape),
      strides(strides) {}

Tensor Tensor::slice(int axis, int64_t first, int64_t count) const {
    if (!has_axis(*this, axis) || first < 0 || count < 0 || first > shape[axis] ||
        count > shape[axis] - first) {
        return faulty(*this, "was sliced outside its shape");
    }
    Tensor result = *this;
    result.shape[axis] = count;
    if (count > 0) {
        result.offset += static_cast<std::size_t>(first) * strides[axis] * size_of(dtype);
    }
    return result;
}

Tensor Tensor::select(int axis, int64_t index) const {
    Tensor result = slice(axis, index, 1);
    if (result.fault == nullptr) {
        for (Dims *dims : {&result.shape, &result.strides}) {
            std::shift_left(dims->values.begin() + axis, dims->values.end(), 1);
            dims->values.back() = 0;
            dims->rank--;
        }
    }
    return result;
}

Tensor Tensor::transpose(int axis, int other) const {
    if (!has_axis(*this, axis) || !has_axis(*this, other)) {
        return faulty(*this, "was transposed on an axis that it lacks");
    }
    Tensor result = *this;
    std::swap(result.shape[axis], result.shape[other]);
    std::swap(result.strides[axis], result.strides[other]);
    return result;
}

Tensor Tensor::reshape(const Dims &new_shape) const {
    Tensor result = *this;
    result.shape = new_shape;
    result.strides = dense_strides(new_shape);
    if (rank() > max_rank || result.rank() > max_rank || result.elements() != elements()) {
        return faulty(result, "was reshaped to another number of elements");
    }
    if (elements() == 0) {
        return result;
    }
    // From the last axis on, deal the elements of evenly spaced runs of old axes out to the new axes.
    int old_axis = rank() - 1;
    int64_t run = 1;
    int64_t stride = 1;
    for (int axis = result.rank() - 1; axis >= 0; axis--) {
        for (; run % new_shape[axis] != 0; old_axis--) {
            if (run == 1) {
                stride = strides[old_axis];
            } else if (shape[old_axis] > 1 && strides[old_axis] != saturating_product(stride, run)) {
                return faulty(result, "was reshaped across axes that do not follow each other in memory");
            }
            run *= shape[old_axis];
        }
        result.strides[axis] = stride;
        stride = saturating_product(stride, new_shape[axis]);
        run /= new_shape[axis];
    }
    return result;
}

int64_t Tensor::elements() const {
    int64_t count = 1;
    for (const int64_t size : shape) {
        count = saturating_product(count, std::max<int64_t>(size, 0));
    }
    return count;
}

bool Tensor::dense() const {
    const Dims wanted = dense_strides(shape);
    for (int axis = 0; has_axis(*this, axis); axis++) {
        if (shape[axis] > 1 && strides[axis] != wanted[axis]) {
            return elements() == 0;
        }
    }
    return true;
}

} // namespace trefoil
