#include <algorithm>
#include <bit>
#include <cmath>

#include <ggml-impl.h>

#include "ggml-backend/nodes.h"

namespace trefoil::ggml {
namespace {

/// The row of positions that turns a pair. Sections lie end to end, or take turns.
int axis_of(int pair, std::span<const int32_t, 4> sections, bool interleaved) {
    int place = pair % (sections[0] + sections[1] + sections[2] + sections[3]);
    if (interleaved) {
        return place / 3 < sections[place % 3] ? place % 3 : 3;
    }
    int axis = 0;
    while (place >= sections[axis]) {
        place -= sections[axis++];
    }
    return axis;
}

/// YaRN keeps the fast frequencies, stretches the slow ones, and blends those between two pairs.
RotationDesc rotation_of(const ggml_tensor *node) {
    const auto real = [&](uint32_t index) { return ggml_get_op_params_f32(node, index); };
    const int rotary = ggml_get_op_params_i32(node, 1);
    const int mode = ggml_get_op_params_i32(node, 2);
    const bool has_axes = mode == GGML_ROPE_TYPE_MROPE || mode == GGML_ROPE_TYPE_IMROPE;
    need(has_axes || mode == GGML_ROPE_TYPE_NORMAL || mode == GGML_ROPE_TYPE_NEOX, "another mode");
    const float theta = real(5);
    const float stretch = real(6);
    const float yarn = real(7);
    std::array<float, 2> blend{};
    ggml_rope_yarn_corr_dims(rotary, ggml_get_op_params_i32(node, 4), theta, real(9), real(10), blend.data());

    RotationDesc rotation{.rotary = rotary,
                          .pairing = mode == GGML_ROPE_TYPE_NORMAL ? Pairing::adjacent : Pairing::half,
                          .magnitude = real(8) * (yarn != 0 ? 1 - 0.1F * std::log(stretch) : 1),
                          .factors = node->src[2] != nullptr};
    for (int pair = 0; pair < rotary / 2; pair++) {
        const double slowness =
            std::clamp((pair - double{blend[0]}) / std::max(blend[1] - blend[0], 1e-3F), 0.0, 1.0);
        const double kept = yarn != 0 ? yarn * (1 - slowness) : 0;
        rotation.frequencies.push_back(std::pow(theta, -2.0 * pair / rotary) * std::lerp(stretch, 1, kept));
        if (has_axes) {
            rotation.axes.push_back(
                axis_of(pair, std::span(node->op_params).subspan<11, 4>(), mode == GGML_ROPE_TYPE_IMROPE));
        }
    }
    return rotation;
}

/// ALiBi's, as its paper extends them to any number of heads.
std::vector<float> slopes_of(int64_t heads, float max_bias) {
    const auto regular = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(heads)));
    std::vector<float> slopes;
    for (int64_t head = 0; head < heads; head++) {
        const double step =
            head < regular ? static_cast<double>(head + 1) : static_cast<double>(head - regular) + 0.5;
        slopes.push_back(static_cast<float>(std::exp2(-max_bias * step / static_cast<double>(regular))));
    }
    return slopes;
}

} // namespace

bool turns_nothing(const ggml_tensor *rope) { return ggml_get_op_params_i32(rope, 1) == 0; }

void translate_rope(Script &script, const ggml_tensor *node, const std::optional<Norming> &norming) {
    const Tensor x = script.rows(norming ? norming->x : node->src[0]);
    const Tensor out = script.rows(node);
    if (turns_nothing(node)) {
        script.call(ElementwiseDesc{.dtype = x.dtype}, {.a = x, .out = out});
        return;
    }
    const int64_t tokens = x.shape[1];
    RopeDesc desc{.heads = static_cast<int>(x.shape[2]),
                  .dim = static_cast<int>(x.shape[3]),
                  .dtype = x.dtype,
                  .rotation = rotation_of(node),
                  .tokens = Range::exactly(tokens)};
    RotationDesc::Args rotation{.positions = as_vector(script.view(node->src[1]))};
    if (!desc.rotation.axes.empty()) {
        rotation.positions = reshaped(rotation.positions, {4, tokens});
    }
    if (desc.rotation.factors) {
        rotation.factors = as_vector(script.view(node->src[2])).slice(0, 0, desc.rotation.rotary / 2);
    }
    if (norming) {
        desc.rotation.q_eps = norming->eps;
        rotation.q_gamma = as_vector(script.view(norming->gamma));
    }
    const auto rope = script.op(desc);
    for (int64_t batch = 0; batch < x.shape[0]; batch++) {
        script.run(rope, {.q = x.select(0, batch), .rotation = rotation, .q_out = out.select(0, batch)});
    }
}

/// A node's precision is that of its sums, which are always f32 here. ggml rounds q to the keys' type
/// regardless.
void translate_flash_attention(Script &script, const ggml_tensor *node) {
    const ggml_tensor *keys = node->src[1];
    const ggml_tensor *values = node->src[2];
    const ggml_tensor *mask = node->src[3];
    const ggml_tensor *sinks = node->src[4];
    need(keys->type == values->type && keys->ne[2] == values->ne[2],
         "keys and values of one type, with as many heads");
    Attention::Args args{.q = script.rows(node->src[0]).transpose(1, 2),
                         .k = script.rows(keys).transpose(1, 2),
                         .v = script.rows(values).transpose(1, 2),
                         .out = script.rows(node)};
    const int64_t batch = args.q.shape[0];
    const int64_t queries = args.q.shape[1];
    const int64_t heads = args.q.shape[2];
    need(keys->ne[3] == batch && values->ne[3] == batch, "keys for each sequence");
    const KvFormat format = kv_format_of(keys);
    const float max_bias = ggml_get_op_params_f32(node, 1);
    AttentionDesc desc{.heads = static_cast<int>(heads),
                       .kv_heads = static_cast<int>(keys->ne[2]),
                       .dim = static_cast<int>(keys->ne[0]),
                       .dim_v = static_cast<int>(values->ne[0]),
                       .dtype = args.q.dtype,
                       .kv_format = format,
                       .out_dtype = args.out.dtype,
                       .compute = DType::f16,
                       .scale = ggml_get_op_params_f32(node, 0),
                       .softcap = ggml_get_op_params_f32(node, 2),
                       .sinks = sinks != nullptr,
                       .slopes = max_bias > 0,
                       .queries = Range::exactly(queries),
                       .aligned = has_aligned_rows(args.k) && has_aligned_rows(args.v)};
    if (format == KvFormat::floats) {
        desc.compute = desc.kv_dtype = args.k.dtype;
    }
    if (mask != nullptr) {
        need((mask->ne[2] == 1 || mask->ne[2] == heads) && (mask->ne[3] == 1 || mask->ne[3] == batch) &&
                 mask->ne[1] >= queries && mask->ne[0] >= keys->ne[1],
             "one mask, or one for each head or sequence");
        args.mask = script.rows(mask).slice(2, 0, queries);
        desc.mask = args.mask.dtype;
    }
    if (desc.sinks) {
        args.sinks = as_vector(script.view(sinks));
    }
    if (desc.slopes) {
        args.slopes = script.constant(slopes_of(heads, max_bias));
    }
    script.call(desc, args);
}

} // namespace trefoil::ggml
