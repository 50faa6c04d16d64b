// From ggml's nodes to calls. Each of these throws a Failure for what it cannot do exactly.
#pragma once

#include "ggml-backend/script.h"

namespace trefoil::ggml {

/// Whether a node only names memory, or has no elements.
bool does_nothing(const ggml_tensor *node);
void translate(Script &script, const ggml_tensor *node);

/// An RMS norm of `x` and its product with `gamma`, which a later node takes in.
struct Norming {
    const ggml_tensor *x = nullptr;
    const ggml_tensor *gamma = nullptr;
    float eps = 0;
};

// products.cpp
/// ggml's own backends round x to the weights' type, or below.
DType compute_of(const ggml_tensor *product);
/// For a product's weights and x, with nothing fused.
LinearDesc linear_desc(const ggml_tensor *product, const WeightFormat &format, const Tensor &x);
void translate_mul_mat(Script &script, const ggml_tensor *node);
void translate_mul_mat_id(Script &script, const ggml_tensor *node);

// attention.cpp
/// With such a node llama.cpp asks where the factors of its frequencies may lie. It takes no `norming`.
bool turns_nothing(const ggml_tensor *rope);
void translate_rope(Script &script, const ggml_tensor *node, const std::optional<Norming> &norming = {});
void translate_flash_attention(Script &script, const ggml_tensor *node);

// nodes.cpp
/// Empty for a form that is no plain activation of the gate.
std::optional<Activation> activation_of_glu(const ggml_tensor *node);

} // namespace trefoil::ggml
