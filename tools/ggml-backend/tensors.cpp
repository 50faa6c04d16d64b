#include "ggml-backend/tensors.h"

#include <algorithm>
#include <map>

#include "ggml-backend/failure.h"

namespace trefoil::ggml {

DType dtype_of(const ggml_tensor *tensor) {
    static const std::map<ggml_type, DType> dtypes{{GGML_TYPE_F32, DType::f32},
                                                   {GGML_TYPE_F16, DType::f16},
                                                   {GGML_TYPE_BF16, DType::bf16},
                                                   {GGML_TYPE_I32, DType::i32},
                                                   {GGML_TYPE_I64, DType::i64}};
    if (ggml_is_quantized(tensor->type)) {
        return DType::u8;
    }
    need(dtypes.contains(tensor->type), "another type");
    return dtypes.at(tensor->type);
}

std::optional<WeightFormat> format_of(const ggml_tensor *tensor) {
    static const std::map<ggml_type, WeightType> types{
        {GGML_TYPE_F32, WeightType::f32},       {GGML_TYPE_F16, WeightType::f16},
        {GGML_TYPE_BF16, WeightType::bf16},     {GGML_TYPE_Q4_0, WeightType::q4_0},
        {GGML_TYPE_Q4_1, WeightType::q4_1},     {GGML_TYPE_Q5_0, WeightType::q5_0},
        {GGML_TYPE_Q8_0, WeightType::q8_0},     {GGML_TYPE_Q4_K, WeightType::q4_k},
        {GGML_TYPE_Q5_K, WeightType::q5_k},     {GGML_TYPE_Q6_K, WeightType::q6_k},
        {GGML_TYPE_IQ4_NL, WeightType::iq4_nl}, {GGML_TYPE_MXFP4, WeightType::mxfp4}};
    const auto found = types.find(tensor->type);
    return found == types.end()
               ? std::nullopt
               : std::optional(WeightFormat{.type = found->second, .n = tensor->ne[1], .k = tensor->ne[0]});
}

KvFormat kv_format_of(const ggml_tensor *tensor) {
    if (tensor->type == GGML_TYPE_Q8_0 || tensor->type == GGML_TYPE_Q4_0) {
        return tensor->type == GGML_TYPE_Q8_0 ? KvFormat::q8_0 : KvFormat::q4_0;
    }
    need(!ggml_is_quantized(tensor->type), "a cache of floats, Q8_0 or Q4_0");
    return KvFormat::floats;
}

Tensor raw_matrix(const Buffer &buffer, const WeightFormat &format, std::size_t matrix_bytes, int64_t index) {
    const DType dtype = format.type == WeightType::f32    ? DType::f32
                        : format.type == WeightType::f16  ? DType::f16
                        : format.type == WeightType::bf16 ? DType::bf16
                                                          : DType::u8;
    return {buffer,
            dtype,
            {format.n, static_cast<int64_t>(matrix_bytes / size_of(dtype)) / format.n},
            index * matrix_bytes};
}

Tensor reshaped(const Tensor &tensor, const Dims &shape) {
    const Tensor made = tensor.reshape(shape);
    need(made.fault == nullptr, "rows at even strides");
    return made;
}

Tensor as_vector(const Tensor &tensor) {
    need(tensor.dense(), "a dense vector");
    return reshaped(tensor, {tensor.elements()});
}

bool has_aligned_rows(const Tensor &tensor) {
    return tensor.offset % 16 == 0 &&
           std::all_of(tensor.strides.begin(), tensor.strides.end() - 1,
                       [&](int64_t stride) { return stride * size_of(tensor.dtype) % 16 == 0; });
}

void by_matrices(const std::vector<Tensor> &views,
                 const std::function<void(const std::vector<Tensor> &)> &work) {
    for (std::vector<std::vector<Tensor>> waiting{views}; !waiting.empty();) {
        const std::vector<Tensor> next = std::move(waiting.back());
        waiting.pop_back();
        const auto each = [&](const auto &change) {
            std::vector<Tensor> parts(next.size());
            std::ranges::transform(next, parts.begin(), change);
            return parts;
        };
        const std::vector<Tensor> joined = each([](const Tensor &view) {
            const int64_t width = view.shape[view.rank() - 1];
            return view.reshape({view.elements() / width, width});
        });
        if (std::ranges::none_of(joined, &Tensor::fault)) {
            work(joined);
            continue;
        }
        for (int64_t i = 0; i < next[0].shape[0]; i++) {
            waiting.push_back(each([&](const Tensor &view) { return view.select(0, i); }));
        }
    }
}

void append_signature(std::string &text, const ggml_tensor *node) {
    const auto append = [&](const ggml_tensor *tensor) {
        append_bytes(text, tensor != nullptr ? tensor->type : GGML_TYPE_COUNT);
        if (tensor != nullptr) {
            append_bytes(text, tensor->ne);
            append_bytes(text, tensor->nb);
            append_bytes(text, tensor->view_offs % 16);
        }
    };
    append_bytes(text, node->op);
    append_bytes(text, node->op_params);
    append(node);
    std::ranges::for_each(node->src, append);
}

} // namespace trefoil::ggml
