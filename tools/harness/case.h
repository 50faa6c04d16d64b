// A problem string made concrete: its inputs, its float64 reference, and how to run it on a device.
#pragma once

#include "harness/rig.h"
#include "support/errors.h"

namespace trefoil::tools {

/// One row of a reference, along the last axis.
struct ReferenceRow {
    std::span<double> values;
    std::span<double> term_squares; ///< For a sum, the sum of its terms' squares. Starts as 0.
};

struct Output {
    std::string name;
    DType dtype = DType::f32;
    Shape shape;
    /// Any thread may ask for any row. An integer is NaN where it is rounded from too near a tie to say.
    std::function<void(int64_t row, ReferenceRow)> reference;
};

/// An op with its operands on a device.
struct Bound {
    std::function<void()> encode;
    std::string variant;
    /// Op::add_to_tuning for these operands.
    std::function<Result<std::vector<std::byte>>(std::span<const std::byte> table)> add_to_tuning;
};

/// A product with nothing fused but a SiLU gate or the sum over experts, as other libraries can run it.
struct PlainProduct {
    int64_t m = 0, n = 0, k = 0;
    Input x;
    WeightType type = WeightType::f16;
    std::vector<Input> weights,
        gates; ///< One for each expert. Floats, GGUF blocks, or codes that no peer reads.
    std::function<const std::vector<double> &()> values; ///< Of the first weights, as [n, k].
    bool x_transposed = false;
    bool w_transposed = false;
    Input ids, factors;
    int64_t batch = 1; ///< Of float matrices, in both x and the weights.
};

/// An op for any number of the problem's first rows.
struct ByRows {
    double weight_bytes = 0;
    /// What it returns encodes that many rows with one of the copies of the weights.
    std::function<std::function<void(int64_t rows, std::size_t copy)>(Rig &, std::size_t copies)> bind;
};

struct Case {
    std::string problem;
    Placement placement;
    std::vector<Output> outputs;
    double tolerance = 0;
    DType compute = DType::f32;
    double flops = 0;
    double bytes = 0; ///< The least that must be read and written.

    /// The variants that can run these operands.
    std::function<std::vector<std::string>(const Capabilities &)> variants;
    std::function<std::vector<std::string>(Api, const Capabilities &, const std::string &variant)> sources;
    /// With an empty name the library chooses the variant.
    std::function<Bound(Rig &, const std::string &variant)> bind;

    // For the benchmark.
    std::optional<PlainProduct> plain;
    std::optional<ByRows> by_rows;
};

/// Throws BadInput for a problem that cannot be read, or inputs that do not suit it.
Case make_case(const std::string &problem, Inputs &inputs);

/// The problems in a file: one to a line, with # for comments.
std::vector<std::string> read_suite(const std::filesystem::path &path);

} // namespace trefoil::tools
