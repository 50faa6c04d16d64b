#include "ggml-backend/fusions.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <ggml-impl.h>

#include "ggml-backend/nodes.h"
#include "ggml-backend/storage.h"

namespace trefoil::ggml {
namespace {

using Nodes = std::span<const Node>;

// ggml gives a node memory that only earlier nodes still needed, so a fused call may find its output on its
// input.
bool apart(const ggml_tensor *a, const ggml_tensor *b) {
    return a->buffer != b->buffer || offset_of(a) + ggml_nbytes(a) <= offset_of(b) ||
           offset_of(b) + ggml_nbytes(b) <= offset_of(a);
}

bool same_or_apart(const ggml_tensor *a, const ggml_tensor *b) {
    return apart(a, b) || (a->data == b->data && ggml_are_same_layout(a, b));
}

bool is_f32_vector(const ggml_tensor *tensor, int64_t width) {
    return tensor->type == GGML_TYPE_F32 && ggml_is_contiguous(tensor) && tensor->ne[0] == width &&
           ggml_nrows(tensor) == 1;
}

bool is_dense_f32(const ggml_tensor *tensor) {
    return tensor->type == GGML_TYPE_F32 && ggml_is_contiguous(tensor);
}

/// If node `at` is an `op` of the one before, which nothing else reads: its other operand.
const ggml_tensor *other_operand(Nodes nodes, std::size_t at, ggml_op op) {
    if (at >= nodes.size() || nodes[at].tensor->op != op || nodes[at - 1].readers != 1) {
        return nullptr;
    }
    const ggml_tensor *node = nodes[at].tensor;
    const ggml_tensor *before = nodes[at - 1].tensor;
    if (!is_dense_f32(node) || !ggml_are_same_shape(node, before)) {
        return nullptr;
    }
    return node->src[0] == before ? node->src[1] : node->src[1] == before ? node->src[0] : nullptr;
}

/// The same for an addition that a call can take as its residual.
const ggml_tensor *residual_at(Nodes nodes, std::size_t at) {
    const ggml_tensor *other = other_operand(nodes, at, GGML_OP_ADD);
    return other != nullptr && is_dense_f32(other) && ggml_are_same_shape(other, nodes[at].tensor) &&
                   same_or_apart(nodes[at].tensor, other)
               ? other
               : nullptr;
}

Tensor matrix_of(const Script &script, const ggml_tensor *tensor) {
    return reshaped(script.rows(tensor), {ggml_nrows(tensor), tensor->ne[0]});
}

/// Products of one x that follow each other, after the two nodes of its norm if there is one.
class Products {
  public:
    Products(Script &script, Nodes nodes, const std::optional<Norming> &norming)
        : script_(script), nodes_(nodes), norming_(norming), first_(norming ? 2 : 0), end_(first_) {
        while (end_ < std::min(nodes.size(), first_ + ProjectionsDesc::max_outputs) &&
               joins(nodes[end_].tensor)) {
            end_++;
        }
    }

    /// Returns how many nodes it took, which may be none.
    std::size_t translate() {
        const std::size_t count = end_ - first_;
        if (count == 0 || (norming_ && (product(0)->src[1] != nodes_[1].tensor ||
                                        !std::cmp_equal(nodes_[1].readers, count)))) {
            return 0;
        }
        return count == 1 ? single() : is_gated() ? gated() : side_by_side();
    }

  private:
    [[nodiscard]] const ggml_tensor *product(std::size_t index) const {
        return nodes_[first_ + index].tensor;
    }
    [[nodiscard]] const ggml_tensor *x() const { return norming_ ? norming_->x : product(0)->src[1]; }

    [[nodiscard]] bool joins(const ggml_tensor *node) const {
        if (node->op != GGML_OP_MUL_MAT || node->src[1] != product(0)->src[1] || !is_dense_f32(x())) {
            return false;
        }
        const ggml_tensor *w = node->src[0];
        return ggml_is_matrix(w) && (script_.is_packed(w) || ggml_is_quantized(w->type)) &&
               compute_of(node) == compute_of(product(0));
    }

