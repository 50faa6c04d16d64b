#include <utility>

#include <ggml-impl.h>

#include "ggml-backend/nodes.h"

namespace trefoil::ggml {
namespace {

/// Two axes for each of the first two: the `groups` of the weights, and the matrices that share one of those.
Tensor grouped(Tensor view, const Tensor &groups) {
    const Dims shape = view.shape;
    const Dims strides = view.strides;
    const int64_t outer = shape[0] / groups.shape[0];
    const int64_t inner = shape[1] / groups.shape[1];
    view.shape = {groups.shape[0], outer, groups.shape[1], inner, shape[2], shape[3]};
    view.strides = {strides[0] * outer, strides[0], strides[1] * inner, strides[1], strides[2], strides[3]};
    return view;
}

void multiply_floats(Script &script, const ggml_tensor *node) {
    const Tensor w = script.view(node->src[0]);
    const Tensor x = script.view(node->src[1]);
    const auto as_it_lies = [&](const Tensor &view) {
        need(view.strides[3] == 1 || view.strides[2] == 1, "contiguous rows or columns");
        return grouped(view.strides[3] == 1 ? view : view.transpose(2, 3), w);
    };
    const Matmul::Args args{.a = as_it_lies(x), .b = as_it_lies(w), .out = grouped(script.rows(node), w)};
    const auto aligned = [](const Tensor &view) { return has_aligned_rows(view) && view.shape[5] % 8 == 0; };
    script.call(MatmulDesc{.dtype = x.dtype,
                           .b_dtype = w.dtype,
                           .out_dtype = args.out.dtype,
                           .compute = compute_of(node),
                           .ta = x.strides[3] != 1,
                           .tb = w.strides[3] == 1,
                           .m = Range::exactly(node->ne[1]),
                           .n = Range::exactly(node->ne[0]),
                           .batch = Range::exactly(node->ne[2] * node->ne[3]),
                           .aligned = aligned(args.a) && aligned(args.b)},
                args);
}

} // namespace

DType compute_of(const ggml_tensor *product) {
    const ggml_tensor *weights = product->src[0];
    if (ggml_get_op_params_i32(product, 0) == GGML_PREC_F32) {
        return DType::f32;
    }
    return ggml_is_quantized(weights->type) ? DType::f16 : dtype_of(weights);
}

LinearDesc linear_desc(const ggml_tensor *product, const WeightFormat &format, const Tensor &x) {
    return {.weights = format,
            .dtype = x.dtype,
            .out_dtype = dtype_of(product),
            .compute = compute_of(product),
            .rows = Range::exactly(x.shape[0]),
            .aligned = has_aligned_rows(x)};
}

void translate_mul_mat(Script &script, const ggml_tensor *node) {
    const ggml_tensor *w = node->src[0];
    if (!script.is_packed(w) && !ggml_is_quantized(w->type)) {
        multiply_floats(script, node);
        return;
    }
    const Tensor x = grouped(script.rows(node->src[1]), script.view(w));
    const Tensor out = grouped(script.rows(node), script.view(w));
    std::optional<Pending<LinearDesc>> linear;
    for (int64_t batch = 0; batch < w->ne[3]; batch++) {
        const PackedWeights stack = script.weights(w, batch);
        for (int64_t i = 0; i < w->ne[2]; i++) {
            by_matrices({x.select(0, batch).select(1, i), out.select(0, batch).select(1, i)},
                        [&](const std::vector<Tensor> &parts) {
                            if (!linear) {
                                LinearDesc desc = linear_desc(node, stack.format, parts[0]);
                                desc.aligned = has_aligned_rows(x);
                                linear = script.op(desc);
                            }
                            script.run(*linear, {.x = parts[0], .weights = stack.expert(i), .out = parts[1]});
                        });
        }
    }
}

void translate_mul_mat_id(Script &script, const ggml_tensor *node) {
    const Tensor x = script.rows(node->src[1]).select(0, 0);
    Tensor ids = script.view(node->src[2]).select(0, 0).select(0, 0);
    const int64_t top_k = ids.shape[1];
    need(x.shape[1] == 1 || x.shape[1] == top_k, "one row of x for each token, or for each of its experts");
    reshaped(x, {x.shape[0] * x.shape[1], x.shape[2]});
    if (!ids.dense()) {
        const Tensor strided = std::exchange(ids, script.temporary(DType::i32, ids.shape));
        script.call(ElementwiseDesc{.dtype = DType::i32}, {.a = strided, .out = ids});
    }
    const PackedWeights weights = script.weights(node->src[0]);
    script.call(ExpertsDesc{.linear = linear_desc(node, weights.format, x),
                            .experts = static_cast<int>(node->src[0]->ne[2]),
                            .top_k = static_cast<int>(top_k),
                            .shared_input = x.shape[1] == 1},
                {.x = x, .weights = weights, .ids = ids, .out = script.rows(node).select(0, 0)});
}

} // namespace trefoil::ggml
