// Sizes at which 16-bit grids and 32-bit offsets run out.
#include "conformance/support.h"

#include <format>

namespace trefoil::tests {
namespace {

TEST_CASE("more than 65535 workgroups", "[hard]") {
    constexpr int64_t rows = 70000;
    Bench bench;
    const Tensor x =
        bench.put(array_of(DType::f32, {rows, 4}, [](int64_t i) { return i % 4 == i / 4 % 3 ? 1 : 0; }));
    const Tensor indices = bench.put(filled(DType::i32, {rows, 1}, -1));
    const TopK op = must(TopK::create(device(), {.width = 4, .dtype = DType::f32}));
    must(op.encode(bench.stream, {x, bench.empty(DType::f32, {rows, 1}), indices}));
    const std::vector<double> found = bench.get(indices);
    int64_t right = 0;
    for (int64_t row = 0; row < rows; row++) {
        right += found[row] == static_cast<double>(row % 3) ? 1 : 0;
    }
    CHECK(right == rows);
}

TEST_CASE("rows at the far end of the largest buffers", "[hard]") {
    // Five rows of 16, spread over as much memory as the device allows, up to 8 GiB.
    const auto bytes = static_cast<int64_t>(
        std::min(device().capabilities().max_allocation, uint64_t{1} << (device().info().is_gpu ? 33 : 30)));
    const int64_t stride = (bytes - 64) / 2 / 4 / 8 * 8;
    const Buffer buffer = must(device().allocate(bytes));
    const Tensor spread(buffer, DType::f16, {5, 16}, {stride, 1}, 0);
    Bench bench;
    for (int64_t row = 0; row < 5; row++) {
        must(bench.stream.upload(spread.select(0, row),
                                 filled(DType::f16, {16}, static_cast<double>(row * row)).bytes));
    }

    const AttentionDesc attention{.heads = 1, .dim = 16};
    const Tensor kv = spread.reshape({1, 5, 1, 16});
    for (const std::string &variant : must(Attention::variants(device().capabilities(), attention))) {
        CAPTURE(variant);
        const Tensor out = bench.put(filled(DType::f16, {1, 1, 1, 16}, -1));
        must(must(Attention::create(device(), attention, variant))
                 .encode(
                     bench.stream,
                     {.q = bench.put(filled(DType::f16, {1, 1, 1, 16}, 0)), .k = kv, .v = kv, .out = out}));
        CHECK(bench.get(out) == std::vector<double>(16, 6));
    }

    // Each row's sum goes just behind that row.
    const MatmulDesc matmul{.tb = true};
    const Tensor sums(buffer, DType::f16, {5, 1}, {stride, 1}, 32);
    for (const std::string &variant : must(Matmul::variants(device().capabilities(), matmul))) {
        CAPTURE(variant);
        must(bench.stream.upload(sums.select(0, 4), filled(DType::f16, {1}, -1).bytes));
        must(must(Matmul::create(device(), matmul, variant))
                 .encode(bench.stream,
                         {.a = spread, .b = bench.put(filled(DType::f16, {1, 16}, 1)), .out = sums}));
        CHECK(bench.get(sums.select(0, 4)) == std::vector<double>{256});
    }
}

TEST_CASE("a page at the far end of the largest pool", "[hard]") {
    // Pages of 32 KiB. Numbers 65536, 131072 and 262144 are where offsets of 31, 32 and 33 bits run out.
    const auto most = static_cast<int64_t>(
        std::min(device().capabilities().max_allocation, uint64_t{1} << (device().info().is_gpu ? 34 : 30)));
    const int64_t pages = std::min<int64_t>(most >> 15, 262145);
    const Buffer buffer = must(device().allocate(pages << 15));
    const Tensor pool(buffer, DType::f16, {pages, 16, 8, 128});
    const Attention op = must(Attention::create(
        device(), {.heads = 8, .dim = 128, .page = 16, .queries = {1, 1}, .aligned = true}));
    Bench bench;
    for (const int64_t number : {int64_t{65536}, int64_t{131072}, int64_t{262144}}) {
        const int64_t page = std::min(number, pages - 1);
        const auto value = static_cast<double>(number >> 16) + 6;
        must(bench.stream.upload(pool.select(0, page), filled(DType::f16, {16, 8, 128}, value).bytes));
        const Tensor out = bench.put(filled(DType::f16, {1, 1, 8, 128}, -1));
        must(op.encode(bench.stream,
                       {.q = bench.put(filled(DType::f16, {1, 1, 8, 128}, 0)),
                        .k = pool,
                        .v = pool,
                        .out = out,
                        .page_table = bench.put(filled(DType::i32, {1, 1}, static_cast<double>(page)))}));
        CHECK(bench.get(out) == std::vector<double>(1024, value));
    }
}

TEST_CASE("a prefill of 131072 tokens needs little scratch", "[hard]") {
    // A stream's scratch is one allocation. A CPU driver gets a window, to end in time.
    constexpr int64_t tokens = 131072;
    const Device small = open_again({.limits = {.max_allocation = 32 << 20}});
    Bench bench(small);
    const Tensor zeros = bench.put(filled(DType::f16, {1, tokens, 1, 8}, 0));
    const Tensor out = bench.put(filled(DType::f16, {1, tokens, 1, 8}, NAN));
    const AttentionDesc desc{.heads = 1,
                             .dim = 8,
                             .causal = true,
                             .window = small.info().is_gpu ? 0 : 16,
                             .queries = Range::exactly(tokens),
                             .aligned = true};
    must(must(Attention::create(small, desc))
             .encode(bench.stream, {.q = zeros,
                                    .k = zeros,
                                    .v = bench.put(filled(DType::f16, {1, tokens, 1, 8}, 3)),
                                    .out = out}));
    CHECK(std::ranges::count(bench.get(out), 3.0) == 8 * tokens);
}

TEST_CASE("rows that are cut into two launches are all computed", "[hard]") {
    const WeightFormat format{.type = WeightType::q4_0, .n = 4096, .k = 1024};
    for (int64_t rows = 1; rows < 2048; rows += 16) {
        const LinearDesc desc{.weights = format, .rows = Range::exactly(rows), .aligned = true};
        if (must(Linear::ladder(device().capabilities(), desc)).size() > 1) {
            check_variant(device(),
                          random_case(std::format("linear m={} n=4096 k=1024 w=q4_0 residual=1", rows)), "");
            return;
        }
    }
    SKIP("this device takes any number of rows in one launch");
}

TEST_CASE("weights past 128 MiB, packed in shards", "[hard]") {
    // Only the last shard's weights are 1. The others are 0.
    constexpr int64_t shard_rows = 128;
    const WeightFormat whole{.type = WeightType::int4, .n = 151936, .k = 2048};
    WeightFormat shard = whole;
    shard.n = shard_rows;
    Bench bench;
    const Buffer buffer = must(device().allocate(must(packed_size(whole))));
    must(bench.stream.fill(PackedWeights(buffer, whole).bytes, 0));
    must(must(Pack::create(device(), {shard}))
             .encode(bench.stream, {.w = bench.put(filled(DType::u8, {shard_rows, whole.k}, 9)),
                                    .scale = bench.put(filled(DType::f16, {shard_rows, 1}, 1)),
                                    .packed = {buffer, shard, buffer.size() - must(packed_size(shard))}}));
    const Tensor out = bench.put(filled(DType::f16, {1, whole.n}, -1));
    must(must(Linear::create(device(), {.weights = whole, .rows = Range::exactly(1)}))
             .encode(bench.stream, {.x = bench.put(filled(DType::f16, {1, whole.k}, 1)),
                                    .weights = {buffer, whole},
                                    .out = out}));
    std::vector<double> expected(whole.n, 0);
    std::fill_n(expected.rbegin(), shard_rows, 2048);
    CHECK(std::ranges::equal(bench.get(out), expected));
}

TEST_CASE("a fused norm over more rows than its scratch holds", "[hard]") {
    constexpr int64_t k = 1 << 17;
    constexpr int64_t rows = 70;
    const WeightFormat format{.type = WeightType::f16, .n = 1, .k = k};
    Bench bench;
    const PackedWeights ones(bench.buffers.emplace_back(must(device().allocate(must(packed_size(format))))),
                             format);
    must(must(Pack::create(device(), {format}))
             .encode(bench.stream, {.w = bench.put(filled(DType::f16, {1, k}, 1)), .packed = ones}));
    const Tensor out = bench.put(array_of(DType::f32, {rows, 1}, [](int64_t row) { return row; }));
    const Linear op = must(Linear::create(
        device(), {.weights = format, .dtype = DType::f32, .norm_eps = 0.0F, .residual = DType::f32},
        "portable_small"));
    must(op.encode(bench.stream, {.x = bench.put(array_of(DType::f32, {rows, k},
                                                          [](int64_t i) { return i / k % 3 == 0 ? 4 : -4; })),
                                  .weights = ones,
                                  .gamma = bench.put(filled(DType::f32, {k}, 1)),
                                  .residual = out,
                                  .out = out}));
    const std::vector<double> got = bench.get(out);
    for (int64_t row = 0; row < rows; row++) {
        CHECK(std::abs(got[row] - static_cast<double>(row + (row % 3 == 0 ? k : -k))) < 0.25);
    }
}

TEST_CASE("a gate of its own over more pixels than its scratch holds", "[hard]") {
    check_variant(
        device(),
        random_case("linear m=66 n=5 k=131072 dtype=f32 w=q4_0 gated=1 gate_w=q8_0 gamma=1 residual=1 "
                    "layout=c4nhw4 out_layout=nchw height=3 width=11"),
        "portable_small");
}

} // namespace
} // namespace trefoil::tests
