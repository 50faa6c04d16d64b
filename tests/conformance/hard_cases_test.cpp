// Inputs that have broken other kernel libraries, each with an answer worked out without the reference.
#include <cfloat>
#include <cmath>
#include <format>
#include <ranges>

#include <catch2/generators/catch_generators.hpp>

#include "conformance/support.h"

namespace trefoil::tests {
namespace {

constexpr DType f16 = DType::f16;
constexpr DType f32 = DType::f32;

/// Checks every element of an output, on every variant.
void check_values(const std::string &text, Tensors tensors, const std::function<double(int64_t)> &expected,
                  double tolerance = 0, const std::string &output = "out") {
    tools::Inputs inputs(std::move(tensors));
    const tools::Case problem = tools::make_case(text, inputs);
    REQUIRE(inputs.unused().empty());
    for (const std::string &variant : compiled_variants(device(), problem)) {
        const Array got = check_variant(device(), problem, variant).at(output);
        int64_t i = 0;
        while (i < got.size() &&
               (got[i] == expected(i) ||
                std::abs(got[i] - expected(i)) <= tolerance * std::max(1.0, std::abs(expected(i))))) {
            i++;
        }
        if (i < got.size()) {
            FAIL_CHECK(text << " on " << variant << ": element " << i << " is " << got[i] << ", not "
                            << expected(i));
        }
    }
}

auto always(double value) {
    return [=](int64_t) { return value; };
}

/// Each value `repeats` times.
auto listed(std::vector<double> values, int64_t repeats = 1) {
    return [values = std::move(values), repeats](int64_t i) { return values.at(i / repeats); };
}

TEST_CASE("sums are not kept in f16", "[hard]") {
    const int64_t m = GENERATE(1, 64);
    const Array x = filled(f16, {m, 4096}, 1024);
    const std::string problem = std::format("linear m={} n=64 k=4096 out=f32", m);
    check_values(problem, {{"x", x}, {"w", filled(f16, {64, 4096}, 1)}}, always(4194304));
    check_values(
        problem,
        {{"x", x}, {"w", array_of(f16, {64, 4096}, [](int64_t i) { return i % 4096 < 2048 ? 1 : -1; })}},
        always(0));
}

TEST_CASE("a block's sum of x does not overflow", "[hard]") {
    check_values("linear m=2 n=16 k=256 w=int4 group=32",
                 {{"x", filled(f16, {2, 256}, 4000)},
                  {"codes", filled(DType::u8, {16, 256}, 9)},
                  {"scale", filled(f16, {16, 8}, 0x1p-11)},
                  {"offset", filled(f16, {16, 8}, 0x1p-11)}},
                 always(1000));
}

TEST_CASE("ragged tiles add nothing", "[hard]") {
    const auto [m, n] = GENERATE(std::pair{1, 1}, std::pair{17, 33}, std::pair{65, 232});
    check_values(std::format("linear m={} n={} k=4304 w=int4 group=32 out=f32", m, n),
                 {{"x", filled(f16, {m, 4304}, 1)},
                  {"codes", filled(DType::u8, {n, 4304}, 9)},
                  {"scale", filled(f16, {n, 135}, 1)}},
                 always(4304));
}

TEST_CASE("int8 activations round halves away from 0, at any magnitude", "[hard]") {
    // Each row starts with 2, 1 and -0.5 times its magnitude, whose codes are 127, 64 and -32.
    const std::vector<double> magnitudes{1, 0, 0x1p120, 0x1p-100};
    const Array x = array_of(f32, {4, 64}, [&](int64_t i) {
        return i % 64 < 3 ? std::array{2.0, 1.0, -0.5}.at(i % 64) * magnitudes[i / 64] : 0;
    });
    check_values(
        "linear m=4 n=1 k=64 w=int8 scale_dtype=f32 dtype=f32 int8=1",
        {{"x", x}, {"codes", filled(DType::u8, {1, 64}, 129)}, {"scale", filled(f32, {1, 1}, 1)}},
        [&](int64_t row) { return magnitudes[row] * 2 * 159 / 127; }, 1e-6);
}

TEST_CASE("each operand of a linear may lie anywhere in a shared buffer", "[hard]") {
    constexpr int64_t m = 9;
    constexpr int64_t side = 64;
    constexpr int64_t room = 2 * m * side; // Values for each operand.
    const WeightFormat format{.type = WeightType::f16, .n = side, .k = side};
    Bench bench;
    const PackedWeights identity(
        bench.buffers.emplace_back(must(device().allocate(must(packed_size(format))))), format);
    must(must(Pack::create(device(), {format}))
             .encode(bench.stream,
                     {.w = bench.put(
                          array_of(f16, {side, side}, [](int64_t i) { return i % (side + 1) == 0 ? 1 : 0; })),
                      .packed = identity}));
    const Linear op =
        must(Linear::create(device(), {.weights = format, .bias = f16, .residual = f16, .rows = {1, m}}));
    const auto value = [](int64_t i) { return static_cast<double>(i % 61); };

    for (const int64_t rows : {int64_t{1}, m}) {
        for (std::size_t moved = 0; moved < 4; moved++) {
            for (const int64_t bytes : {2, 32, 80}) {
                CAPTURE(rows, moved, bytes);
                std::array<int64_t, 4> first{0, room, 2 * room, 3 * room}; // Of x, bias, residual and out.
                first.at(moved) += bytes / 2;
                const Tensor all = bench.put(array_of(f16, {4 * room}, value));
                const auto matrix = [&](int64_t at) {
                    return all.slice(0, at, rows * side).reshape({rows, side});
                };
                must(op.encode(bench.stream, {.x = matrix(first[0]),
                                              .weights = identity,
                                              .bias = all.slice(0, first[1], side),
                                              .residual = matrix(first[2]),
                                              .out = matrix(first[3])}));
                std::vector<double> expected(4 * room);
                for (int64_t i = 0; i < 4 * room; i++) {
                    const int64_t at = i - first[3];
                    expected[i] =
                        at < 0 || at >= rows * side
                            ? value(i)
                            : value(first[0] + at) + value(first[1] + at % side) + value(first[2] + at);
                }
                CHECK(std::ranges::equal(bench.get(all), expected));
            }
        }
    }
}

TEST_CASE("a large x survives a fused norm in f16", "[hard]") {
    check_values(
        "linear m=2 n=16 k=64 w=f16 dtype=f32 compute=f16 eps=0",
        {{"x", filled(f32, {2, 64}, 1e6)}, {"gamma", filled(f32, {64}, 2)}, {"w", filled(f16, {16, 64}, 1)}},
        always(128), 1e-3);
}

TEST_CASE("activations stay finite", "[hard]") {
    const std::vector<double> gates{-65504, -300, -1, 1, 20.625, 300};
    const Array x = array_of(f16, {1, 12}, [&](int64_t i) { return i < 6 ? 1 : gates[i - 6]; });
    check_values("glu rows=1 width=6 act=gelu_tanh out=f32", {{"x", x}},
                 listed({0, 0, -0.158808, 0.841192, 20.625, 300}), 1e-6);
    check_values("glu rows=1 width=6 act=gelu out=f32", {{"x", x}},
                 listed({0, 0, -0.158655, 0.841345, 20.625, 300}), 1e-6);
    check_values("glu rows=1 width=6 act=silu out=f32", {{"x", x}},
                 listed({0, 0, -0.268941, 0.731059, 20.625, 300}), 1e-6);
}

TEST_CASE("gpt-oss's glu clamps its gate from above only, and the other half on both sides", "[hard]") {
    // Pairs of gate and other. sigmoid(1.702) is 0.845796, and sigmoid(7 * 1.702) is 0.999993.
    const std::vector<double> pairs{1, 0, 1, 100, 1, -100, 300, 0, -1, 1, -65504, 1};
    check_values("glu rows=1 width=6 halves=interleaved gate=first limit=7 out=f32",
                 {{"x", array_of(f16, {1, 12}, [&](int64_t i) { return pairs[i]; })}},
                 listed({0.845796, 6.766366, -5.074775, 6.999953, -0.308408, 0}), 1e-6);

    tools::Inputs inputs(
        Tensors{{"x", array_of(f16, {1, 4}, [](int64_t i) { return i % 3 == 0 ? NAN : 1; })}});
    const Array out =
        check_variant(device(), tools::make_case("glu rows=1 width=2 limit=7", inputs), "").at("out");
    CHECK((std::isnan(out[0]) && std::isnan(out[1])));
}

TEST_CASE("large angles are accurate", "[hard]") {
    // Pairs 0 and 1 are (1, 0). The others are 0, and stay so.
    const Array q =
        array_of(f32, {2, 1, 128}, [](int64_t i) { return i == 0 || i == 128 || i == 129 ? 1 : 0; });
    const std::map<int64_t, double> turned{{0, 0.776572},    {64, 0.630028},  {128, 0.788042},
                                           {192, -0.615621}, {129, 0.121168}, {193, 0.992632}};
    check_values(
        "rope tokens=2 heads=1 dim=128 dtype=f32",
        {{"q", q}, {"positions", array_of(DType::i32, {2}, listed({2049, 1048575}))}},
        [&](int64_t i) { return turned.contains(i) ? turned.at(i) : 0; }, 1e-6, "q_out");
}

TEST_CASE("factors divide a large angle exactly", "[hard]") {
    // With theta = 1 each pair turns by position / factor: here 1048575, -1048575, 4096 and 0.
    const auto tensors = [](double position, std::vector<double> factors) {
        return Tensors{{"q", array_of(f32, {1, 1, 4}, listed({1, 0}, 2))},
                       {"positions", filled(DType::i32, {1}, position)},
                       {"factors", array_of(f32, {2}, listed(std::move(factors)))}};
    };
    const std::string problem = "rope tokens=1 heads=1 dim=4 theta=1 dtype=f32";
    check_values(problem, tensors(1048575.0 * 1999, {1999, -1999}),
                 listed({0.788042, 0.788042, -0.615621, 0.615621}), 1e-6, "q_out");
    check_values(problem, tensors(3, {3.0 / 4096, INFINITY}), listed({std::cos(4096), 1, std::sin(4096), 0}),
                 1e-6, "q_out");
}

/// Checks the bytes that scatter makes of rows of 32 values. Each row lists its first values, or bytes, and
/// its last entry stands for the rest.
void check_codes(const std::string &format, const std::vector<std::vector<double>> &rows,
                 const std::vector<std::vector<double>> &bytes, int64_t row_bytes = 32) {
    const auto padded = [](const std::vector<std::vector<double>> &lists, int64_t width) {
        return [&lists, width](int64_t i) {
            return lists[i / width][std::min(i % width, std::ssize(lists[i / width]) - 1)];
        };
    };
    const int64_t count = std::ssize(rows);
    check_values(std::format("scatter rows={0} n={0} width=32 dtype=f32 out_format={1}", count, format),
                 {{"x", array_of(f32, {count, 32}, padded(rows, 32))},
                  {"indices", array_of(DType::i32, {count}, [](int64_t i) { return i; })}},
                 padded(bytes, row_bytes));
}

TEST_CASE("quantized rows round their ties by the rule, and zeros stay zeros", "[hard]") {
    const double below_half = std::nextafter(0.5F, 0.0F);
    check_codes("int8", {{-127, 0.5, -2.5, below_half, 126.5, 0}, {0}, {1e-40}, {FLT_MAX, -FLT_MAX, 0}},
                {{129, 1, 253, 0, 127, 0}, {0}, {0}, {127, 129, 0}});
    check_codes("fp8",
                {{448, 17, 19, -432, 0x1p-10, 0x3p-10, 0xfp-10, -1e-9, 0}, {0}, {FLT_MAX, -FLT_MAX, 0}},
                {{0x7e, 0x58, 0x5a, 0xfe, 0, 2, 8, 0}, {0}, {0x7e, 0xfe, 0}});
    check_codes("q8_0", {{254, 1, -5, 0}, {0}}, {{0, 0x40, 127, 1, 253, 0}, {0}}, 34);
    // Of two largest values the first becomes -8, and the other is cut to 7.
    check_codes("q4_0", {{8, -8, 0.5, -0.5, 0}, {-16, 16, 2}, {0}},
                {{0, 0xbc, 0x80, 0x8f, 0x88, 0x89, 0x88}, {0, 0x40, 0x90, 0x9f, 0x99}, {0, 0x80, 0x88}}, 18);
}

TEST_CASE("a row that is not finite gets a scale of NaN, and its neighbours do not", "[hard]") {
    tools::Inputs inputs(Tensors{{"x", array_of(f32, {3, 2}, listed({NAN, 1, 127, 1, 1, -HUGE_VAL}))},
                                 {"indices", array_of(DType::i32, {3}, listed({0, 1, 2}))}});
    const tools::Case problem =
        tools::make_case("scatter rows=3 n=3 width=2 dtype=f32 out_format=int8", inputs);
    const Array scale = check_variant(device(), problem, "").at("scale");
    CHECK((std::isnan(scale[0]) && scale[1] == 1 && std::isnan(scale[2])));
}

/// With q = 0, attention is the mean of the visible rows of v. Keys are NaN wherever values are.
Tensors mean_of(int64_t queries, int64_t keys, const std::function<double(int64_t)> &value,
                Tensors more = {}) {
    more["q"] = filled(f16, {1, queries, 1, 16}, 0);
    more["k"] =
        array_of(f16, {1, keys, 1, 16}, [&](int64_t i) { return std::isnan(value(i / 16)) ? NAN : 1; });
    more["v"] = array_of(f16, {1, keys, 1, 16}, [&](int64_t i) { return value(i / 16); });
    return more;
}

double index_of(int64_t key) { return static_cast<double>(key); }

TEST_CASE("weighted values do not overflow", "[hard]") {
    check_values("attention q=2 kv=4096 heads=1 dim=16", mean_of(2, 4096, always(30000)), always(30000));
}

TEST_CASE("causality counts from the last key, and empty rows give 0", "[hard]") {
    check_values("attention q=5 kv=2 heads=1 dim=16 causal=1", mean_of(5, 2, listed({1, 3})),
                 listed({0, 0, 0, 1, 2}, 16));
    check_values("attention q=2 kv=5 heads=1 dim=16 causal=1", mean_of(2, 5, index_of), listed({1.5, 2}, 16));
}

TEST_CASE("what no query can see has no effect", "[hard]") {
    const auto length = [](double keys) { return Tensors{{"kv_len", filled(DType::i32, {1}, keys)}}; };
    const auto only = [](int64_t first, int64_t end) {
        return [=](int64_t key) { return key >= first && key < end ? index_of(key) : NAN; };
    };
    check_values("attention q=1 kv=128 heads=1 dim=16", mean_of(1, 128, only(0, 13), length(13)), always(6));
    check_values("attention q=1 kv=128 heads=1 dim=16 window=4", mean_of(1, 128, only(9, 13), length(13)),
                 always(10.5));
    check_values("attention q=1 kv=4096 heads=1 dim=16",
                 mean_of(1, 4096, [](int64_t key) { return key == 0 ? 7 : NAN; }, length(1)), always(7));

    const Array mask =
        array_of(f16, {1, 1, 2, 700}, [](int64_t i) { return i >= 300 && i < 305 ? 0 : -INFINITY; });
    check_values("attention q=2 kv=700 heads=1 dim=16", mean_of(2, 700, only(300, 305), {{"mask", mask}}),
                 listed({302, 0}, 16));
}

TEST_CASE("a mask may be a band, with a hole, over keys that hold NaN elsewhere", "[hard]") {
    // Query i sees the keys from 70 up to 4200 + i, except 1000 to 2999. The others lie past the last
    // query's.
    constexpr int64_t keys = 4400;
    const auto sees = [](int64_t query, int64_t key) {
        return key >= 70 && key <= 4200 + query && (key < 1000 || key >= 3000);
    };
    const auto value = [](int64_t key) { return key >= 4200 ? 1024.0 : key % 2 == 0 ? 1.0 : 0.0; };
    const Array mask =
        array_of(f16, {1, 1, 3, keys}, [&](int64_t i) { return sees(i / keys, i % keys) ? 0 : -INFINITY; });
    check_values(
        "attention q=3 kv=4400 heads=1 dim=16",
        mean_of(3, keys, [&](int64_t key) { return sees(2, key) ? value(key) : NAN; }, {{"mask", mask}}),
        listed({(1065 + 1024.0) / 2131, (1065 + 2048.0) / 2132, (1065 + 3072.0) / 2133}, 16), 1e-3);
}

TEST_CASE("the largest products still give weights of at most 1", "[hard]") {
    Tensors tensors = mean_of(1, 256, index_of);
    tensors.at("q") = filled(f16, {1, 1, 1, 16}, 60000);
    tensors.at("k") = array_of(f16, {1, 256, 1, 16}, [](int64_t i) { return i / 16 == 77 ? 50016 : 49984; });
    check_values("attention q=1 kv=256 heads=1 dim=16", tensors, always(77));
}

TEST_CASE("values may be a view of the keys", "[hard]") {
    Bench bench;
    const Tensor k = bench.put(array_of(f16, {1, 33, 1, 576}, [](int64_t i) { return i / 576 + i % 576; }));
    const Tensor out = bench.put(filled(f16, {1, 1, 2, 512}, NAN));
    const AttentionDesc desc{
        .heads = 2, .kv_heads = 1, .dim = 576, .dim_v = 512, .queries = Range::exactly(1), .aligned = true};
    must(must(Attention::create(device(), desc))
             .encode(bench.stream, {.q = bench.put(filled(f16, {1, 1, 2, 576}, 0)),
                                    .k = k,
                                    .v = k.slice(3, 0, 512),
                                    .out = out}));
    CHECK(std::ranges::equal(bench.get(out), std::views::iota(0, 1024) |
                                                 std::views::transform([](int i) { return 16 + i % 512; })));
}

TEST_CASE("a mask of the most negative float hides keys as -inf does", "[hard]") {
    const Array mask =
        array_of(f32, {1, 1, 1, 4}, [](int64_t i) { return i < 2 ? -std::numeric_limits<float>::max() : 0; });
    check_values("attention q=1 kv=4 heads=1 dim=16", mean_of(1, 4, index_of, {{"mask", mask}}), always(2.5));
}

TEST_CASE("wild pages, lengths and offsets reach nothing outside their tensors", "[hard]") {
    // The pool is pages 1 and 2 of four, with v = 1 and 2. The others hold NaN. out is queries 1 and 2 of
    // four.
    const AttentionDesc desc{
        .heads = 1, .dim = 16, .page = 2, .ragged = true, .kv_len = true, .aligned = true};
    const auto ints = [](const std::vector<double> &values) {
        return array_of(DType::i32, {std::ssize(values)}, listed(values));
    };
    Bench bench;
    const Tensor pool = bench.put(array_of(f16, {4, 2, 1, 16}, listed({NAN, 1, 2, NAN}, 32))).slice(0, 1, 2);
    for (const std::string &variant : must(Attention::variants(device().capabilities(), desc))) {
        CAPTURE(variant);
        const Tensor out = bench.put(filled(f16, {1, 4, 1, 16}, -1));
        must(must(Attention::create(device(), desc, variant))
                 .encode(bench.stream,
                         {.q = bench.put(filled(f16, {1, 2, 1, 16}, 0)),
                          .k = pool,
                          .v = pool,
                          .kv_len = bench.put(ints({INT32_MAX, 4, -5})),
                          .out = out.slice(1, 1, 2),
                          .page_table = bench.put(ints({0, -1, 2, INT32_MAX, 0, 0})).reshape({3, 2}),
                          .q_offsets = bench.put(ints({INT32_MIN, 1, INT32_MAX, INT32_MAX}))}));
        const std::vector<double> got = bench.get(out);
        CHECK(std::ranges::equal(got, std::views::iota(0, 64) |
                                          std::views::transform(listed({-1, 1.5, 2, -1}, 16))));
    }
}

TEST_CASE("odd head sizes", "[hard]") {
    for (const int dim :
         device().info().is_gpu ? std::vector{40, 46, 72, 80, 160, 256, 512} : std::vector{72, 256}) {
        const tools::Case problem = random_case(std::format("attention q=3 kv=17 heads=2 dim={}", dim));
        check_variant(device(), problem, "");
    }
}

TEST_CASE("softmax and top_k of unusual values", "[hard]") {
    const double inf = INFINITY;
    check_values("softmax rows=2 width=3 dtype=f32",
                 {{"x", array_of(f32, {2, 3}, listed({-inf, -inf, -inf, 1e30, -inf, 1e30}))}},
                 listed({0, 0, 0, 0.5, 0, 0.5}));
    // Most segments of these rows are masked whole, and so is the first row.
    constexpr int64_t width = 33000;
    const auto is_open = [](int64_t i) { return i >= width && i % width % 20000 == 7; };
    check_values("softmax rows=35 width=33000 dtype=f32",
                 {{"x", array_of(f32, {35, width}, [&](int64_t i) { return is_open(i) ? -1e30 : -inf; })}},
                 [&](int64_t i) { return is_open(i) ? 0.5 : 0; });
    check_values("top_k rows=1 width=6 k=6 dtype=f32",
                 {{"x", array_of(f32, {1, 6}, listed({-inf, -0.0, inf, 0, NAN, -1}))}},
                 listed({4, 2, 1, 3, 5, 0}), 0, "indices");
}

} // namespace
} // namespace trefoil::tests
