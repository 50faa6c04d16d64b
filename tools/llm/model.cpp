#include "llm/model.h"

#include <format>
#include <map>

#include "support/errors.h"
#include "support/statistics.h"

namespace trefoil::llm {
namespace {

using tools::must;

class Loader {
  public:
    Loader(const Device &device, const Config &config, const Checkpoint &checkpoint, DType dtype)
        : device_(device), stream_(must(Stream::create(device))), config_(config), checkpoint_(checkpoint),
          dtype_(dtype) {}

    PackedWeights matrix(const std::string &name, int64_t n, int64_t k) {
        return pack(checkpoint_.matrix(name + ".weight", n, k));
    }

    Layer layer(int index) {
        const std::string prefix = std::format("model.layers.{}.", index);
        const std::string attention = prefix + "self_attn.";
        const std::string mlp = prefix + "mlp.";
        const int64_t width = config_.width;
        const int64_t hidden = config_.feed_forward;
        return {
            .qkv = normed("qkv", prefix + "input_layernorm", qkv(attention)),
            .q_gamma = vector(config_.qk_norm, attention + "q_norm.weight", config_.dim),
            .k_gamma = vector(config_.qk_norm, attention + "k_norm.weight", config_.dim),
            .output =
                added("output",
                      {.weights = matrix(attention + "o_proj", width, int64_t{config_.heads} * config_.dim),
                       .bias = vector(config_.output_bias, attention + "o_proj.bias", width)}),
            .gate_up = normed("gate_up", prefix + "post_attention_layernorm",
                              {.weights = matrix(mlp + "up_proj", hidden, width),
                               .gate = matrix(mlp + "gate_proj", hidden, width),
                               .bias = vector(config_.mlp_bias, mlp + "up_proj.bias", hidden),
                               .gate_bias = vector(config_.mlp_bias, mlp + "gate_proj.bias", hidden)}),
            .down = added("down", {.weights = matrix(mlp + "down_proj", width, hidden),
                                   .bias = vector(config_.mlp_bias, mlp + "down_proj.bias", width)}),
        };
    }

    Tensor gamma(const std::string &norm) { return vector(true, norm + ".weight", config_.width); }

    /// Of a projection of the residual stream, after a norm.
    [[nodiscard]] LinearDesc normed_desc(const Linear::Args &weights, DType out_dtype) const {
        const bool gated = static_cast<bool>(weights.gate.bytes);
        return completed({.dtype = DType::f32,
                          .out_dtype = out_dtype,
                          .act = gated ? Activation::silu : Activation::none,
                          .gated = gated,
                          .norm_eps = config_.eps,
                          .aligned = config_.width % 4 == 0},
                         weights);
    }

    std::vector<Buffer> finish() {
        must(stream_.finish());
        return std::move(buffers_);
    }

    double packing_seconds = 0;
    std::vector<LinearDesc> linears;

  private:
    Projection normed(const std::string &role, const std::string &norm, Linear::Args weights) {
        weights.gamma = gamma(norm);
        return {index_of(role, normed_desc(weights, dtype_)), weights};
    }

    /// A projection that is added to the residual stream.
    Projection added(const std::string &role, const Linear::Args &weights) {
        const LinearDesc desc{.dtype = dtype_,
                              .out_dtype = DType::f32,
                              .residual = DType::f32,
                              .aligned = weights.weights.format.k % 8 == 0};
        return {index_of(role, completed(desc, weights)), weights};
    }

    [[nodiscard]] LinearDesc completed(LinearDesc desc, const Linear::Args &weights) const {
        desc.weights = weights.weights.format;
        desc.compute = dtype_;
        desc.rows = {1, max_step_tokens};
        if (weights.bias) {
            desc.bias = DType::f32;
        }
        return desc;
    }

    /// The descriptors of one role differ at most in their weights' type.
    std::size_t index_of(const std::string &role, const LinearDesc &desc) {
        const auto [entry, is_new] = indices_.try_emplace({role, desc.weights.type}, linears.size());
        if (is_new) {
            linears.push_back(desc);
        }
        return entry->second;
    }

    Linear::Args qkv(const std::string &prefix) {
        std::optional<Matrix> joined;
        Array bias;
        for (const auto &[name, heads] : {std::pair{"q_proj", config_.heads},
                                          {"k_proj", config_.kv_heads},
                                          {"v_proj", config_.kv_heads}}) {
            const int64_t n = int64_t{heads} * config_.dim;
            Matrix part = checkpoint_.matrix(prefix + name + ".weight", n, config_.width);
            if (joined) {
                joined->append(part);
            } else {
                joined = std::move(part);
            }
            if (config_.qkv_bias) {
                const Array values = checkpoint_.vector(prefix + name + ".bias", n);
                bias.bytes.append_range(values.bytes);
                bias.shape = {bias.size()};
            }
        }
        return {.weights = pack(joined.value()), .bias = upload(bias, buffers_)};
    }

    Tensor vector(bool wanted, const std::string &name, int64_t size) {
        return wanted ? upload(checkpoint_.vector(name, size), buffers_) : Tensor();
    }

    /// An array without a shape gives an absent tensor.
    Tensor upload(const Array &array, std::vector<Buffer> &owner) {
        if (array.shape.empty()) {
            return {};
        }
        const Tensor view(owner.emplace_back(must(device_.allocate(array.bytes.size()))), array.dtype,
                          Dims(array.shape));
        must(stream_.upload(view, array.bytes));
        return view;
    }

    PackedWeights pack(const Matrix &matrix) {
        const tools::Stopwatch watch;
        const PackedWeights packed(
            buffers_.emplace_back(must(device_.allocate(must(packed_size(matrix.format))))), matrix.format);
        std::vector<Buffer> unpacked;
        const Pack op = must(Pack::create(device_, {matrix.format}));
        must(op.encode(stream_, {.w = upload(matrix.w, unpacked),
                                 .scale = upload(matrix.scale, unpacked),
                                 .offset = upload(matrix.offset, unpacked),
                                 .packed = packed}));
        must(stream_.finish()); // So that the unpacked copy is freed now.
        packing_seconds += watch.seconds();
        return packed;
    }

    const Device &device_;
    Stream stream_;
    const Config &config_;
    const Checkpoint &checkpoint_;
    DType dtype_;
    std::vector<Buffer> buffers_;
    std::map<std::pair<std::string, WeightType>, std::size_t> indices_;
};

} // namespace

Model load_model(const Device &device, const Config &config, const Checkpoint &checkpoint, DType dtype,
                 const std::function<void(int)> &progress) {
    Loader loader(device, config, checkpoint, dtype);
    progress(0);
    const PackedWeights embeddings = loader.matrix("model.embed_tokens", config.vocabulary, config.width);
    const Linear::Args head{.weights = config.tied_embeddings
                                           ? embeddings
                                           : loader.matrix("lm_head", config.vocabulary, config.width),
                            .gamma = loader.gamma("model.norm")};
    std::vector<Layer> layers;
    for (int index = 0; index < config.layers; index++) {
        layers.push_back(loader.layer(index));
        progress(index + 1);
    }
    return {config,
            dtype,
            loader.finish(),
            embeddings,
            std::move(layers),
            std::move(loader.linears),
            head,
            loader.normed_desc(head, DType::f32),
            loader.packing_seconds};
}

} // namespace trefoil::llm
