// ggml's types and tensors in Trefoil's terms. Shapes are ggml's, reversed.
#pragma once

#include <functional>

#include <ggml.h>

#include "trefoil/trefoil.h"

namespace trefoil::ggml {

/// u8 for blocks.
DType dtype_of(const ggml_tensor *tensor);
/// Of one matrix, if Trefoil has its type.
std::optional<WeightFormat> format_of(const ggml_tensor *tensor);
KvFormat kv_format_of(const ggml_tensor *tensor);

/// Matrix `index` of a stack that lies at the start of a buffer as ggml has it.
Tensor raw_matrix(const Buffer &buffer, const WeightFormat &format, std::size_t matrix_bytes, int64_t index);

/// Declines the node unless the view can take that shape.
Tensor reshaped(const Tensor &tensor, const Dims &shape);
Tensor as_vector(const Tensor &tensor);
bool has_aligned_rows(const Tensor &tensor);

/// Calls `work` on as few runs of rows as the strides allow. The views differ only in their last axis.
void by_matrices(const std::vector<Tensor> &views,
                 const std::function<void(const std::vector<Tensor> &)> &work);

template <class Value> void append_bytes(std::string &text, const Value &value) {
    text.append(reinterpret_cast<const char *>(&value), sizeof value);
}
/// All of a node and its sources that a descriptor can depend on, but for whether weights are packed.
void append_signature(std::string &text, const ggml_tensor *node);

} // namespace trefoil::ggml
