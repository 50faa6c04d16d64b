// Early starts, which no CPU driver has.
#include <catch2/catch_test_macros.hpp>

#include "harness/idle_device.h"
#include "support/errors.h"
#include "trefoil/trefoil.h"

namespace trefoil::tests {
namespace {

using tools::must;

TEST_CASE("a launch starts early unless the one before writes what it reads early") {
    bool early = false;
    const Device device = tools::IdleDevice{
        {}, {.dependent_launch = true}, [&](tools::IdleLaunch launch) {
            early = launch.starts_early;
        }}.open();
    const WeightFormat format{.n = 64, .k = 64};
    const Linear op = must(Linear::create(device, {.weights = format, .rows = {1, 1}}));
    Stream stream = must(Stream::create(device));
    const auto allocate = [&] { return must(device.allocate(must(packed_size(format)))); };
    const Buffer a = allocate(), b = allocate(), c = allocate(), w = allocate();
    const auto row = [](const Buffer &buffer) { return Tensor(buffer, DType::f16, {1, 64}); };
    const auto starts_early = [&](const Buffer &x, const Buffer &weights, const Buffer &out) {
        must(op.encode(stream, {.x = row(x), .weights = {weights, format}, .out = row(out)}));
        return early;
    };

    CHECK_FALSE(starts_early(a, w, b));
    CHECK(starts_early(b, w, a)); // It waits before it reads x.
    CHECK_FALSE(starts_early(b, a, c));
    CHECK(starts_early(w, a, b));
    CHECK(starts_early(w, a, c));
    CHECK(starts_early(w, b, a)); // An older launch wrote b, and has ended.
    must(stream.fill(row(c), 0));
    CHECK_FALSE(starts_early(a, w, b));
    must(stream.finish());
    CHECK_FALSE(starts_early(a, w, b));
}

} // namespace
} // namespace trefoil::tests
