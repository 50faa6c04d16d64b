// A weight matrix of a problem, as a checkpoint stores it.
#pragma once

#include "harness/cases/builder.h"

namespace trefoil::tools {

/// From the keys w, container, group, scale_dtype, scale_rows, zero, fixed_zero, affine, g_idx and raw,
/// each after `prefix`.
PackDesc read_format(Builder &b, int64_t n, int64_t k, const std::string &prefix = "");

class Weights {
  public:
    /// Its tensors' names start with `prefix`. Given tensors decide the format's scale_dtype.
    Weights(Builder &b, PackDesc wanted, const std::string &prefix = "");

    [[nodiscard]] double at(int64_t row, int64_t column) const;
    [[nodiscard]] std::vector<double> values() const;
    [[nodiscard]] std::optional<DType> float_type() const {
        return is_float(w->dtype) ? dtype_of(w) : std::nullopt;
    }
    /// The size in a checkpoint, where plain codes take only their bits.
    [[nodiscard]] double bytes() const;
    /// In the order of Pack::Args.
    [[nodiscard]] std::array<Input, 4> tensors() const { return {w, scale_, zero_, offset_}; }
    void pack(Rig &rig, const PackedWeights &packed) const;

    PackDesc desc;
    Input w;

  private:
    void read_codes(Builder &b, const std::string &prefix);
    void read_planes(Builder &b, const std::string &prefix, double deviation);
    void read_g_idx(Builder &b, const std::string &prefix);
    [[nodiscard]] int code_at(int64_t row, int64_t column) const;
    [[nodiscard]] double zero_at(int64_t row, int64_t group) const;

    Input scale_;
    Input zero_;
    Input offset_;
};

} // namespace trefoil::tools
