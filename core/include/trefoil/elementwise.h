#pragma once

#include <optional>

#include "trefoil/op.h"

namespace trefoil {

/// `copy` takes no b. With a NaN, `min` and `max` give NaN.
enum class Arithmetic { copy, add, sub, mul, div, min, max };

/// out = act(a op b), on floats, or a plain copy of i32. Inputs broadcast to out's shape, and any axis may be
/// strided.
struct ElementwiseDesc {
    Arithmetic op = Arithmetic::copy;
    Activation act = Activation::none;
    DType dtype = DType::f16;       ///< Of a.
    std::optional<DType> b_dtype;   ///< Default: `dtype`.
    std::optional<DType> out_dtype; ///< Default: `dtype`.

    struct Args {
        Tensor a;
        Tensor b;
        Tensor out; ///< May be `a` or `b` itself.
    };
};

using Elementwise = Op<ElementwiseDesc>;

} // namespace trefoil
