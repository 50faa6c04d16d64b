#include "llm/config.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "llm/json_file.h"

namespace trefoil::llm {
namespace {

using nlohmann::json;
using tools::BadInput;

/// transformers writes null for a field that has its default.
bool has(const json &object, const char *key) { return object.contains(key) && !object[key].is_null(); }

template <class T> T field(const json &object, const char *key, const T &fallback) {
    try {
        return has(object, key) ? object[key].get<T>() : fallback;
    } catch (const json::type_error &) {
        throw BadInput("config.json: {} is {}, which has the wrong type", key, object[key].dump());
    }
}

int size_field(const json &object, const char *key, int fallback = 0) {
    constexpr int most = 1 << 22;
    const auto value = field<double>(object, key, fallback);
    if (value < 1 || value > most || value != std::floor(value)) {
        throw BadInput("config.json: {} must be a whole number from 1 to {}", key, most);
    }
    return static_cast<int>(value);
}

std::vector<double> scaled_frequencies(const json &rope, const Config &config) {
    const auto type = field(rope, "rope_type", field<std::string>(rope, "type", "default"));
    if (type == "default") {
        return {};
    }
    if (type != "linear" && type != "llama3") {
        throw BadInput("config.json: rope scaling {:?} is not supported; linear and llama3 are", type);
    }
    std::vector<double> frequencies;
    for (int i = 0; i < config.dim / 2; i++) {
        const double plain = std::pow(config.theta, -2.0 * i / config.dim);
        // Llama 3 keeps fast pairs, slows slow ones by the factor, and blends between.
        double kept = 0;
        if (type == "llama3") {
            const double turns =
                rope.at("original_max_position_embeddings").get<double>() * plain / (2 * std::numbers::pi);
            const double low = rope.at("low_freq_factor");
            kept = std::clamp((turns - low) / (rope.at("high_freq_factor").get<double>() - low), 0.0, 1.0);
        }
        frequencies.push_back(plain * (kept + (1 - kept) / rope.at("factor").get<double>()));
    }
    return frequencies;
}

std::vector<int> stop_tokens(const json &object, const std::vector<int> &fallback) {
    if (!has(object, "eos_token_id")) {
        return fallback;
    }
    const json &ids = object["eos_token_id"];
    return ids.is_array() ? ids.get<std::vector<int>>() : std::vector{ids.get<int>()};
}

void refuse_unsupported(const json &file, const std::string &type) {
    if (type != "llama" && type != "qwen2" && type != "qwen3") {
        throw BadInput("config.json: model_type {:?} is not supported; llama, qwen2 and qwen3 are", type);
    }
    if (const auto activation = field<std::string>(file, "hidden_act", "silu"); activation != "silu") {
        throw BadInput("config.json: hidden_act {:?} is not supported; silu is", activation);
    }
    if (field(file, "use_sliding_window", false)) {
        throw BadInput("config.json: use_sliding_window is not supported");
    }
    if (has(file, "quantization_config")) {
        throw BadInput(
            "config.json: quantization_config is not supported; load float weights, with --quantize");
    }
}

Config parse(const json &file) {
    const auto type = field<std::string>(file, "model_type", "");
    refuse_unsupported(file, type);
    const int heads = size_field(file, "num_attention_heads");
    const int width = size_field(file, "hidden_size");
    const bool attention_bias = type != "qwen2" && field(file, "attention_bias", false);
    // transformers 5 keeps all of rope in rope_parameters; before, rope_theta stood beside rope_scaling.
    const json rope = field(file, "rope_scaling", field(file, "rope_parameters", json::object()));
    if (field(rope, "partial_rotary_factor", field(file, "partial_rotary_factor", 1.0)) != 1) {
        throw BadInput("config.json: partial_rotary_factor is not supported");
    }
    Config config{.layers = size_field(file, "num_hidden_layers"),
                  .width = width,
                  .feed_forward = size_field(file, "intermediate_size"),
                  .heads = heads,
                  .kv_heads = size_field(file, "num_key_value_heads", heads),
                  .dim = size_field(file, "head_dim", type == "qwen3" ? 128 : width / heads),
                  .vocabulary = size_field(file, "vocab_size"),
                  .tied_embeddings = field(file, "tie_word_embeddings", false),
                  .qk_norm = type == "qwen3",
                  .qkv_bias = type == "qwen2" || attention_bias,
                  .output_bias = attention_bias,
                  .mlp_bias = type == "llama" && field(file, "mlp_bias", false),
                  .eps = field(file, "rms_norm_eps", 1e-6F),
                  .theta = field(rope, "rope_theta", field(file, "rope_theta", 10000.0)),
                  .stop_tokens = stop_tokens(file, {})};
    config.frequencies = scaled_frequencies(rope, config);
    return config;
}

} // namespace

const std::map<std::string, Config> &named_shapes() {
    static const std::map<std::string, Config> shapes{
        {"tiny", {2, 128, 352, 4, 2, 32, 512, false, true}},
        {"smollm2-135m", {30, 576, 1536, 9, 3, 64, 49152, true}},
        {"qwen3-0.6b", {28, 1024, 3072, 16, 8, 128, 151936, true, true}},
        {"qwen3-8b", {36, 4096, 12288, 32, 8, 128, 151936, false, true}},
        {"llama3-8b", {32, 4096, 14336, 32, 8, 128, 128256}},
    };
    return shapes;
}

Config read_config(const std::filesystem::path &folder) {
    Config config = with_json(folder / "config.json", parse);
    if (const auto path = folder / "generation_config.json"; std::filesystem::exists(path)) {
        config.stop_tokens =
            with_json(path, [&](const json &file) { return stop_tokens(file, config.stop_tokens); });
    }
    return config;
}

} // namespace trefoil::llm
