// The norms and the rotation of a problem: their keys, their tensors and their float64 reference.
#pragma once

#include "harness/cases/builder.h"
#include "trefoil/rotation.h"

namespace trefoil::tools {

struct Rotation {
    /// Reads the keys that need no tensor, so that the op can check `desc` before any is made.
    Rotation(Builder &b, int dim);
    /// Completes `desc`.
    void read_tensors(Builder &b, int64_t tokens);

    /// One head of q, or of k, normalised and turned.
    void apply(std::vector<double> head, bool of_keys, int64_t token, ReferenceRow out) const;
    [[nodiscard]] RotationDesc::Args place(Rig &rig) const;

    /// The width of the tables, and the divisor of theta's exponent.
    [[nodiscard]] int paired() const { return desc.pairing == Pairing::split ? dim : desc.rotary; }

    int dim;
    RotationDesc desc;
    Input positions, cos, sin, factors, q_gamma, k_gamma;
};

} // namespace trefoil::tools
