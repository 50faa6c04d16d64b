#pragma once

#include <optional>

#include "trefoil/op.h"

namespace trefoil {

/// Image layouts, and the shape of a tensor in each, with C4 = ceil(C / 4).
enum class Layout {
    nchw,   ///< [N, C, H, W]
    nhwc,   ///< [N, H, W, C]
    nc4hw4, ///< [N, C4, H, W, 4]
    c4nhw4, ///< [C4, N, H, W, 4]
};

/// Converts between layouts and float types. Spare lanes are written as 0. Any axis may be strided.
struct ReorderDesc {
    int64_t channels = 0;
    Layout from = Layout::nchw;
    Layout to = Layout::nc4hw4;
    DType dtype = DType::f16;
    std::optional<DType> out_dtype; ///< Default: `dtype`.

    struct Args {
        Tensor x;
        Tensor out;
    };
};

using Reorder = Op<ReorderDesc>;

} // namespace trefoil
