// Measuring an output against the reference, or against another device's.
#pragma once

#include "harness/case.h"

namespace trefoil::tools {

/// Some or all rows of an output, in float64.
struct Reference {
    /// With `max_rows`, that many rows spread over the output, the first and the last among them.
    explicit Reference(const Output &output, int64_t max_rows = INT64_MAX);
    /// Another device's result in place of `exact`'s values.
    Reference(Reference exact, const Array &other);

    /// Where value i lies in the output.
    [[nodiscard]] int64_t index(std::size_t i) const {
        return rows[i / width] * width + static_cast<int64_t>(i % width);
    }

    DType dtype;
    Shape shape;
    int64_t width;
    std::vector<int64_t> rows;
    std::vector<double> values;
    std::vector<double> term_squares;
};

struct Comparison {
    bool passed = true;
    double relative_l2 = 0;
    double worst_error = 0; ///< Infinite for an unexpected NaN or infinity.
    Shape worst_index;
    double worst_got = 0;
    double worst_expected = 0;
    double worst_ulps = 0; ///< That element's error in units of the last place of the output's type.
    int64_t nans = 0;
    int64_t unexpected = 0; ///< Elements where only one side is NaN or infinite, or they are so differently.
};

/// docs/ops.md has the rule. Integer outputs, and any with a tolerance of 0, must be equal.
Comparison compare(const Array &got, const Reference &reference, double tolerance);

/// The output as rows by last axis, shrunk to fit a terminal, with a mark for the worst error in each cell.
std::string draw_errors(const Array &got, const Reference &reference, double tolerance);

} // namespace trefoil::tools
