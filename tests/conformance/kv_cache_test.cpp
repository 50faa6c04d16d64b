#include <ranges>

#include <catch2/generators/catch_generators.hpp>

#include "conformance/support.h"

namespace trefoil::tests {
namespace {

constexpr int dim = 16;

KvCacheDesc with_one_head(KvCacheDesc desc) {
    desc.kv_heads = 1;
    desc.dim = dim;
    desc.dtype = DType::f32;
    return desc;
}

/// Attention with q = 0 over a cache whose row j holds one value: it gives the mean of those.
struct MeanOfCache : Bench {
    explicit MeanOfCache(int64_t capacity, int layers = 1)
        : MeanOfCache(KvCacheDesc{.layers = layers, .capacity = capacity}) {}
    explicit MeanOfCache(const KvCacheDesc &desc)
        : cache(must(KvCache::create(device(), with_one_head(desc)))),
          op(must(Attention::create(device(), {.heads = 1,
                                               .dim = dim,
                                               .dtype = DType::f32,
                                               .window = desc.windows.empty() ? 0 : desc.windows[0],
                                               .page = desc.page,
                                               .kv_len = true,
                                               .queries = Range::exactly(1)}))),
          q(put(filled(DType::f32, {1, 1, 1, dim}, 0))), out(empty(DType::f32, {1, 1, 1, dim})) {}

    /// Rows with the values first, first + 1 and so on.
    Tensor rows(int64_t first, int64_t count, DType dtype = DType::f32) {
        return put(array_of(dtype, {1, count, 1, dim}, [=](int64_t i) { return first + i / dim; }));
    }
    void append(int64_t first, int64_t count) {
        const Tensor added = rows(first, count);
        must(cache.append(stream, added, added));
    }
    void encode(int layer = 0) {
        must(op.encode(stream, {.q = q,
                                .k = cache.keys(layer),
                                .v = cache.values(layer),
                                .kv_len = cache.lengths(),
                                .out = out,
                                .page_table = cache.page_table(layer)}));
    }
    Recording record() {
        must(stream.begin_recording());
        encode();
        return must(stream.end_recording());
    }
    /// Twice the mean, which is a whole number here.
    int64_t doubled() { return std::llround(2 * get(out)[0]); }

