// What the cases of linear and of experts share.
#pragma once

#include "harness/cases/weights.h"
#include "trefoil/linear.h"

namespace trefoil::tools {

/// Fills in a descriptor from the keys n, k, out, compute, act and gated, and those of the weights.
PackDesc read_linear(Builder &b, int64_t m, LinearDesc &desc);

/// The weights and biases of one linear, or of each expert.
class Layers {
  public:
    /// Completes `desc` with the tensors' types. Expert e's weights are named after the prefix "e.".
    Layers(Builder &b, const PackDesc &stored, LinearDesc &desc, std::optional<int> experts = {});

    /// Adds factor * act(x W^T + bias), or its gated form, to a row of the reference.
    void add(int64_t index, const std::vector<double> &x, double factor, ReferenceRow out) const;
    /// Sets weights, gate, bias and gate_bias.
    [[nodiscard]] Linear::Args place(Rig &rig) const;

    [[nodiscard]] std::optional<DType> float_type() const { return weights_[0].float_type(); }
    [[nodiscard]] double bytes_each() const { return (gates_.empty() ? 1 : 2) * weights_[0].bytes(); }
    [[nodiscard]] double flops_each() const;

  private:
    using Lazy = std::function<const std::vector<double> &()>;

    Activation act_;
    bool stacked_;
    std::vector<Weights> weights_, gates_;
    std::vector<Lazy> weight_values_, gate_values_;
    Input bias_, gate_bias_;
};

} // namespace trefoil::tools
