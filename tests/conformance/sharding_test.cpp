// Work that is shared between two devices, or cut into submits, gives the result of the whole.
#include "conformance/support.h"

#include <format>

namespace trefoil::tests {
namespace {

constexpr DType f16 = DType::f16;
constexpr DType f32 = DType::f32;

/// Another device of the same kind, on any API, or else this one opened again.
Device second_device() {
    const DeviceInfo &own = device().info();
    for (const DeviceInfo &other : list_devices()) {
        if (other.is_gpu == own.is_gpu && (other.api != own.api || other.index != own.index)) {
            return must(Device::open(other.api, other.index));
        }
    }
    return open_again({});
}

void check_whole(const tools::Case &whole, const std::vector<double> &joined) {
    const tools::Output &output = whole.outputs[0];
    const Array got = array_of(f32, output.shape, [&](int64_t i) { return joined.at(i); });
    const tools::Comparison c = compare(got, tools::Reference(output), whole.tolerance);
    CAPTURE(c.relative_l2, c.worst_index, c.worst_got, c.worst_expected);
    CHECK(c.passed);
}

struct ShardedLinear {
    static constexpr int64_t m = 3, n = 50, k = 192, group = 32;

    /// The product of some of the weights' rows and columns.
    std::vector<double> part(const Device &on, int64_t row, int64_t rows, int64_t column,
                             int64_t columns) const {
        const WeightFormat format{.type = WeightType::int4, .n = rows, .k = columns, .group = group};
        Bench bench(on);
        const auto shard = [&](const char *name, int64_t step) {
            return bench.put(*inputs.made().at(name))
                .slice(0, row, rows)
                .slice(1, column / step, columns / step);
        };
        const Buffer memory = must(on.allocate(must(packed_size(format))));
        const PackedWeights weights(memory, format);
        must(must(Pack::create(on, {format}))
                 .encode(bench.stream,
                         {.w = shard("codes", 1), .scale = shard("scale", group), .packed = weights}));
        const Tensor x = bench.put(*inputs.made().at("x")).slice(1, column, columns);
        const Tensor out = bench.empty(f32, {m, rows});
        must(must(Linear::create(on, {.weights = format, .out_dtype = f32, .rows = Range::exactly(m)}))
                 .encode(bench.stream, {.x = x, .weights = weights, .out = out}));
        return bench.get(out);
    }

    tools::Inputs inputs;
    tools::Case whole = tools::make_case(
        std::format("linear m={} n={} k={} w=int4 group={} out=f32", m, n, k, group), inputs);
};

TEST_CASE_METHOD(ShardedLinear, "a linear sharded by rows or by columns", "[shards]") {
    const Device other = second_device();
    const std::array by_rows{part(device(), 0, 20, 0, k), part(other, 20, n - 20, 0, k)};
    std::vector<double> joined;
    for (int64_t row = 0; row < m; row++) {
        for (const std::vector<double> &side : by_rows) {
            const int64_t width = std::ssize(side) / m;
            joined.insert(joined.end(), side.begin() + row * width, side.begin() + (row + 1) * width);
        }
    }
    check_whole(whole, joined);

    std::vector<double> summed = part(device(), 0, n, 0, 64);
    std::ranges::transform(summed, part(other, 0, n, 64, k - 64), summed.begin(), std::plus());
    check_whole(whole, summed);
}

/// Causal attention over one run of keys after another, each merged into the result so far.
struct RunsOfKeys : Bench {
    RunsOfKeys(const Device &on, const Array &q_, const Array &k_, const Array &v_)
        : Bench(on), q(put(q_)), k(put(k_)), v(put(v_)), queries(q.shape[1]),
          heads(static_cast<int>(q.shape[2])), dim(static_cast<int>(q.shape[3])),
          out(put(filled(f32, {queries, heads, dim}, 0))), lse(put(filled(f32, {queries, heads}, -HUGE_VAL))),
          attention(must(Attention::create(on, {.heads = heads,
                                                .kv_heads = static_cast<int>(k.shape[2]),
                                                .dim = dim,
                                                .dtype = f16,
                                                .out_dtype = f32,
                                                .causal = true,
                                                .q_pos = true,
                                                .lse = true,
                                                .queries = Range::exactly(queries),
                                                .aligned = true}))),
          merge(must(Merge::create(on, {.heads = heads, .dim_v = dim, .dtype = f32, .lse = true}))) {}

    void take_in(const Tensor &part, const Tensor &part_lse) {
        must(merge.encode(stream, {out, lse, part, part_lse, out, lse}));
    }

    void attend(int64_t first, int64_t count) {
        const Tensor part = empty(f32, {1, queries, heads, dim});
        const Tensor part_lse = empty(f32, {1, queries, heads});
        const auto position = static_cast<double>(k.shape[1] - queries - first);
        must(attention.encode(stream, {.q = q,
                                       .k = k.slice(1, first, count),
                                       .v = v.slice(1, first, count),
                                       .q_pos = put(filled(DType::i32, {1}, position)),
                                       .out = part,
                                       .lse = part_lse}));
        take_in(part.select(0, 0), part_lse.select(0, 0));
        must(stream.submit());
    }

    Tensor q, k, v;
    int64_t queries;
    int heads, dim;
    Tensor out, lse;
    Attention attention;
    Merge merge;
};

TEST_CASE("attention split by keys, and merged", "[shards]") {
    tools::Inputs inputs;
    const tools::Case whole =
        tools::make_case("attention q=40 kv=300 heads=4 kv_heads=2 dim=32 causal=1 out=f32", inputs);
    const auto &made = inputs.made();
    const Device other = second_device();
    RunsOfKeys here(device(), *made.at("q"), *made.at("k"), *made.at("v"));
    RunsOfKeys there(other, *made.at("q"), *made.at("k"), *made.at("v"));
    here.attend(0, 277);
    there.attend(277, 23); // The first queries see none of these.
    const auto fetched = [&](const Tensor &tensor) {
        const std::vector<double> values = there.get(tensor);
        return here.put(
            array_of(f32, {tensor.shape.begin(), tensor.shape.end()}, [&](int64_t i) { return values[i]; }));
    };
    here.take_in(fetched(there.out), fetched(there.lse));
    check_whole(whole, here.get(here.out));
}

TEST_CASE("a long prefill can be cut into submits that a watchdog allows", "[shards]") {
    constexpr int64_t queries = 512, keys = 131072, run = 8192, dim = 8;
    // Each run of keys holds its own number.
    const Array v = array_of(f16, {1, keys, 1, dim}, [](int64_t i) { return i / dim / run; });
    RunsOfKeys test(device(), filled(f16, {1, queries, 1, dim}, 0), v, v);
    for (int64_t first = 0; first < keys; first += run) {
        test.attend(first, run);
    }
    const std::vector<double> means = test.get(test.out);
    for (const int64_t query : {0, 300, 511}) {
        const auto hidden = static_cast<double>(queries - 1 - query);
        CHECK(std::abs(means[query * dim] - (7.5 * keys - 15 * hidden) / (keys - hidden)) < 1e-3);
    }
}

} // namespace
} // namespace trefoil::tests
