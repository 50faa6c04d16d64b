// The outputs of an op that writes rows into a cache of any format.
#pragma once

#include "harness/cases/builder.h"
#include "harness/cases/quantized.h"

namespace trefoil::tools {

struct CacheWrites {
    /// Gives a row's values before they are stored, or returns false if the op leaves that row alone.
    using Source = std::function<bool(int64_t row, ReferenceRow)>;

    /// Adds the outputs. `doubt` is that of expect_bytes.
    void expect(Builder &b, double doubt, const Source &source) const;

    [[nodiscard]] Tensor rows(Rig &rig) const;
    /// Absent for a format without them.
    [[nodiscard]] Tensor scales(Rig &rig) const;
    [[nodiscard]] std::size_t row_bytes() const;

    std::string name;
    std::string scale_name;
    KvFormat format;
    DType dtype;  ///< Of floats.
    Shape shape;  ///< Of the values.
    Input before; ///< What floats start as, if the op leaves some rows alone.
};

} // namespace trefoil::tools
