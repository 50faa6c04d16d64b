// Drawing and quantizing billions of weights would take minutes. So a pool of runs of 32 weights is made
// once, and each matrix is put together from runs picked at random.
#include <cstring>

#include "llm/checkpoint.h"
#include "support/random.h"

namespace trefoil::llm {
namespace {

constexpr int64_t run = 32;
constexpr int64_t pool_runs = 1 << 14;
constexpr double weight_bound = 0.035; ///< A deviation of 0.02, as transformers initialises with.

Array uniform(tools::Random random, const tools::Shape &shape, double middle, double bound) {
    Array array(DType::f32, shape);
    for (int64_t i = 0; i < array.size(); i++) {
        array.set(i, tools::draw_between(random, middle - bound, middle + bound));
    }
    return array;
}

class RandomCheckpoint final : public Checkpoint {
  public:
    RandomCheckpoint(uint64_t seed, WeightType type)
        : seed_(seed),
          pool_(quantize(uniform(tools::seeded(seed_, "pool"), {pool_runs, run}, 0, weight_bound), type)) {}

    [[nodiscard]] DType dtype() const override { return DType::f16; }

    [[nodiscard]] Matrix matrix(const std::string &name, int64_t n, int64_t k) const override {
        Matrix matrix{pool_.format};
        matrix.format.n = n;
        matrix.format.k = k;
        for (const auto plane : {&Matrix::w, &Matrix::scale, &Matrix::offset}) {
            const Array &pool = pool_.*plane;
            if (pool.shape.empty()) {
                continue;
            }
            Array &filled = matrix.*plane = Array(pool.dtype, {n, k / run * pool.shape[1]});
            const std::size_t bytes = pool.bytes.size() / pool_runs;
            tools::Random random = tools::seeded(seed_, name);
            for (std::size_t at = 0; at < filled.bytes.size(); at += bytes) {
                std::memcpy(&filled.bytes[at], &pool.bytes[random() % pool_runs * bytes], bytes);
            }
        }
        return matrix;
    }

    [[nodiscard]] Array vector(const std::string &name, int64_t size) const override {
        return uniform(tools::seeded(seed_, name), {size}, name.ends_with("bias") ? 0 : 1, 0.2);
    }

  private:
    uint64_t seed_;
    Matrix pool_;
};

} // namespace

std::unique_ptr<Checkpoint> random_checkpoint(uint64_t seed, WeightType type) {
    return std::make_unique<RandomCheckpoint>(seed, type);
}

} // namespace trefoil::llm
