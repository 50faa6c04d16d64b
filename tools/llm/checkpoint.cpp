#include "llm/checkpoint.h"

#include <set>

#include "llm/json_file.h"
#include "support/safetensors.h"

namespace trefoil::llm {
namespace {

namespace fs = std::filesystem;
using tools::BadInput;

std::set<std::string> shard_names(const fs::path &folder) {
    const fs::path index = folder / "model.safetensors.index.json";
    if (fs::exists(folder / "model.safetensors") || !fs::exists(index)) {
        return {"model.safetensors"};
    }
    return with_json(index, [](const nlohmann::json &file) {
        std::set<std::string> names;
        for (const auto &shard : file.at("weight_map")) {
            names.insert(fs::path(shard.get<std::string>()).filename()); // An index names no other folder.
        }
        return names;
    });
}

class FolderCheckpoint final : public Checkpoint {
  public:
    FolderCheckpoint(const fs::path &folder, std::optional<WeightType> type) : folder_(folder), type_(type) {
        for (const std::string &name : shard_names(folder)) {
            shards_.emplace_back(folder / name);
        }
    }

    [[nodiscard]] DType dtype() const override {
        return read("model.layers.0.self_attn.k_proj.weight").dtype;
    }

    [[nodiscard]] Matrix matrix(const std::string &name, int64_t n, int64_t k) const override {
        Array floats = read(name, {n, k});
        const WeightType type = type_.value_or(static_cast<WeightType>(floats.dtype));
        return quantize(std::move(floats), type);
    }

    [[nodiscard]] Array vector(const std::string &name, int64_t size) const override {
        return read(name, {size}).as(DType::f32);
    }

  private:
    /// An empty `shape` stands for any.
    [[nodiscard]] Array read(const std::string &name, const tools::Shape &shape = {}) const {
        const auto shard = std::ranges::find_if(
            shards_, [&](const tools::Safetensors &file) { return file.contains(name); });
        if (shard == shards_.end()) {
            throw BadInput("the model in {} has no tensor {}", folder_.string(), name);
        }
        Array array = shard->read(name);
        if (!tools::is_float(array.dtype)) {
            throw BadInput("tensor {} is {}, but must be f32, f16 or bf16", name, name_of(array.dtype));
        }
        if (!shape.empty() && array.shape != shape) {
            throw BadInput("tensor {} has shape {}, but config.json calls for {}", name,
                           tools::to_text(array.shape), tools::to_text(shape));
        }
        return array;
    }

    fs::path folder_;
    std::optional<WeightType> type_;
    std::vector<tools::Safetensors> shards_;
};

} // namespace

std::unique_ptr<Checkpoint> open_checkpoint(const fs::path &folder, std::optional<WeightType> type) {
    return std::make_unique<FolderCheckpoint>(folder, type);
}

} // namespace trefoil::llm
