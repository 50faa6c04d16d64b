// What encode accepts and refuses.
#include <numbers>

#include "conformance/support.h"

namespace trefoil::tests {
namespace {

using Values = std::vector<double>;
constexpr DType f32 = DType::f32;

TEST_CASE("bad operands are refused by name, and nothing is written", "[runtime]") {
    Bench bench;
    const Glu op = must(Glu::create(device(), {.width = 4, .dtype = f32}));
    const Tensor x = bench.put(filled(f32, {2, 8}, 1));
    const Tensor out = bench.put(filled(f32, {2, 4}, -1));
    const Buffer &memory = bench.buffers[0];
    const auto with_x = [&](const Tensor &tensor) {
        return op.encode(bench.stream, {.x = tensor, .out = out});
    };
    const auto with_out = [&](const Tensor &tensor) {
        return op.encode(bench.stream, {.x = x, .out = tensor});
    };

    check_refused(with_x({}), "glu: x is missing");
    check_refused(with_x({memory, DType::f16, {2, 8}}), "x is f16, but must be f32");
    check_refused(with_x(x.slice(1, 0, 6)), "x has shape [2, 6], but must have [any, 8]");
    check_refused(with_x(x.slice(0, 1, 2)), "x was sliced outside its shape");
    check_refused(with_x({memory, f32, {2, 8}, 4}), "takes 64 bytes from byte 4 of a buffer of 64");
    check_refused(with_x({memory, f32, {2, 8}, {INT64_MAX, 1}, 0}), "of a buffer of 64");
    check_refused(with_x({memory, f32, {1, 8}, 2}), "x starts at byte 2");
    check_refused(with_x({memory, f32, {2, 8}, {-8, 1}, 32}), "negative");
    check_refused(with_x({memory, f32, {2, 8}, {1, 2}, 0}), "last axis must be contiguous");
    check_refused(with_x({memory, f32, {1, 1, 1, 1, 1, 2, 8}}), "x has rank 7");
    check_refused(with_out(x.slice(1, 0, 4)), "out overlaps x");
    check_refused(with_out({bench.buffers[1], f32, {2, 4}, {2, 1}, 0}), "out overlaps itself");
    check_refused(op.encode(bench.stream, {x, x.select(0, 0), out}),
                  "bias was given, but the descriptor has none");

    const Device second = open_again({});
    Bench elsewhere(second);
    check_refused(with_x(elsewhere.empty(f32, {2, 8})), "x is on another device");
    check_refused(op.encode(elsewhere.stream, {.x = x, .out = out}), "the stream is on another device");
    CHECK(bench.get(out) == Values(8, -1));
}

TEST_CASE("glu's separate halves have strides of their own", "[runtime]") {
    Bench bench;
    const Glu op = must(Glu::create(
        device(), {.width = 2, .dtype = f32, .act = Activation::relu, .halves = Halves::separate}));
    const Tensor x = bench.put(array_of(f32, {2, 2}, [](int64_t i) { return i + 1; }));
    const Tensor wide = bench.put(array_of(f32, {2, 3}, [](int64_t i) { return 10 * i - 20; }));
    const Tensor out = bench.empty(f32, {2, 2});
    check_refused(op.encode(bench.stream, {.x = x, .out = out}), "second is missing");
    check_refused(op.encode(bench.stream, {.x = x, .out = out, .second = wide}), "second has shape [2, 3]");
    must(op.encode(bench.stream, {.x = x, .out = out, .second = wide.slice(1, 1, 2)}));
    CHECK(bench.get(out) == Values{0, 0, 60, 120});

    check_refused(Glu::supports(device(), {.width = 2, .second_dtype = f32}), "the halves are not separate");
    check_refused(Glu::supports(device(), {.width = 2, .clamp = GluClamp{.limit = -1}}), "clamp.limit is -1");
}

TEST_CASE("a linear holds its operands to its descriptor", "[runtime]") {
    Bench bench;
    const WeightFormat format{.type = WeightType::f32, .n = 8, .k = 8};
    const Linear op =
        must(Linear::create(device(), {.weights = format, .dtype = f32, .rows = {1, 1}, .aligned = true}));
    const Buffer packed = must(device().allocate(must(packed_size(format)) + 16));
    const Tensor x = bench.empty(f32, {2, 16});
    const Tensor out = bench.empty(f32, {2, 8});
    const auto run = [&](const PackedWeights &weights, int64_t rows = 1, int64_t first = 0) {
        return op.encode(
            bench.stream,
            {.x = x.slice(0, 0, rows).slice(1, first, 8), .weights = weights, .out = out.slice(0, 0, rows)});
    };
    PackedWeights other_layout(packed, format);
    other_layout.layout++;
    check_refused(run({packed, format}, 2), "rows is 2, outside the descriptor's range");
    check_refused(run({packed, format}, 1, 1), "promises aligned rows");
    check_refused(run({packed, {.type = WeightType::f16, .n = 8, .k = 8}}), "not the descriptor's");
    check_refused(run({packed, format, 4}), "not a multiple of 16");
    check_refused(run({packed, format, 32}), "of a buffer of");
    check_refused(run(other_layout), "pack them again");
    check_refused(Linear::create(device(), {.weights = format}, "fastest"), "these can: matvec_",
                  ErrorCode::unsupported);
    check_refused(Linear::supports(device(), {.weights = {.type = WeightType::q4_0, .n = 8, .k = 8}}),
                  "multiple of 32");
    check_refused(device().allocate(SIZE_MAX), "largest allocation", ErrorCode::out_of_memory);
}

TEST_CASE("transfers need dense views of the right size", "[runtime]") {
    Bench bench;
    const Tensor x = bench.empty(DType::f16, {2, 4});
    std::array<std::byte, 8> bytes{};
    check_refused(bench.stream.upload(x, bytes), "to has 16 bytes, but from has 8");
    check_refused(bench.stream.download(bytes, x.slice(1, 0, 2)), "must be dense");
    check_refused(bench.stream.copy(x, x), "overlaps");
    check_refused(bench.stream.fill(x.select(0, 0).slice(0, 1, 2), 0), "multiples of 4");
}

TEST_CASE("rope turns q and k in place within one packed QKV", "[runtime]") {
    Bench bench;
    const Tensor qkv = bench.put(array_of(f32, {2, 3, 2}, [](int64_t i) { return i; }));
    const Tensor q = qkv.slice(1, 0, 1);
    const Tensor k = qkv.slice(1, 1, 1);
    const Rope op = must(Rope::create(device(), {.heads = 1,
                                                 .kv_heads = 1,
                                                 .dim = 2,
                                                 .dtype = f32,
                                                 .rotation = {.frequencies = {std::numbers::pi / 2}}}));
    const Tensor positions = bench.put(array_of(DType::i32, {2}, [](int64_t i) { return i == 0 ? 1 : -1; }));
    check_refused(op.encode(bench.stream, {.q = q, .k = k, .rotation = {positions}, .q_out = k, .k_out = q}),
                  "q_out overlaps k");
    must(op.encode(bench.stream, {.q = q, .k = k, .rotation = {positions}, .q_out = q, .k_out = k}));
    const Values got = bench.get(qkv);
    const Values expected{-1, 0, -3, 2, 4, 5, 7, -6, 9, -8, 10, 11};
    CHECK(std::ranges::equal(got, expected, [](double a, double b) { return std::abs(a - b) < 1e-6; }));
}

TEST_CASE("rope writes nothing for a slot outside the cache, and refuses blocks at odd bytes", "[runtime]") {
    Bench bench;
    const Rope op = must(Rope::create(device(), {.heads = 1,
                                                 .kv_heads = 1,
                                                 .dim = 32,
                                                 .dtype = f32,
                                                 .cache_format = KvFormat::q8_0,
                                                 .tokens = {3, 3}}));
    const Tensor x = bench.put(filled(f32, {3, 1, 32}, 127));
    const Tensor cache = bench.put(filled(DType::u8, {2, 4, 1, 36}, 9));
    const Tensor slots =
        bench.put(array_of(DType::i32, {3}, [](int64_t i) { return i == 2 ? 1 : 3 * i - 1; }));
    const auto run = [&](int64_t first_byte, int64_t tokens = 3) {
        const Tensor rows = cache.slice(1, 1, 2).slice(3, first_byte, 34);
        const Tensor some = x.slice(0, 0, tokens);
        return op.encode(bench.stream, {.q = some,
                                        .k = some,
                                        .v = some,
                                        .rotation = {bench.put(filled(DType::i32, {tokens}, 0))},
                                        .slots = slots.slice(0, 0, tokens),
                                        .q_out = bench.empty(f32, {tokens, 1, 32}),
                                        .k_out = rows.select(0, 0),
                                        .v_out = rows.select(0, 1)});
    };
    check_refused(run(1), "the rows of k_out must start at even bytes");
    check_refused(run(0, 2), "tokens is 2, outside the descriptor's range");
    must(run(0));
    Values expected(2 * 4 * 36, 9);
    for (const int row : {2, 6}) {
        std::fill_n(&expected[row * 36], 34, 127);
        expected[row * 36] = 0;
        expected[row * 36 + 1] = 0x3c;
    }
    CHECK(bench.get(cache) == expected);
}

TEST_CASE("attention does without new_v only if writing k writes v", "[runtime]") {
    Bench bench;
    const Attention op = must(Attention::create(device(), {.heads = 1,
                                                           .dim = 4,
                                                           .dim_v = 2,
                                                           .dtype = f32,
                                                           .rotation = RotationDesc{.rotary = 2},
                                                           .queries = {1, 1}}));
    const Tensor x = bench.put(array_of(f32, {1, 1, 1, 4}, [](int64_t i) { return i; }));
    const Tensor cache = bench.put(filled(f32, {1, 1, 1, 6}, 9));
    const Tensor out = bench.empty(f32, {1, 1, 1, 2});
    const auto run = [&](int64_t first, const Tensor &new_v = {}) {
        return op.encode(bench.stream, {.q = x,
                                        .k = cache.slice(3, 1, 4),
                                        .v = cache.slice(3, first, 2),
                                        .out = out,
                                        .new_k = x,
                                        .new_v = new_v,
                                        .rotation = {bench.put(filled(DType::i32, {1}, 0))}});
    };
    check_refused(run(0), "new_v is missing");
    check_refused(run(4), "new_v is missing");
    check_refused(run(3, x.slice(3, 0, 2)), "k overlaps v");
    must(run(3));
    CHECK(bench.get(cache) == Values{9, 0, 1, 2, 3, 9});
    CHECK(bench.get(out) == Values{2, 3});
}

TEST_CASE("queries in c4nhw4 are shared evenly among the sequences", "[runtime]") {
    Bench bench;
    const Attention op = must(Attention::create(
        device(), {.heads = 1, .dim = 4, .dtype = f32, .c4_inputs = true, .queries = {1, 1}}));
    const Tensor cache = bench.empty(f32, {2, 1, 1, 4});
    check_refused(op.encode(bench.stream, {.q = bench.empty(f32, {1, 3, 1, 1, 4}),
                                           .k = cache,
                                           .v = cache,
                                           .out = bench.empty(f32, {2, 1, 1, 4})}),
                  "q has 3 tokens, which is no multiple of the 2 sequences");
}

TEST_CASE("leading axes broadcast", "[runtime]") {
    Bench bench;
    const Tensor a = bench.put(array_of(f32, {2, 1, 2, 1, 1}, [](int64_t i) { return i + 1; }));
    const Tensor b = bench.put(array_of(f32, {3, 1, 1, 1}, [](int64_t i) { return std::pow(10, i); }));
    const Values products{1, 2, 10, 20, 100, 200, 3, 4, 30, 40, 300, 400};
    const Tensor out = bench.empty(f32, {2, 3, 2, 1, 1});
    must(must(Matmul::create(device(), {.dtype = f32, .m = {1, 1}}))
             .encode(bench.stream, {.a = a, .b = b, .out = out}));
    CHECK(bench.get(out) == products);

    const Elementwise multiply = must(Elementwise::create(device(), {.op = Arithmetic::mul, .dtype = f32}));
    const Tensor again = bench.empty(f32, {2, 3, 2, 1, 1});
    must(multiply.encode(bench.stream, {a, b, again}));
    CHECK(bench.get(again) == products);
    check_refused(multiply.encode(bench.stream, {a, b, again.slice(1, 0, 2)}),
                  "b has shape [3, 1, 1, 1], which does not broadcast");
}

TEST_CASE("gather takes batches, with one table or one for each", "[small_ops]") {
    Bench bench;
    const Tensor tables = bench.put(array_of(f32, {2, 3, 1}, [](int64_t i) { return 10 + i; }));
    const Tensor indices =
        bench.put(array_of(DType::i32, {2, 3}, [](int64_t i) { return (5 - i) % 4; })).slice(1, 0, 2);
    const Tensor out = bench.empty(f32, {2, 2, 1});
    const Gather gather = must(Gather::create(device(), {.width = 1, .dtype = f32}));
    must(gather.encode(bench.stream, {.table = tables, .indices = indices, .out = out}));
    CHECK(bench.get(out) == Values{11, 10, 15, 14});
    must(gather.encode(bench.stream, {.table = tables.select(0, 0), .indices = indices, .out = out}));
    CHECK(bench.get(out) == Values{11, 10, 12, 11});
    check_refused(
        gather.encode(bench.stream, {.table = tables.slice(0, 0, 1), .indices = indices, .out = out}),
        "table has shape [1, 3, 1]");
}

TEST_CASE("elementwise copies i32 exactly, and its min and max keep a NaN", "[small_ops]") {
    Bench bench;
    const Tensor ids = bench.put(array_of(DType::i32, {2, 2}, [](int64_t i) { return i - 1; }));
    const Tensor turned = bench.empty(DType::i32, {2, 2});
    must(must(Elementwise::create(device(), {.dtype = DType::i32}))
             .encode(bench.stream, {.a = ids.transpose(0, 1), .out = turned}));
    CHECK(bench.get(turned) == Values{-1, 1, 0, 2});
    check_refused(Elementwise::create(device(), {.op = Arithmetic::add, .dtype = DType::i32}),
                  "dtype is i32");

    const Tensor x = bench.put(array_of(f32, {3}, [](int64_t i) { return i == 1 ? NAN : 1; }));
    const Tensor out = bench.empty(f32, {2});
    for (const Arithmetic op : {Arithmetic::min, Arithmetic::max}) {
        must(must(Elementwise::create(device(), {.op = op, .dtype = f32}))
                 .encode(bench.stream, {x.slice(0, 0, 2), x.slice(0, 1, 2), out}));
        CHECK(std::ranges::all_of(bench.get(out), [](double value) { return std::isnan(value); }));
    }
}

TEST_CASE("every matmul variant broadcasts along four axes, and along rows", "[matmul]") {
    Bench bench;
    const auto matrices = [&](const Shape &shape) {
        return bench.put(array_of(DType::f16, shape, [](int64_t i) { return (i >> 3) + 1; }));
    };
    Tensor a = matrices({2, 1, 3, 1, 1, 8});
    a.shape[4] = 2;
    a.strides[4] = 0;
    const Tensor b = matrices({2, 1, 2, 1, 8});
    Values products;
    for (int i = 0; i < 48; i++) {
        const int of_a = i / 24 * 3 + i / 4 % 3;
        const int of_b = i / 12 % 2 * 2 + i / 2 % 2;
        products.push_back(8 * (of_a + 1) * (of_b + 1));
    }
    const MatmulDesc desc{.tb = true};
    for (const std::string &variant : must(Matmul::variants(device().capabilities(), desc))) {
        CAPTURE(variant);
        const Tensor out = bench.put(filled(DType::f16, {2, 2, 3, 2, 2, 1}, -1));
        must(
            must(Matmul::create(device(), desc, variant)).encode(bench.stream, {.a = a, .b = b, .out = out}));
        CHECK(bench.get(out) == products);
    }
}

} // namespace
} // namespace trefoil::tests
