#include <bit>
#include <future>

#include "conformance/support.h"

namespace trefoil::tests {
namespace {

using Values = std::vector<double>;
constexpr DType f32 = DType::f32;

Elementwise adder(const Device &on = device()) {
    return must(Elementwise::create(on, {.op = Arithmetic::add, .dtype = f32}));
}

TEST_CASE("uploads, copies, fills and downloads keep their order", "[runtime]") {
    Bench bench;
    // The last is more than one staging buffer holds.
    for (const int64_t size : {1, 13, 70001, (1 << 24) + 5}) {
        const Array bytes = array_of(DType::u8, {size}, [](int64_t i) { return i % 251; });
        const Tensor a = bench.empty(DType::u8, {size + 1}).slice(0, 1, size);
        const Tensor b = bench.empty(DType::u8, {size});
        must(bench.stream.upload(a, bytes.bytes));
        must(bench.stream.copy(b, a));
        must(bench.stream.upload(a, Array(DType::u8, {size}).bytes));
        std::vector<std::byte> back(size);
        must(bench.stream.download(back, b));
        CHECK(std::ranges::equal(back, bytes.bytes));
    }
    const Tensor words = bench.put(filled(DType::i32, {4}, 1));
    must(bench.stream.fill(words.slice(0, 1, 2), 7));
    CHECK(bench.get(words) == Values{1, 7, 7, 1});
}

TEST_CASE("a long chain of dependent launches", "[runtime]") {
    constexpr int64_t width = 64;
    const int links = device().info().is_gpu ? 10000 : 600;
    const WeightFormat format{.type = WeightType::f32, .n = width, .k = width};
    Bench bench;
    const PackedWeights identity(
        bench.buffers.emplace_back(must(device().allocate(must(packed_size(format))))), format);
    const Pack pack = must(Pack::create(device(), {format}));
    const Linear op = must(
        Linear::create(device(), {.weights = format, .dtype = f32, .bias = f32, .rows = Range::exactly(1)}));
    const Tensor diagonal =
        bench.put(array_of(f32, {width, width}, [](int64_t i) { return i % (width + 1) == 0 ? 1 : 0; }));
    const Tensor zeros = bench.put(filled(f32, {width, width}, 0));
    const Tensor ones = bench.put(filled(f32, {width}, 1));
    const std::array sides{bench.put(filled(f32, {1, width}, 0)), bench.empty(f32, {1, width})};

    const auto chain = [&] {
        for (int link = 0; link < links; link++) {
            // Weights may be read early, but not while the launch before is still writing them.
            if (link % 100 == 0) {
                must(pack.encode(bench.stream, {.w = zeros, .packed = identity}));
                must(pack.encode(bench.stream, {.w = diagonal, .packed = identity}));
            }
            must(op.encode(
                bench.stream,
                {.x = sides[link % 2], .weights = identity, .bias = ones, .out = sides[1 - link % 2]}));
        }
    };
    chain();
    must(bench.stream.begin_recording());
    chain();
    const Recording again = must(bench.stream.end_recording());
    must(bench.stream.replay(again));
    must(bench.stream.replay(again));
    CHECK(bench.get(sides[0]) == Values(width, 3 * links));
}

TEST_CASE("a recording holds copies and fills, runs only when replayed, and keeps what it uses",
          "[runtime]") {
    Bench bench;
    const Tensor total = bench.put(filled(f32, {2}, 1));
    std::optional<Recording> recording;
    {
        const Buffer temporary = must(device().allocate(16));
        const Tensor both(temporary, f32, {2, 2});
        const Elementwise add = adder();
        must(bench.stream.begin_recording());
        must(bench.stream.fill(both.select(0, 0), std::bit_cast<uint32_t>(10.0F)));
        must(add.encode(bench.stream, {total, both.select(0, 0), both.select(0, 1)}));
        must(bench.stream.copy(total, both.select(0, 1)));
        recording = must(bench.stream.end_recording());
    }
    CHECK(bench.get(total) == Values{1, 1});
    must(bench.stream.replay(*recording));
    must(bench.stream.replay(*recording));
    recording.reset();
    CHECK(bench.get(total) == Values{21, 21});
}

TEST_CASE("calls in the wrong state are refused", "[runtime]") {
    Bench bench;
    Bench other;
    const Tensor word = bench.empty(DType::i32, {1});
    std::array<std::byte, 4> bytes{};
    check_refused(bench.stream.end_recording(), "not recording");
    check_refused(bench.stream.stop_timer(), "not started");
    must(bench.stream.begin_recording());
    check_refused(bench.stream.begin_recording(), "cannot be recorded");
    check_refused(bench.stream.upload(word, bytes), "cannot be recorded");
    check_refused(bench.stream.download(bytes, word), "cannot be recorded");
    check_refused(bench.stream.finish(), "cannot be recorded");
    const Recording empty = must(bench.stream.end_recording());
    CHECK(bench.stream.replay(empty));
    check_refused(other.stream.replay(empty), "another stream");
    must(other.stream.begin_recording()); // It is destroyed while recording.
}

TEST_CASE("a timer grows with the work", "[runtime]") {
    Bench bench;
    const Elementwise add = adder();
    const Tensor x = bench.put(filled(f32, {1 << 18}, 0));
    const auto time = [&](int launches) {
        must(bench.stream.start_timer());
        for (int i = 0; i < launches; i++) {
            must(add.encode(bench.stream, {x, x, x}));
        }
        return must(bench.stream.stop_timer());
    };
    const double one = std::min({time(1), time(1), time(1)});
    CHECK(one > 0);
    CHECK(time(200) > one);
}

TEST_CASE("threads share a device with a cold cache", "[runtime][threads]") {
    const Device cold = open_again({.cache_dir = ""});
    std::vector<std::future<Values>> threads(8);
    for (int index = 0; index < std::ssize(threads); index++) {
        threads[index] = std::async(std::launch::async, [&cold, index] {
            Bench bench(cold);
            const Elementwise add = adder(cold);
            const Tensor step = bench.put(filled(f32, {1}, index));
            const Tensor total = bench.put(filled(f32, {3}, 0));
            must(bench.stream.begin_recording());
            must(add.encode(bench.stream, {total, step, total}));
            const Recording recording = must(bench.stream.end_recording());
            for (int i = 0; i < 10; i++) {
                must(add.encode(bench.stream, {total, step, total}));
                must(bench.stream.replay(recording));
            }
            return bench.get(total);
        });
    }
    const int probes = open_again({.cache_dir = ""}).program_counts().compiled;
    for (int index = 0; index < std::ssize(threads); index++) {
        CHECK(threads[index].get() == Values(3, 20 * index));
    }
    CHECK(cold.program_counts().compiled == probes + 1);
}

TEST_CASE("what was made from a device outlives its handle", "[runtime]") {
    std::optional<Device> handle = open_again({});
    Bench bench(*handle);
    const Elementwise add = adder(*handle);
    const Tensor x = bench.put(filled(f32, {2}, 3));
    handle.reset();
    must(add.encode(bench.stream, {x, x, x}));
    CHECK(bench.get(x) == Values{6, 6});
}

TEST_CASE("a device counts the memory that is allocated now", "[runtime]") {
    const Device own = open_again({.limits = {.matrix = false}});
    const uint64_t before = own.allocated_bytes();
    std::optional<Buffer> buffer = must(own.allocate(1000));
    CHECK(own.allocated_bytes() == before + 1000);
    buffer.reset();
    CHECK(own.allocated_bytes() == before);
}

} // namespace
} // namespace trefoil::tests
