// GGUF blocks and minifloats, decoded in float64.
#pragma once

#include "harness/inputs.h"
#include "trefoil/weights.h"

namespace trefoil::tools {

struct GgufType {
    /// Null unless `type` is one.
    static const GgufType *of(WeightType type);

    /// Random blocks whose weights have about this deviation.
    [[nodiscard]] Generator random_bytes(double deviation) const;

    int weights;
    int bytes;
    double (*decode)(const std::byte *block, int i);
    /// Where each f16 factor lies, and the size of the weights when it is 1.
    std::vector<std::pair<int, double>> factors;
};

double mxfp4_value(int exponent, int code);
double e4m3_value(int code);
/// Without the two for NaN.
Generator e4m3_codes();

} // namespace trefoil::tools
