#pragma once

#include <array>
#include <vector>

#include "trefoil/linear.h"

namespace trefoil {

/// Several linears of one x, such as q, k and v, in one launch. Each has its own weights, in any format.
struct ProjectionsDesc {
    static constexpr std::size_t max_outputs = 4;

    /// out = act(x W^T + bias). The fields are LinearDesc's, as are those below.
    struct Output {
        WeightFormat weights;
        std::optional<DType> out_dtype;
        std::optional<DType> bias;
        Activation act = Activation::none;
    };

    std::vector<Output> outputs; ///< With the same k.
    DType dtype = DType::f16;
    std::optional<DType> compute;
    bool int8_activations = false;
    std::optional<float> norm_eps;
    Range rows;
    bool aligned = false;

    struct Args {
        struct Output {
            PackedWeights weights;
            Tensor bias; ///< [N]
            Tensor out;  ///< [M, N]
        };

        Tensor x;     ///< [M, K]
        Tensor gamma; ///< f32 [K]
        std::array<Output, max_outputs> outputs;
    };
};

using Projections = Op<ProjectionsDesc>;

} // namespace trefoil