    [[nodiscard]] bool may_write(const ggml_tensor *out) const {
        return apart(out, x()) && (!norming_ || apart(out, norming_->gamma)) &&
               std::ranges::all_of(nodes_.subspan(first_, end_ - first_),
                                   [&](const Node &node) { return apart(out, node.tensor->src[0]); });
    }

    [[nodiscard]] std::pair<LinearDesc, Linear::Args> linear(const ggml_tensor *node,
                                                             const ggml_tensor *out) const {
        Linear::Args args{.x = matrix_of(script_, x()),
                          .weights = script_.weights(node->src[0]).expert(0),
                          .out = matrix_of(script_, out)};
        LinearDesc desc = linear_desc(node, args.weights.format, args.x);
        if (norming_) {
            desc.norm_eps = norming_->eps;
            args.gamma = as_vector(script_.view(norming_->gamma));
        }
        return {desc, args};
    }

    /// With a bias, a residual or both.
    std::size_t single() {
        std::size_t end = end_;
        const ggml_tensor *bias = other_operand(nodes_, end, GGML_OP_ADD);
        if (bias != nullptr &&
            (residual_at(nodes_, end) != nullptr || !is_f32_vector(bias, product(0)->ne[0]))) {
            bias = nullptr;
        }
        end += bias != nullptr ? 1 : 0;
        const ggml_tensor *residual = residual_at(nodes_, end);
        end += residual != nullptr ? 1 : 0;
        const ggml_tensor *out = nodes_[end - 1].tensor;
        if (!may_write(out) || (bias != nullptr && !apart(out, bias))) {
            return 0;
        }
        script_.begin(bias != nullptr ? "biased" : "single", tensors_of(nodes_.first(end)));
        auto [desc, args] = linear(product(0), out);
        if (bias != nullptr) {
            desc.bias = DType::f32;
            args.bias = as_vector(script_.view(bias));
        }
        if (residual != nullptr) {
            desc.residual = DType::f32;
            args.residual = matrix_of(script_, residual);
        }
        script_.call(desc, args);
        return end;
    }

    [[nodiscard]] bool is_gated() const {
        if (end_ - first_ != 2 || end_ == nodes_.size() || nodes_[first_].readers != 1 ||
            nodes_[first_ + 1].readers != 1) {
            return false;
        }
        const ggml_tensor *glu = nodes_[end_].tensor;
        return glu->op == GGML_OP_GLU && activation_of_glu(glu) &&
               std::ranges::is_permutation(std::span(glu->src).first(2),
                                           std::array{product(0), product(1)}) &&
               may_write(glu);
    }

    std::size_t gated() {
        const ggml_tensor *glu = nodes_[end_].tensor;
        script_.begin(glu->src[0] == product(0) ? "gate first" : "gate second",
                      tensors_of(nodes_.first(end_ + 1)));
        auto [desc, args] = linear(glu->src[1], glu);
        args.gate = script_.weights(glu->src[0]->src[0]).expert(0);
        desc.gated = true;
        desc.act = activation_of_glu(glu).value();
        if (args.gate.format != desc.weights) {
            desc.gate_format = args.gate.format;
        }
        script_.call(desc, args);
        return end_ + 1;
    }

    std::size_t side_by_side() {
        const auto [shared, first] = linear(product(0), product(0));
        ProjectionsDesc desc{.dtype = shared.dtype,
                             .compute = shared.compute,
                             .norm_eps = shared.norm_eps,
                             .rows = shared.rows,
                             .aligned = shared.aligned};
        Projections::Args args{.x = first.x, .gamma = first.gamma};
        for (std::size_t i = 0; i < end_ - first_; i++) {
            if (!may_write(product(i))) {
                return 0;
            }
            const Linear::Args own = linear(product(i), product(i)).second;
            desc.outputs.push_back({own.weights.format});
            args.outputs.at(i) = {.weights = own.weights, .out = own.out};
        }
        script_.begin("side by side", tensors_of(nodes_.first(end_)));
        script_.call(desc, args);
        return end_;
    }

