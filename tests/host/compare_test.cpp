// The comparison decides every other test, so it has to fail when it should.
#include <cmath>

#include <catch2/catch_test_macros.hpp>

#include "harness/compare.h"

namespace trefoil::tools {
namespace {

constexpr double tolerance = 1e-3;

/// A reference of `value` throughout, whose terms' squares sum to `term_squares`.
Reference constant(const Shape &shape, double value, double term_squares = 0, DType dtype = DType::f32) {
    return Reference({"out", dtype, shape, [=](int64_t, ReferenceRow row) {
                          std::ranges::fill(row.values, value);
                          std::ranges::fill(row.term_squares, term_squares);
                      }});
}

Array all(const Reference &like, double value) {
    Array array(like.dtype, like.shape);
    for (int64_t i = 0; i < array.size(); i++) {
        array.set(i, value);
    }
    return array;
}

TEST_CASE("the relative L2 error is held to the tolerance") {
    const Reference ones = constant({100, 100}, 1);
    CHECK(compare(all(ones, 1.0009), ones, tolerance).passed);
    const Comparison off = compare(all(ones, 1.0011), ones, tolerance);
    CHECK_FALSE(off.passed);
    CHECK(std::abs(off.relative_l2 - 0.0011) < 1e-6);
}

TEST_CASE("one wrong element fails, and is found") {
    const Reference ones = constant({100, 100}, 1);
    Array got = all(ones, 1);
    got.set(4321, 1 + 0x1p-6);
    const Comparison c = compare(got, ones, tolerance);
    CHECK_FALSE(c.passed);
    CHECK(c.relative_l2 < tolerance);
    CHECK(c.worst_index == Shape{43, 21});
    CHECK(c.worst_ulps == 1 << 17);
    const std::string drawing = draw_errors(got, ones, tolerance);
    CHECK(drawing.contains("|          #" + std::string(39, ' ') + "| from [40, 0]"));
}

TEST_CASE("NaN and infinity pass only where the reference has them") {
    const Reference ones = constant({100}, 1);
    Array got = all(ones, 1);
    got.set(3, NAN);
    CHECK_FALSE(compare(got, ones, tolerance).passed);
    CHECK(compare(got, ones, tolerance).nans == 1);

    const Reference empty = constant({4}, -HUGE_VAL);
    CHECK(compare(all(empty, -HUGE_VAL), empty, tolerance).passed);
    CHECK_FALSE(compare(all(empty, INFINITY), empty, tolerance).passed);
    CHECK_FALSE(compare(all(empty, 0), empty, tolerance).passed);

    const Reference overflowing = constant({4}, 1e5, 0, DType::f16);
    CHECK(compare(all(overflowing, INFINITY), overflowing, tolerance).passed);
    CHECK_FALSE(compare(all(overflowing, 65504), overflowing, tolerance).passed);
}

TEST_CASE("sums that cancel are measured by their terms") {
    const Reference cancelled = constant({100}, 0, 1);
    CHECK(compare(all(cancelled, 0.0039), cancelled, tolerance).passed);
    CHECK_FALSE(compare(all(cancelled, 0.0041), cancelled, tolerance).passed);
}

TEST_CASE("integers must be equal") {
    const Reference indices = constant({100}, 100000, 0, DType::i32);
    CHECK_FALSE(compare(all(indices, 100001), indices, tolerance).passed);
}

} // namespace
} // namespace trefoil::tools
