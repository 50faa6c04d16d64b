// The shape of a Llama, Qwen2 or Qwen3 model.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace trefoil::llm {

struct Config {
    int layers = 0;
    int width = 0;
    int feed_forward = 0;
    int heads = 0;
    int kv_heads = 0;
    int dim = 0;
    int vocabulary = 0;
    bool tied_embeddings = false;
    bool qk_norm = false;
    bool qkv_bias = false;
    bool output_bias = false;
    bool mlp_bias = false;
    float eps = 1e-6F;
    double theta = 1e6;
    std::vector<double> frequencies; ///< In place of theta's, where the model scales them.
    std::vector<int> stop_tokens;
};

/// Shapes for random weights.
const std::map<std::string, Config> &named_shapes();

/// From a Hugging Face folder. Refuses whatever the decoder would get wrong.
Config read_config(const std::filesystem::path &folder);

} // namespace trefoil::llm