    KvCache cache;
    Attention op;
    Tensor q;
    Tensor out;
};

TEST_CASE("a cache keeps its rows as it grows, and grows seldom", "[kv_cache]") {
    MeanOfCache test(0);
    int growths = 0;
    for (int64_t token = 0; token < 70; token++) {
        const int64_t before = test.cache.capacity();
        test.append(token, 1);
        growths += test.cache.capacity() != before ? 1 : 0;
        test.encode();
        REQUIRE(test.doubled() == token);
    }
    CHECK(test.cache.length() == 70);
    CHECK(growths == 8);
}

TEST_CASE("one recording serves every length, and nothing compiles", "[kv_cache]") {
    MeanOfCache test(4096);
    test.append(0, 16);
    const int compiled = device().program_counts().compiled + device().program_counts().from_disk;
    const Recording step = test.record();
    for (const int64_t length : {16, 17, 4096, 300, 1, 0}) {
        CAPTURE(length);
        if (length > test.cache.length()) {
            test.append(test.cache.length(), length - test.cache.length());
        }
        must(test.cache.truncate(test.stream, length));
        must(test.stream.replay(step));
        CHECK(test.doubled() == std::max<int64_t>(length - 1, 0));
    }
    CHECK(device().program_counts().compiled + device().program_counts().from_disk == compiled);
}

TEST_CASE("a length in device memory is clamped", "[kv_cache]") {
    MeanOfCache test(8);
    test.append(0, 8);
    for (const auto &[length, doubled] : {std::pair{INT32_MAX, 7}, {INT32_MIN, 0}, {-1, 0}}) {
        must(test.stream.fill(test.cache.lengths(), length));
        test.encode();
        CHECK(test.doubled() == doubled);
    }
}

TEST_CASE("a recording from before a growth is refused", "[kv_cache]") {
    MeanOfCache test(4);
    test.append(0, 4);
    const Recording stale = test.record();
    test.append(4, 1);
    check_refused(test.stream.replay(stale), "has grown");
    must(test.stream.replay(test.record()));
    CHECK(test.doubled() == 4);
}

TEST_CASE("keep moves chosen rows down in every layer, and a fork does not follow", "[kv_cache]") {
    constexpr int64_t length = 10;
    Bench bench;
    KvCache original = must(KvCache::create(
        device(),
        {.layers = 2, .batch = 2, .kv_heads = 2, .dim = 3, .dim_v = 5, .dtype = DType::f32, .capacity = 12}));
    // Rows whose values name their layer, sequence, token, head and channel.
    const auto rows = [](int layer, int64_t width, const std::vector<int64_t> &tokens) {
        const int64_t count = std::ssize(tokens);
        return array_of(DType::f32, {2, count, 2, width}, [=](int64_t i) {
            const int64_t row = i / (2 * width);
            return layer * 10000 + row / count * 1000 + tokens[row % count] * 10 + i % (2 * width);
        });
    };
    const auto check_holds = [&](const KvCache &cache, const std::vector<int64_t> &tokens) {
        const int64_t count = std::ssize(tokens);
        REQUIRE(cache.length() == count);
        CHECK(bench.get(cache.lengths()) == std::vector<double>(2, static_cast<double>(count)));
        const Elementwise copy = must(Elementwise::create(device(), {.dtype = DType::f32}));
        for (const int layer : {0, 1}) {
            for (const Tensor &stored : {cache.keys(layer), cache.values(layer)}) {
                const Tensor dense = bench.empty(DType::f32, {2, count, 2, stored.shape[3]});
                must(copy.encode(bench.stream, {.a = stored.slice(1, 0, count), .out = dense}));
                CHECK(bench.get(dense) == bench.get(bench.put(rows(layer, stored.shape[3], tokens))));
            }
        }
    };
    const std::vector<int64_t> all{0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    must(original.extend(bench.stream, length));
    for (const int layer : {0, 1}) {
        must(original.store(bench.stream, layer, bench.put(rows(layer, 3, all)),
                            bench.put(rows(layer, 5, all))));
    }

    KvCache cache = must(original.fork(bench.stream));
    check_refused(cache.keep(bench.stream, 11, {}), "tail");
    check_refused(cache.keep(bench.stream, 4, {{0, 2}, {1, 1}}), "the start of a span");
    check_refused(cache.keep(bench.stream, 4, {{2, 3}}), "the count of a span");
    check_holds(cache, all);
    must(cache.keep(bench.stream, 4, {{0, 1}, {2, 1}}));
    check_holds(cache, {0, 1, 2, 3, 4, 5, 6, 8});
    must(cache.keep(bench.stream, 8, {{1, 4}, {5, 0}, {6, 2}}));
    check_holds(cache, {1, 2, 3, 4, 6, 8});
    must(cache.keep(bench.stream, 2, {}));
    check_holds(cache, {1, 2, 3, 4});
    check_holds(original, all);
}

TEST_CASE("handles share one cache", "[kv_cache]") {
    MeanOfCache test(2);
    KvCache prefill = test.cache.share();
    const Tensor rows = test.rows(0, 10, DType::bf16);
    must(prefill.append(test.stream, rows, rows));
    must(prefill.truncate(test.stream, 3));
    test.append(9, 1);
    test.encode();
    CHECK(prefill.length() == 4);
    CHECK(test.doubled() == 6); // 0, 1, 2, 9
}

TEST_CASE("layers share a length and nothing else", "[kv_cache]") {
    MeanOfCache test(1, 2);
    for (const int64_t first : {0, 3}) {
        must(test.cache.extend(test.stream, 3));
        for (const int layer : {0, 1}) {
            const Tensor rows = test.rows(100LL * layer + first, 3);
            must(test.cache.store(test.stream, layer, rows, rows));
        }
    }
    test.encode(0);
    CHECK(test.doubled() == 5);
    test.encode(1);
    CHECK(test.doubled() == 205);
}

TEST_CASE("a refused call leaves the cache as it was", "[kv_cache]") {
    MeanOfCache test(4);
    test.append(0, 4);
    const Tensor rows = test.rows(0, 2);
    check_refused(test.cache.append(test.stream, rows, test.rows(0, 3)), "v has shape [1, 3, 1, 16]");
    check_refused(test.cache.append(test.stream, rows, test.cache.values().slice(1, 0, 2)),
                  "views of the cache itself");
    check_refused(test.cache.store(test.stream, 1, rows, rows), "layer is 1");
    check_refused(test.cache.truncate(test.stream, 5), "length is 5");
    check_refused(test.cache.extend(test.stream, -1), "new tokens is -1");
    check_refused(test.cache.reserve(test.stream, INT64_MAX), "capacity is");
    must(test.stream.begin_recording());
    check_refused(test.cache.append(test.stream, rows, rows), "cannot be recorded");
    must(test.stream.end_recording());

    test.encode();
    CHECK(test.cache.length() == 4);
    CHECK(test.doubled() == 3);
}

TEST_CASE("a descriptor that makes no sense is refused by name", "[kv_cache]") {
    const auto create = [](const KvCacheDesc &desc) {
        return KvCache::create(device(), with_one_head(desc));
    };
    check_refused(create({.page = -1}), "page is -1");
    check_refused(create({.windows = {4}}), "windows need page");
    check_refused(create({.page = 4, .windows = {4, 0}}), "windows has 2 values");
    check_refused(create({.page = 4, .windows = {-4}}), "a window is -4");
    check_refused(create({.rollback = -1}), "rollback is -1");
    check_refused(create({.format = KvFormat::int8}), "dtype is only for");
    check_refused(KvCache::create(device(), {.kv_heads = 1, .dim = 32, .dim_v = 8, .format = KvFormat::q4_0}),
                  "dim_v is 8");
}

TEST_CASE("a cache that cannot grow keeps its contents", "[kv_cache]") {
    MeanOfCache test({.capacity = 4, .page = GENERATE(0, 3)});
    test.append(0, 4);
    const Recording step = test.record();
    const int64_t capacity = test.cache.capacity();
    check_refused(test.cache.reserve(test.stream, 1 << 28), "the most on this device",
                  ErrorCode::out_of_memory);
    check_refused(test.cache.extend(test.stream, 1 << 28), "the most on this device",
                  ErrorCode::out_of_memory);
    CHECK(test.cache.capacity() == capacity);
    must(test.stream.replay(step));
    CHECK(test.doubled() == 3);
    test.append(4, 5);
    test.encode();
    CHECK(test.doubled() == 8);
}

TEST_CASE("layers spread over more buffers as they near the largest allocation", "[kv_cache]") {
    constexpr int layers = 5;
    constexpr int64_t width = 1024;
    constexpr int64_t most = 100;
    const Device small = open_again({.limits = {.max_allocation = most * width * 4}});
    Bench bench(small);
    KvCache cache = must(KvCache::create(small, {.layers = layers,
                                                 .kv_heads = 1,
                                                 .dim = 1,
                                                 .dim_v = width,
                                                 .dtype = DType::f32,
                                                 .capacity = 16,
                                                 .page = GENERATE(0, 1)}));
    const auto value = [](int layer, int64_t token) { return static_cast<double>(1000 * layer + token); };
    // Five layers fit in a buffer at first, then three, then one; and the last growth cannot double.
    std::vector<int64_t> tokens;
    for (const int64_t count : {16, 9, 30, 20}) {
        const int64_t first = tokens.empty() ? 0 : tokens.back() + 1;
        must(cache.extend(bench.stream, count));
        for (int layer = 0; layer < layers; layer++) {
            const Tensor rows = bench.put(array_of(DType::f32, {1, count, 1, width}, [&](int64_t i) {
                return value(layer, first + i / width);
            }));
            must(cache.store(bench.stream, layer, rows.slice(3, 0, 1), rows));
        }
        tokens.append_range(std::views::iota(first, first + count));
        must(cache.keep(bench.stream, 3, {{1, 2}}));
        tokens.erase(tokens.end() - 3);
    }
    CHECK(cache.capacity() > cache.length() + 1);
    check_refused(cache.extend(bench.stream, most + 1 - cache.length()), "the most on this device is 100",
                  ErrorCode::out_of_memory);

    const std::vector<double> table =
        cache.page_table() ? bench.get(cache.page_table()) : std::vector<double>();
    for (int layer = 0; layer < layers; layer++) {
        const std::vector<double> keys = bench.get(cache.rows(layer).k);
        const std::vector<double> values = bench.get(cache.rows(layer).v);
        for (int64_t i = 0; i < cache.length(); i++) {
            const int64_t slot = table.empty() ? i : std::llround(table[i]);
            REQUIRE(keys[slot] == value(layer, tokens[i]));
            REQUIRE(values[slot * width + width - 1] == value(layer, tokens[i]));
        }
    }
}

TEST_CASE("long lists of rows move in pieces", "[kv_cache]") {
    constexpr int64_t length = 9001;
    Bench bench;
    KvCache cache =
        must(KvCache::create(device(), {.batch = 2, .kv_heads = 1, .dim = 1, .dtype = DType::f32}));
    const Tensor rows = bench.put(array_of(DType::f32, {2, length, 1, 1}, [](int64_t i) { return i; }));
    must(cache.append(bench.stream, rows, rows));
    must(cache.keep(bench.stream, length, {{1, length - 1}}));
    must(cache.reserve(bench.stream, 2 * length));
    for (const int64_t sequence : {0, 1}) {
        const bool moved = bench.get(cache.values().select(0, sequence).slice(0, 0, length - 1)) ==
                           bench.get(rows.select(0, sequence).slice(0, 1, length - 1));
        CHECK(moved);
    }
}

TEST_CASE("forks take a page only when they write, and return it when they are dropped", "[kv_cache]") {
    MeanOfCache test({.capacity = 24, .page = 4});
    test.append(0, 18); // Five of the six pages.
    const int64_t generation = test.cache.generation();
    const Tensor row = test.rows(1000, 1);
    for (int round = 0; round < 3; round++) {
        KvCache reader = must(test.cache.fork(test.stream));
        KvCache writer = must(reader.fork(test.stream));
        must(writer.append(test.stream, row, row));
    }
    CHECK(test.cache.generation() == generation);

    const Recording stale = test.record();
    KvCache other = must(test.cache.fork(test.stream));
    must(other.extend(test.stream, 3));
    CHECK(test.cache.generation() != generation);
    check_refused(test.stream.replay(stale), "has grown");
    test.encode();
    CHECK(test.doubled() == 17);
}

TEST_CASE("slots from before a fork or a drop write nothing", "[kv_cache]") {
    MeanOfCache test({.capacity = 8, .page = 4});
    const Scatter scatter = must(Scatter::create(device(), {.width = dim, .dtype = DType::f32}));
    const Tensor row = test.rows(1000, 1).select(0, 0);
    test.append(0, 2);
    test.append(2, 1);
    must(test.stream.begin_recording());
    must(scatter.encode(test.stream, {.x = row, .indices = test.cache.slots(), .out = test.cache.rows().v}));
    const Recording write = must(test.stream.end_recording());

    KvCache other = must(test.cache.fork(test.stream));
    CHECK(test.cache.slots().elements() == 0);
    must(test.stream.replay(write));
    test.cache = std::move(other);
    check_refused(test.stream.replay(write), "destroyed");
    test.encode();
    CHECK(test.doubled() == 2);
}

TEST_CASE("a window layer holds its window and its rollback, however long the sequence", "[kv_cache]") {
    MeanOfCache test({.capacity = 0, .page = 2, .windows = {5}, .rollback = 3});
    for (int64_t first = 0; first < 300; first += 3) {
        test.append(first, 3);
    }
    CHECK(test.cache.keys().shape[0] == 5);
    check_refused(test.cache.truncate(test.stream, 296), "the least is 297");
    check_refused(test.cache.keep(test.stream, 4, {{1, 3}}), "tail leaves 296 tokens");
    const Tensor rows = test.rows(0, 9);
    check_refused(test.cache.store(test.stream, 0, rows, rows), "the number of tokens is 9");
    must(test.cache.truncate(test.stream, 297));
    test.encode();
    CHECK(test.doubled() == 292 + 296);
    must(test.cache.truncate(test.stream, 0));
    test.append(7, 2);
    test.encode();
    CHECK(test.doubled() == 15);
}

} // namespace
} // namespace trefoil::tests
