#include "ggml-backend/nodes.h"

#include <algorithm>
#include <utility>

#include <ggml-impl.h>

namespace trefoil::ggml {
namespace {

using Parts = const std::vector<Tensor> &;

void combine(Script &script, Arithmetic op, const Tensor &a, const Tensor &b, const Tensor &out) {
    script.call(ElementwiseDesc{.op = op, .dtype = a.dtype, .b_dtype = b.dtype, .out_dtype = out.dtype},
                {a, b, out});
}

/// ggml repeats b along any axis that its size divides. Each such axis is cut in two, of which one
/// broadcasts.
void combine_repeating(Script &script, Arithmetic op, std::array<Tensor, 3> views) {
    const std::array<Tensor, 3> given = views;
    int rank = 0;
    const auto add_axis = [&](int axis, int64_t size, int64_t step, bool repeats) {
        if (size == 1) {
            return;
        }
        need(rank < max_rank, "fewer axes that repeat");
        for (std::size_t i = 0; i < views.size(); i++) {
            views[i].shape[rank] = size;
            views[i].strides[rank] = i == 1 && repeats ? 0 : given[i].strides[axis] * step;
        }
        rank++;
    };
    for (int axis = 0; axis < 4; axis++) {
        const int64_t own = given[1].shape[axis];
        add_axis(axis, given[2].shape[axis] / own, own, true);
        add_axis(axis, own, 1, false);
    }
    for (Tensor &view : views) {
        view.shape = Dims(std::span(view.shape.values).first(rank));
        view.strides = Dims(std::span(view.strides.values).first(rank));
    }
    combine(script, op, views[0], views[1], views[2]);
}

template <Arithmetic op> void translate_binary(Script &script, const ggml_tensor *node) {
    combine_repeating(script, op, {script.view(node->src[0]), script.view(node->src[1]), script.view(node)});
}

/// Two steps with the node's two parameters. The second is left out if it would change nothing.
void translate_steps(Script &script, const ggml_tensor *node, std::array<Arithmetic, 2> ops,
                     float idle_second) {
    const Tensor out = script.view(node);
    combine(script, ops[0], script.view(node->src[0]), script.constant({ggml_get_op_params_f32(node, 0)}),
            out);
    if (const float second = ggml_get_op_params_f32(node, 1); second != idle_second) {
        combine(script, ops[1], out, script.constant({second}), out);
    }
}

void translate_unary(Script &script, const ggml_tensor *node) {
    static const std::map<ggml_unary_op, Activation> activations{{GGML_UNARY_OP_RELU, Activation::relu},
                                                                 {GGML_UNARY_OP_GELU, Activation::gelu_tanh},
                                                                 {GGML_UNARY_OP_GELU_ERF, Activation::gelu},
                                                                 {GGML_UNARY_OP_SILU, Activation::silu}};
    const auto found = activations.find(ggml_get_unary_op(node));
    need(found != activations.end(), "another function");
    script.call(ElementwiseDesc{.act = found->second, .dtype = dtype_of(node)},
                {.a = script.view(node->src[0]), .out = script.view(node)});
}

ScatterDesc scatter_desc(const ggml_tensor *node, DType index_dtype) {
    const KvFormat format = kv_format_of(node);
    return {.width = node->ne[0],
            .dtype = dtype_of(node->src[0]),
            .out_dtype = format == KvFormat::floats ? std::optional(dtype_of(node)) : std::nullopt,
            .out_format = format,
            .index_dtype = index_dtype};
}

/// To or from blocks, which is how llama.cpp shifts a quantized cache.
void translate_conversion(Script &script, const ggml_tensor *node) {
    const ggml_tensor *source = node->src[0];
    need(ggml_are_same_shape(source, node), "one shape");
    // 16-bit floats often lie midway between two codes, where ggml's AVX kernel departs from its reference.
    need(node->type != GGML_TYPE_Q8_0 || source->type == GGML_TYPE_F32, "f32 values for Q8_0");
    const auto all_rows = [&](const ggml_tensor *tensor) {
        const Tensor view = script.rows(tensor);
        return reshaped(view, {ggml_nrows(tensor), view.shape[3]});
    };
    const Tensor rows = script.counting(ggml_nrows(node));
    if (ggml_is_quantized(node->type)) {
        script.call(scatter_desc(node, DType::i32),
                    {.x = all_rows(source), .indices = rows, .out = all_rows(node)});
        return;
    }
    need(all_rows(source).dense(), "dense blocks");
    PackedWeights table = script.weights(source).expert(0);
    table.format.n = ggml_nrows(node);
    table.bytes = all_rows(source);
    script.call(GatherDesc{.width = node->ne[0], .packed = table.format, .out_dtype = dtype_of(node)},
                {.weights = table, .indices = rows, .out = all_rows(node)});
}

void translate_copy(Script &script, const ggml_tensor *node) {
    if (ggml_is_quantized(node->type) || ggml_is_quantized(node->src[0]->type)) {
        translate_conversion(script, node);
        return;
    }
    Tensor from = script.view(node->src[0]);
    Tensor to = script.view(node);
    if (to.dense()) {
        to = reshaped(to, from.shape);
    } else {
        from = reshaped(from, to.shape);
    }
    script.call(ElementwiseDesc{.dtype = from.dtype, .out_dtype = to.dtype}, {.a = from, .out = to});
}

void translate_glu(Script &script, const ggml_tensor *node) {
    const bool separate = node->src[1] != nullptr;
    const bool swapped = !separate && ggml_get_op_params_i32(node, 1) != 0;
    GluDesc desc{.width = node->ne[0],
                 .dtype = dtype_of(node),
                 .gate = swapped ? Gate::second : Gate::first,
                 .halves = separate ? Halves::separate : Halves::joined};
    if (const std::optional<Activation> act = activation_of_glu(node)) {
        desc.act = *act;
    } else {
        need(ggml_get_glu_op(node) == GGML_GLU_OP_SWIGLU_OAI, "another function");
        desc.clamp = {ggml_get_op_params_f32(node, 2), ggml_get_op_params_f32(node, 3)};
    }
    const auto glu = script.op(desc);
    const Tensor x = script.rows(node->src[0]).slice(3, 0, (separate ? 1 : 2) * desc.width);
    by_matrices({x, script.rows(node), script.rows(node->src[separate ? 1 : 0])}, [&](Parts parts) {
        script.run(glu, {.x = parts[0], .out = parts[1], .second = separate ? parts[2] : Tensor()});
    });
}

template <NormKind kind> void translate_norm(Script &script, const ggml_tensor *node) {
    const auto norm = script.op(NormDesc{.width = node->ne[0],
                                         .kind = kind,
                                         .eps = ggml_get_op_params_f32(node, 0),
                                         .dtype = dtype_of(node),
                                         .gamma = false});
    by_matrices({script.rows(node->src[0]), script.rows(node)},
                [&](Parts parts) { script.run(norm, {.x = parts[0], .out = parts[1]}); });
}

void translate_softmax(Script &script, const ggml_tensor *node) {
    need(ggml_get_op_params_f32(node, 1) == 0 && node->src[2] == nullptr, "no slopes and no sinks");
    Tensor x = script.rows(node->src[0]);
    const Tensor out = script.rows(node);
    float scale = ggml_get_op_params_f32(node, 0);
    if (const ggml_tensor *mask = node->src[1]) {
        // ggml may have given the node its mask's memory.
        const Tensor scaled = mask->data == node->data ? script.temporary(x.dtype, x.shape) : out;
        combine(script, Arithmetic::mul, std::exchange(x, out), script.constant({std::exchange(scale, 1)}),
                scaled);
        combine_repeating(script, Arithmetic::add, {scaled, script.view(mask).slice(2, 0, node->ne[1]), out});
    }
    const auto softmax = script.op(SoftmaxDesc{.width = node->ne[0], .dtype = x.dtype, .scale = scale});
    by_matrices({x, out}, [&](Parts parts) { script.run(softmax, {parts[0], parts[1]}); });
}

void translate_sum_rows(Script &script, const ggml_tensor *node) {
    const Tensor x = script.rows(node->src[0]);
    script.call(MatmulDesc{.dtype = x.dtype,
                           .b_dtype = DType::f32,
                           .m = Range::exactly(x.shape[2]),
                           .n = Range::exactly(1),
                           .batch = Range::exactly(x.shape[0] * x.shape[1])},
                {.a = x,
                 .b = script.constant(std::vector<float>(x.shape[3], 1)).reshape({x.shape[3], 1}),
                 .out = script.rows(node)});
}

void translate_top_k(Script &script, const ggml_tensor *node) {
    need(node->op == GGML_OP_TOP_K || ggml_get_op_params_i32(node, 0) == GGML_SORT_ORDER_DESC,
         "the largest first");
    need(node->ne[0] <= 1024, "fewer values");
    const Tensor x = script.rows(node->src[0]);
    const Tensor indices = script.rows(node);
    const auto top_k =
        script.op(TopKDesc{.width = x.shape[3], .k = static_cast<int>(node->ne[0]), .dtype = x.dtype});
    by_matrices({x, script.temporary(DType::f32, indices.shape), indices},
                [&](Parts parts) { script.run(top_k, {parts[0], parts[1], parts[2]}); });
}

void translate_get_rows(Script &script, const ggml_tensor *node) {
    const ggml_tensor *table = node->src[0];
    const Tensor indices = script.rows(node->src[1]).select(0, 0);
    const Tensor out = script.rows(node);
    GatherDesc desc{.width = node->ne[0], .out_dtype = out.dtype};
    if (!script.is_packed(table) && !ggml_is_quantized(table->type)) {
        desc.dtype = dtype_of(table);
        const auto gather = script.op(desc);
        for (int64_t i = 0; i < out.shape[0]; i++) {
            script.run(gather, {.table = script.rows(table).select(0, i),
                                .indices = indices.select(0, i),
                                .out = out.select(0, i)});
        }
        return;
    }
    desc.packed = script.weights(table).format;
    const auto gather = script.op(desc);
    for (int64_t i = 0; i < out.shape[0]; i++) {
        for (int64_t j = 0; j < out.shape[1]; j++) {
            script.run(gather, {.weights = script.weights(table, i).expert(j),
                                .indices = indices.select(0, i).select(0, j),
                                .out = out.select(0, i).select(0, j)});
        }
    }
}

void translate_set_rows(Script &script, const ggml_tensor *node) {
    const Tensor x = script.rows(node->src[0]);
    const Tensor indices = script.rows(node->src[1]).select(0, 0);
    const Tensor out = script.rows(node);
    const auto scatter = script.op(scatter_desc(node, indices.dtype));
    for (int64_t i = 0; i < out.shape[0]; i++) {
        for (int64_t j = 0; j < out.shape[1]; j++) {
            script.run(scatter,
                       {.x = x.select(0, i).select(0, j),
                        .indices = indices.select(0, i % indices.shape[0]).select(0, j % indices.shape[1]),
                        .out = out.select(0, i).select(0, j)});
        }
    }
}

/// Adds to each row the bias of its expert.
void translate_add_id(Script &script, const ggml_tensor *node) {
    const Tensor table = script.rows(node->src[1]).select(0, 0).select(0, 0);
    const Tensor out = script.view(node).select(0, 0);
    const Tensor biases = script.temporary(table.dtype, out.shape);
    script.call(
        GatherDesc{.width = node->ne[0], .dtype = table.dtype},
        {.table = table, .indices = script.rows(node->src[2]).select(0, 0).select(0, 0), .out = biases});
    combine(script, Arithmetic::add, script.view(node->src[0]).select(0, 0), biases, out);
}

} // namespace

std::optional<Activation> activation_of_glu(const ggml_tensor *node) {
    static const std::map<ggml_glu_op, Activation> activations{{GGML_GLU_OP_REGLU, Activation::relu},
                                                               {GGML_GLU_OP_GEGLU, Activation::gelu_tanh},
                                                               {GGML_GLU_OP_GEGLU_ERF, Activation::gelu},
                                                               {GGML_GLU_OP_SWIGLU, Activation::silu}};
    const auto found = activations.find(ggml_get_glu_op(node));
    return found == activations.end() ? std::nullopt : std::optional(found->second);
}

bool does_nothing(const ggml_tensor *node) {
    return ggml_op_is_empty(node->op) || ggml_is_empty(node->op == GGML_OP_SET_ROWS ? node->src[0] : node);
}

void translate(Script &script, const ggml_tensor *node) {
    using Node = const ggml_tensor *;
    static const std::map<ggml_op, void (*)(Script &, Node)> translators{
        {GGML_OP_ADD, translate_binary<Arithmetic::add>},
        {GGML_OP_SUB, translate_binary<Arithmetic::sub>},
        {GGML_OP_MUL, translate_binary<Arithmetic::mul>},
        {GGML_OP_DIV, translate_binary<Arithmetic::div>},
        {GGML_OP_SCALE,
         [](Script &s, Node n) { translate_steps(s, n, {Arithmetic::mul, Arithmetic::add}, 0); }},
        {GGML_OP_CLAMP,
         [](Script &s, Node n) { translate_steps(s, n, {Arithmetic::max, Arithmetic::min}, INFINITY); }},
        {GGML_OP_UNARY, translate_unary},
        {GGML_OP_CPY, translate_copy},
        {GGML_OP_CONT, translate_copy},
        {GGML_OP_DUP, translate_copy},
        {GGML_OP_GLU, translate_glu},
        {GGML_OP_RMS_NORM, translate_norm<NormKind::rms>},
        {GGML_OP_NORM, translate_norm<NormKind::layer>},
        {GGML_OP_SOFT_MAX, translate_softmax},
        {GGML_OP_SUM_ROWS, translate_sum_rows},
        {GGML_OP_ARGSORT, translate_top_k},
        {GGML_OP_TOP_K, translate_top_k},
        {GGML_OP_GET_ROWS, translate_get_rows},
        {GGML_OP_SET_ROWS, translate_set_rows},
        {GGML_OP_ADD_ID, translate_add_id},
        {GGML_OP_MUL_MAT, translate_mul_mat},
        {GGML_OP_MUL_MAT_ID, translate_mul_mat_id},
        {GGML_OP_ROPE, [](Script &s, Node n) { translate_rope(s, n); }},
        {GGML_OP_FLASH_ATTN_EXT, translate_flash_attention}};
    const auto found = translators.find(node->op);
    need(found != translators.end(), "another op");
    need(std::ranges::none_of(node->src,
                              [](Node source) { return source != nullptr && ggml_is_empty(source); }),
         "sources with elements");
    script.begin("node", {node});
    found->second(script, node);
}

} // namespace trefoil::ggml
