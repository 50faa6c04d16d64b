// The sizes behind kernels/linear/weights.h.
#pragma once

#include "ops/operands.h"
#include "runtime/kernel.h"

namespace trefoil::detail {

struct WeightLayout {
    /// Checks the format.
    explicit WeightLayout(const WeightFormat &format);

    /// Adds the W_ constants.
    void describe(Constants &constants) const;

    [[nodiscard]] bool quantized() const { return bits < 16; }
    [[nodiscard]] int64_t chunks() const { return ceil_div(format.k, 64); }
    [[nodiscard]] int64_t tiles() const { return ceil_div(format.n, 16); }
    [[nodiscard]] int64_t tile_bytes() const;
    [[nodiscard]] int64_t bytes() const { return tiles() * tile_bytes(); }
    /// The registers that a lane needs to hold its share of a chunk.
    [[nodiscard]] int chunk_words() const;

    WeightFormat format;
    int bits = 0;
    DType dtype = DType::u8; ///< Of float weights, or of the metadata of quantized ones.
    int64_t group = 0;       ///< With one group to a row, the row's padded length.
    int planes = 0;
};

/// Without a `layout` the weights must be absent.
void check_weights(const char *name, const PackedWeights &weights, const WeightLayout *layout,
                   Operands &operands, bool is_output = false);

} // namespace trefoil::detail
