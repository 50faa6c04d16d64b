// A model's weights in host memory, under their Hugging Face names.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "support/array.h"
#include "trefoil/weights.h"

namespace trefoil::llm {

using tools::Array;

/// A matrix as Pack takes it. `scale` and `offset` are empty where the format has none.
struct Matrix {
    /// Adds the rows of a matrix of the same format and width.
    void append(const Matrix &rows);

    WeightFormat format;
    Array w;
    Array scale;
    Array offset;
};

/// Floats [n, k] as `type`: rounded, as q4_0 blocks, or in groups of 32 with a scale and an offset.
Matrix quantize(Array floats, WeightType type);

class Checkpoint {
  public:
    virtual ~Checkpoint() = default;

    /// The type that the model was saved in.
    [[nodiscard]] virtual DType dtype() const = 0;
    [[nodiscard]] virtual Matrix matrix(const std::string &name, int64_t n, int64_t k) const = 0;
    /// In f32.
    [[nodiscard]] virtual Array vector(const std::string &name, int64_t size) const = 0;
};

/// model.safetensors, or the shards that model.safetensors.index.json lists. Matrices are converted to
/// `type`.
std::unique_ptr<Checkpoint> open_checkpoint(const std::filesystem::path &folder,
                                            std::optional<WeightType> type);

/// Weights that depend only on the seed and on each tensor's name and shape.
std::unique_ptr<Checkpoint> random_checkpoint(uint64_t seed, WeightType type);

} // namespace trefoil::llm
