// What the cases of linear, projections and experts share.
#pragma once

#include "harness/cases/weights.h"
#include "trefoil/linear.h"

namespace trefoil::tools {

/// A descriptor from the keys k, compute and int8, and under `prefix` from n, out, act and those of the
/// weights. Returns how the weights are stored.
PackDesc read_linear(Builder &b, int64_t m, LinearDesc &desc, const std::string &prefix = "");

/// A row of x as the weights meet it, and as the gate's do.
struct LayerInput {
    std::vector<double> for_weights, for_gate;
};

/// The weights and biases of one linear, or of each expert.
class Layers {
  public:
    /// Completes `desc` with the tensors' types. Their names start with `prefix`, and expert e's weights with
    /// "e.".
    Layers(Builder &b, const PackDesc &stored, LinearDesc &desc, const std::string &prefix = "",
           std::optional<int> experts = {});

    /// After the norm and the rounding to int8, if the descriptor has them.
    [[nodiscard]] LayerInput input(std::vector<double> x, const Input &gamma = nullptr) const;
    /// Output `column` of one of the layers: act(x W^T + bias), or its gated form.
    [[nodiscard]] Sum output(int64_t layer, const LayerInput &x, int64_t column) const;
    /// Adds a multiple of all outputs to a row of the reference.
    void add(int64_t layer, const LayerInput &x, double factor, ReferenceRow out) const;
    /// Sets weights, gate, bias and gate_bias.
    [[nodiscard]] Linear::Args place(Rig &rig) const;

    /// Widens the case's tolerance to this layer's types.
    void set_tolerance(Builder &b, bool fused) const;
    [[nodiscard]] double bytes_each() const {
        return weights_[0].bytes() + (gates_.empty() ? 0 : gates_[0].bytes());
    }
    [[nodiscard]] double flops_each() const;
    /// Empty if the descriptor asks for more than a PlainProduct has.
    [[nodiscard]] std::optional<PlainProduct> plain(const Input &x) const;

  private:
    using Lazy = std::function<const std::vector<double> &()>;

    LinearDesc desc_;
    bool stacked_;
    std::vector<Weights> weights_, gates_;
    std::vector<Lazy> weight_values_, gate_values_;
    Input bias_, gate_bias_;
};

} // namespace trefoil::tools
