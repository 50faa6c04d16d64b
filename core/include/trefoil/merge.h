#pragma once

#include <optional>

#include "trefoil/op.h"

namespace trefoil {

/// Joins two results of Attention, each over its own keys, into the result over all of them. At most one may
/// have had sinks. S counts the queries of all sequences.
struct MergeDesc {
    int heads = 0;
    int dim_v = 0;
    DType dtype = DType::f16;       ///< Of a and b.
    std::optional<DType> out_dtype; ///< Default: `dtype`.
    bool lse = false;

    struct Args {
        Tensor a;     ///< [S, H, Dv]
        Tensor a_lse; ///< f32 [S, H], dense, as are the other two.
        Tensor b;
        Tensor b_lse;
        Tensor out; ///< May be `a` or `b` itself.
        Tensor lse; ///< May be `a_lse` or `b_lse` itself.
    };
};

using Merge = Op<MergeDesc>;

} // namespace trefoil