    Script &script_;
    Nodes nodes_;
    std::optional<Norming> norming_;
    std::size_t first_;
    std::size_t end_;
};

std::size_t translate_normed(Script &script, Nodes nodes, const Norming &norming) {
    if (const std::size_t taken = Products(script, nodes, norming).translate(); taken > 0) {
        return taken;
    }
    const auto may_write = [&](const ggml_tensor *out) {
        return same_or_apart(out, norming.x) && apart(out, norming.gamma);
    };
    if (other_operand(nodes, 2, GGML_OP_ROPE) != nullptr && !turns_nothing(nodes[2].tensor) &&
        may_write(nodes[2].tensor)) {
        script.begin("rope", tensors_of(nodes.first(3)));
        translate_rope(script, nodes[2].tensor, norming);
        return 3;
    }
    const ggml_tensor *residual = residual_at(nodes, 2);
    const std::size_t count = residual != nullptr && may_write(nodes[2].tensor) ? 3 : 2;
    const ggml_tensor *out = nodes[count - 1].tensor;
    if (!may_write(out)) {
        return 0;
    }
    script.begin("norm", tensors_of(nodes.first(count)));
    const auto norm = script.op(NormDesc{.width = out->ne[0],
                                         .eps = norming.eps,
                                         .dtype = DType::f32,
                                         .add = count == 3 ? ResidualAdd::after : ResidualAdd::none});
    by_matrices({script.rows(norming.x), script.rows(out), script.rows(count == 3 ? residual : out)},
                [&](const std::vector<Tensor> &parts) {
                    script.run(norm, {.x = parts[0],
                                      .gamma = as_vector(script.view(norming.gamma)),
                                      .residual = count == 3 ? parts[2] : Tensor(),
                                      .out = parts[1]});
                });
    return count;
}

} // namespace

std::vector<const ggml_tensor *> tensors_of(std::span<const Node> nodes) {
    return {std::from_range, nodes | std::views::transform(&Node::tensor)};
}

std::size_t translate_next(Script &script, Nodes nodes) {
    const ggml_tensor *first = nodes[0].tensor;
    const ggml_tensor *gamma = first->op == GGML_OP_RMS_NORM ? other_operand(nodes, 1, GGML_OP_MUL) : nullptr;
    const std::size_t taken =
        gamma != nullptr && is_f32_vector(gamma, first->ne[0])
            ? translate_normed(script, nodes, {first->src[0], gamma, ggml_get_op_params_f32(first, 0)})
            : Products(script, nodes, std::nullopt).translate();
    if (taken == 0) {
        translate(script, first);
    }
    return std::max<std::size_t>(taken, 1);
}

void gather_products(std::span<ggml_tensor *> nodes) {
    constexpr std::size_t reach = 16; // Nodes.
    const auto is_product = [](const ggml_tensor *node) {
        return node->op == GGML_OP_MUL_MAT && node->src[0]->op == GGML_OP_NONE &&
               node->src[0]->view_src == nullptr;
    };
    for (std::size_t at = 0; at < nodes.size(); at++) {
        for (std::size_t later = at + 1; is_product(nodes[at]) && later < std::min(at + reach, nodes.size());
             later++) {
            if (nodes[later]->view_src != nullptr && !does_nothing(nodes[later])) {
                break; // It works in place, perhaps on x.
            }
            if (is_product(nodes[later]) && nodes[later]->src[1] == nodes[at]->src[1]) {
                std::ranges::rotate(nodes.subspan(at + 1, later - at),
                                    nodes.begin() + static_cast<int>(later));
                break;
            }
        }
    }
}

} // namespace trefoil::ggml
