#include <catch2/catch_test_macros.hpp>

#include "trefoil/tensor.h"

namespace trefoil {
namespace {

Tensor block() { return {Buffer(), DType::f16, {4, 6, 8}}; }

TEST_CASE("views of a tensor") {
    CHECK(block().strides == Dims{48, 8, 1});
    CHECK(block().dense());

    const Tensor sliced = block().slice(1, 2, 3);
    CHECK(sliced.shape == Dims{4, 3, 8});
    CHECK(sliced.offset == 32);
    CHECK_FALSE(sliced.dense());

    const Tensor selected = block().select(1, 5);
    CHECK(selected.shape == Dims{4, 8});
    CHECK(selected.strides == Dims{48, 1});
    CHECK(selected.offset == 80);
    CHECK(block().transpose(0, 2).strides == Dims{1, 8, 48});
}

TEST_CASE("reshape joins only axes that follow each other") {
    const Tensor sliced = block().slice(1, 0, 3);
    CHECK(sliced.reshape({4, 24}).strides == Dims{48, 1});
    CHECK(sliced.reshape({2, 2, 6, 4}).strides == Dims{96, 48, 4, 1});
    CHECK(sliced.reshape({1, 4, 3, 1, 8}).fault == nullptr);
    CHECK(sliced.reshape({12, 8}).fault != nullptr);
    CHECK(block().reshape({8, 24}).dense());
    CHECK(block().reshape({5, 5}).fault != nullptr);
    CHECK(block().reshape({-4, -48}).fault != nullptr);
}

TEST_CASE("a wrong view stays faulty") {
    CHECK(block().slice(1, 5, 2).fault != nullptr);
    CHECK(block().slice(3, 0, 1).fault != nullptr);
    CHECK(block().select(0, -1).transpose(0, 1).slice(0, 0, 1).fault != nullptr);
    CHECK(block().slice(1, 6, 0).fault == nullptr);
}

} // namespace
} // namespace trefoil
