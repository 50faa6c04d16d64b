// What conformance tests share: the device under test, and ways to check a problem on it.
#pragma once

#include <catch2/catch_test_macros.hpp>

#include "harness/compare.h"
#include "suites.h"
#include "trefoil/trefoil.h"

namespace trefoil::tests {

using tools::Array;
using tools::must;
using tools::Shape;
using Tensors = std::map<std::string, Array>;

/// The device that --api names.
const Device &device();
/// The same device, opened anew.
Device open_again(const DeviceOptions &options);

/// Runs a variant directly and then replayed, with poisoned outputs and scratch. Checks that the result is
/// the reference's, that both runs give the same bits, and that nothing else is written.
Tensors check_variant(const Device &on, const tools::Case &problem, const std::string &variant);
struct Run {
    tools::Case problem;
    std::string variant;
};
/// In parallel.
void compile_together(const Device &on, std::span<const Run> runs);
/// The problem's variants, or unless `all` one of each kernel, after compiling them in parallel. On a CPU it
/// leaves out those whose aligned form can run.
std::vector<std::string> compiled_variants(const Device &on, const tools::Case &problem, bool all = true);
void check_every_variant(const Device &on, const std::string &problem);
/// The same for the smallest blocks of each kernel.
void check_each_kernel(const Device &on, const std::string &problem);

/// A pack or a tuning table with one byte changed, and a hash that says it is whole.
std::vector<std::byte> rewritten(std::vector<std::byte> file, std::size_t at);

Array array_of(DType dtype, const Shape &shape, const std::function<double(int64_t)> &value);
inline Array filled(DType dtype, const Shape &shape, double value) {
    return array_of(dtype, shape, [=](int64_t) { return value; });
}

/// A stream with a simple way to move arrays to and from it.
struct Bench {
    explicit Bench(const Device &on = device()) : owner(on), stream(must(Stream::create(on))) {}

    Tensor empty(DType dtype, const Shape &shape);
    Tensor put(const Array &array);
    /// A dense view's values.
    std::vector<double> get(const Tensor &tensor);

    const Device &owner;
    std::vector<Buffer> buffers;
    Stream stream;
};

/// The code and the message of a call that must fail.
template <class T>
void check_refused(const Result<T> &result, const std::string &message,
                   ErrorCode code = ErrorCode::invalid_argument) {
    CAPTURE(message);
    REQUIRE_FALSE(result.has_value());
    CAPTURE(result.error().message);
    CHECK(result.error().code == code);
    CHECK(result.error().message.contains(message));
}

} // namespace trefoil::tests
