// In batch-invariant mode, a row has the same bits alone as among others.
#include "conformance/support.h"

#include <format>

namespace trefoil::tests {
namespace {

using Bytes = std::vector<std::byte>;

struct Batched {
    const char *problem;                    ///< With {} for the size of the batch.
    std::vector<const char *> batch_inputs; ///< Those whose first axis is the batch.
};

Array rows_of(const Array &array, int64_t first, int64_t count) {
    Shape shape = array.shape;
    shape[0] = count;
    Array part(array.dtype, shape);
    std::copy_n(array.bytes.begin() + first * std::ssize(array.bytes) / array.shape[0], part.bytes.size(),
                part.bytes.begin());
    return part;
}

/// How many of the batches around one row give it other bits than it has alone.
int deviations(const Device &on, const Batched &batched) {
    constexpr int64_t middle = 64;
    const auto problem = [&](int64_t count) {
        return std::vformat(batched.problem, std::make_format_args(count));
    };
    tools::Inputs random;
    tools::make_case(problem(2 * middle + 1), random);

    const auto row_in = [&](int64_t first, int64_t count) {
        Tensors tensors;
        for (const auto &[name, array] : random.made()) {
            tensors.emplace(name, *array);
        }
        for (const char *name : batched.batch_inputs) {
            tensors.at(name) = rows_of(tensors.at(name), first, count);
        }
        tools::Inputs inputs(tensors);
        const Array out = check_variant(on, tools::make_case(problem(count), inputs), "").at("out");
        return rows_of(out, middle - first, 1).bytes;
    };
    const Bytes alone = row_in(middle, 1);
    int different = 0;
    for (const int64_t count : {2, 9, 65}) {
        different += static_cast<int>(row_in(middle, count) != alone) +
                     static_cast<int>(row_in(middle + 1 - count, count) != alone);
    }
    return different;
}

Batched layer() {
    return {"linear m={} n=72 k=2048 w=q4_0 gated=1 act=silu gamma=1 residual=1 out=f32", {"x", "residual"}};
}

TEST_CASE("a row does not depend on its batch in batch-invariant mode", "[batches]") {
    const Device invariant = open_again({.batch_invariant = true});
    for (const Batched &batched : std::vector<Batched>{
             layer(),
             {"linear m={} n=33 k=1001 out=f32", {"x"}},
             {"experts m={} n=32 k=256 w=q4_0 experts=6 top_k=2 factors=1 out=f32", {"x", "ids", "factors"}},
             {"matmul m={} n=40 k=2048 out=f32", {"a"}},
             {"attention batch={} q=1 kv=600 heads=4 kv_heads=1 dim=32 kv_len=1 out=f32",
              {"q", "k", "v", "kv_len"}},
             {"attention batch={} q=20 kv=300 heads=2 kv_heads=1 dim=16 mask=heads out=f32",
              {"q", "k", "v", "mask"}},
             {"norm rows={} width=3000 out=f32", {"x"}},
             {"softmax rows={} width=25000 out=f32", {"x"}}}) {
        CAPTURE(batched.problem);
        CHECK(deviations(invariant, batched) == 0);
    }
}

TEST_CASE("otherwise it does", "[batches]") { CHECK(deviations(device(), layer()) > 0); }

} // namespace
} // namespace trefoil::tests
