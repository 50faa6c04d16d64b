// What each weight type is made of, and the sizes behind kernels/weights/layout.h.
#pragma once

#include <algorithm>

#include "ops/operands.h"
#include "runtime/kernel.h"

namespace trefoil::detail {

/// What a code stands for. In the order of the CODE_ macros.
enum class Code { floating, integer, e4m3, e2m1, iq4_table };

/// How a plane's bits give a number. In the order of the FIELD_ macros.
enum class Field { f32, f16, bf16, unsigned_integer, signed_integer, exponent };

/// W = scale * subscale * (code - zero) + offset * suboffset.
enum class Role { scale, zero, offset, subscale, suboffset };

/// One value for each group of columns of each row.
struct Plane {
    /// The columns that one word covers.
    [[nodiscard]] int64_t span() const { return group * groups_in_word; }
    [[nodiscard]] int words() const { return bits == 32 ? 2 : 1; }

    Role role;
    Field field;
    int bits;
    int64_t group;
    int groups_in_word = std::max(16 / bits, 1);
};

struct WeightLayout {
    /// Checks the format.
    explicit WeightLayout(const WeightFormat &format);

    /// Adds the W_ constants.
    void describe(Constants &constants) const;

    [[nodiscard]] int64_t chunks() const { return ceil_div(format.k, 64); }
    [[nodiscard]] int64_t tiles() const { return ceil_div(format.n, 16); }
    [[nodiscard]] int64_t tile_bytes() const { return 4 * plane_start(planes.size()); }
    /// Tiles by bytes; a permuted matrix keeps the order of its columns in one more tile. If raw, rows by
    /// bytes.
    [[nodiscard]] Dims shape() const;
    [[nodiscard]] int64_t row_bytes() const { return format.k / block_weights * block_bytes; }
    /// The registers that a lane needs to hold its share of a chunk, with or without SCALES_SUMS.
    [[nodiscard]] int chunk_words(bool scales_sums = false) const;
    /// The greatest divisor of 64 that divides every plane's group.
    [[nodiscard]] int64_t common_group() const;
    /// Whether each fragment of 16 columns lies in one group of each plane.
    [[nodiscard]] bool regular() const { return common_group() >= 16; }

    WeightFormat format;
    Code code = Code::floating;
    int bits = 0;
    int zero = 0;          ///< The fixed one.
    int block_weights = 0; ///< Of a GGUF type, as is the next.
    int block_bytes = 0;
    std::vector<Plane> planes;

  private:
    void describe_groups();
    /// In words from the start of a tile.
    [[nodiscard]] int64_t plane_start(std::size_t index) const;
};

/// Without a `layout` the weights must be absent.
void check_weights(const char *name, const PackedWeights &weights, const WeightLayout *layout,
                   Operands &operands, bool is_output = false);
void check_stack(const char *name, const PackedWeights &weights, const WeightLayout *layout, int64_t count,
                 Operands &operands);

} // namespace trefoil::detail
