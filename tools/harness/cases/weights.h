// A weight matrix of a problem, as a checkpoint stores it.
#pragma once

#include "harness/cases/builder.h"

namespace trefoil::tools {

/// From the keys w, group, scale_dtype, zero and affine.
WeightFormat read_format(Builder &b, int64_t n, int64_t k);

struct Weights {
    /// Its tensors' names start with `prefix`. Given tensors decide the format's scale_dtype.
    Weights(Builder &b, const WeightFormat &wanted, const std::string &prefix = "");

    [[nodiscard]] double at(int64_t row, int64_t column) const;
    [[nodiscard]] std::vector<double> values() const;
    [[nodiscard]] std::optional<DType> float_type() const {
        return is_float(w->dtype) ? dtype_of(w) : std::nullopt;
    }
    /// The size in a checkpoint, where 4-bit codes take half a byte.
    [[nodiscard]] double bytes() const;
    PackedWeights pack(Rig &rig) const;

    WeightFormat format;
    Input w;
    Input scale;
    Input zero;
    Input offset;
};

} // namespace trefoil::tools
