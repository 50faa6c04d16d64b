// Random calls on a family of forks, against a host model. What each cache holds is read through Attention.
#include <catch2/catch_get_random_seed.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "conformance/support.h"
#include "harness/cases/builder.h"
#include "harness/cases/quantized.h"

namespace trefoil::tests {
namespace {

constexpr DType f32 = DType::f32;
constexpr int heads = 2;
constexpr int dim = 32;
constexpr int dim_v = 64;
constexpr int64_t longest_step = 12;

/// What a token holds in each layer, as the number of the write that put it there.
using Token = std::vector<int>;

struct Modelled {
    KvCache cache;
    std::vector<Token> tokens;
    int64_t least = 0;   ///< The shortest cut that the rollback promises.
    int64_t queries = 1; ///< How many of the last tokens may attend.
    std::optional<Recording> step;
    int64_t generation = 0; ///< That `step` was recorded in.
};

class Family : Bench {
  public:
    explicit Family(const KvCacheDesc &desc)
        : desc_(desc), rope_(must(Rope::create(device(), rope_desc()))),
          step_k_(empty(f32, {desc.layers, desc.batch, heads, dim})),
          step_v_(empty(f32, {desc.layers, desc.batch, heads, dim_v})),
          step_q_(put(filled(f32, {desc.batch, 1, dim}, 0))),
          positions_(put(filled(DType::i32, {desc.batch}, 0))) {
        desc_.windows.resize(desc.layers);
        for (const int window : desc_.windows) {
            attention_.push_back(must(Attention::create(device(), {.heads = heads,
                                                                   .dim = dim,
                                                                   .dim_v = dim_v,
                                                                   .dtype = f32,
                                                                   .kv_dtype = desc.dtype,
                                                                   .kv_format = desc.format,
                                                                   .causal = true,
                                                                   .window = window,
                                                                   .page = desc.page,
                                                                   .kv_len = true,
                                                                   .queries = {1, longest_step}})));
        }
        members_.push_back({must(KvCache::create(device(), desc))});
    }

    void call() {
        const auto index = draw(std::ssize(members_) - 1);
        Modelled &one = members_[index];
        const int64_t length = std::ssize(one.tokens);
        const int64_t kind = draw(11);
        UNSCOPED_INFO("call " << kind << " on cache " << index << " of " << length << " tokens");
        if (kind < 3) {
            append(one, draw(kind == 0 ? longest_step : 3));
        } else if (kind < 5) {
            replay_step(one);
        } else if (kind == 5) {
            store(one, static_cast<int>(draw(desc_.layers - 1)), draw(std::min<int64_t>(length, 4)));
        } else if (kind == 6) {
            keep(one, draw(3) == 0 ? draw(length) : draw(std::min<int64_t>(length, 4)), false);
        } else if (kind < 9) {
            keep(one, draw(std::min<int64_t>(length, kind == 7 ? 4 : 12)), true);
        } else if (members_.size() < 4 && kind < 11) {
            members_.push_back({must(one.cache.fork(stream)), one.tokens, one.least, one.queries});
        } else if (members_.size() > 1) {
            members_.erase(members_.begin() + index);
        }
    }

    void check() {
        for (const Modelled &one : members_) {
            REQUIRE(one.cache.length() == std::ssize(one.tokens));
            for (int layer = 0; layer < desc_.layers && !one.tokens.empty(); layer++) {
                check_layer(one, layer);
            }
        }
    }

  private:
    int64_t draw(int64_t most) { return static_cast<int64_t>(random_() % (most + 1)); }

    [[nodiscard]] RopeDesc rope_desc() const {
        return {.heads = 1,
                .kv_heads = heads,
                .dim = dim,
                .dim_v = dim_v,
                .dtype = f32,
                .cache_dtype = desc_.dtype,
                .cache_format = desc_.format,
                .tokens = Range::exactly(desc_.batch)};
    }

    /// One head of the k or v of a write, or for write 0 of the query.
    static std::vector<double> given(int write, int64_t sequence, int64_t head, int width) {
        std::vector<double> row(width);
        for (int i = 0; i < width; i++) {
            row[i] = static_cast<float>(std::sin(
                (write * 7.3 + static_cast<double>(sequence * heads + head) * 1.7 + width) * (i + 1)));
        }
        return row;
    }

    /// The same as the cache gives it back.
    const std::vector<double> &held(int write, int64_t sequence, int64_t head, int width) {
        auto &row = held_[{write, sequence, head, width}];
        if (row.empty()) {
            row = given(write, sequence, head, width);
            if (desc_.dtype) {
                row = tools::values_of(array_of(*desc_.dtype, {width}, [&](int64_t i) { return row[i]; }), 0,
                                       width);
            } else {
                const tools::QuantizedRow stored(desc_.format, row);
                row = tools::dequantized(desc_.format, std::as_bytes(std::span(stored.bytes)).data(), width,
                                         stored.scale.value_or(0));
            }
        }
        return row;
    }

    /// [B, S, heads, width] for a layer of the last `count` tokens.
    [[nodiscard]] Array rows(const std::vector<Token> &tokens, int layer, int64_t count, int width) const {
        Array array(f32, {desc_.batch, count, heads, width});
        for (int64_t row = 0; row < array.size() / width; row++) {
            const int write = tokens[tokens.size() - count + row / heads % count][layer];
            const std::vector<double> values = given(write, row / heads / count, row % heads, width);
            for (int i = 0; i < width; i++) {
                array.set(row * width + i, values[i]);
            }
        }
        return array;
    }

    void renew(Modelled &one, int layer, int64_t count) {
        std::for_each(one.tokens.end() - count, one.tokens.end(),
                      [&](Token &token) { token[layer] = ++writes_; });
    }

    void store(Modelled &one, int layer, int64_t count) {
        renew(one, layer, count);
        // Keys come in one run, and values as sequences that lie apart.
        const Tensor k = put(rows(one.tokens, layer, count, dim));
        const Tensor dense = put(rows(one.tokens, layer, count, dim_v));
        const Tensor v = empty(f32, {desc_.batch, count + 1, heads, dim_v}).slice(1, 0, count);
        for (int sequence = 0; sequence < desc_.batch; sequence++) {
            must(stream.copy(v.select(0, sequence), dense.select(0, sequence)));
        }
        must(one.cache.store(stream, layer, k, v));
    }

    void extend(Modelled &one, int64_t count) {
        must(one.cache.extend(stream, count));
        if (count > 0) {
            const int64_t length = std::ssize(one.tokens);
            one.least = std::max(one.least, std::min(length, length + count - desc_.rollback));
            one.queries = count;
            one.tokens.resize(length + count, Token(desc_.layers));
        }
        if (draw(15) == 0) {
            must(one.cache.reserve(stream, one.cache.capacity() + 5));
        }
    }

    void append(Modelled &one, int64_t count) {
        extend(one, count);
        for (int layer = 0; layer < desc_.layers; layer++) {
            store(one, layer, count);
        }
    }

    /// One token, written by a recording of Rope that is only remade when the cache says so.
    void replay_step(Modelled &one) {
        extend(one, 1);
        if (!one.step || one.generation != one.cache.generation()) {
            must(stream.begin_recording());
            for (int layer = 0; layer < desc_.layers; layer++) {
                const KvCache::Rows to = one.cache.rows(layer);
                must(rope_.encode(stream, {.q = step_q_,
                                           .k = step_k_.select(0, layer),
                                           .v = step_v_.select(0, layer),
                                           .rotation = {positions_},
                                           .slots = one.cache.slots(layer),
                                           .q_out = step_q_,
                                           .k_out = to.k,
                                           .v_out = to.v,
                                           .k_scale = to.k_scale,
                                           .v_scale = to.v_scale}));
            }
            one.step = must(stream.end_recording());
            one.generation = one.cache.generation();
        }
        for (int layer = 0; layer < desc_.layers; layer++) {
            renew(one, layer, 1);
            must(stream.upload(step_k_.select(0, layer), rows(one.tokens, layer, 1, dim).bytes));
            must(stream.upload(step_v_.select(0, layer), rows(one.tokens, layer, 1, dim_v).bytes));
        }
        must(stream.replay(*one.step));
    }

    /// A cut past what the rollback promises may be refused. If it is not, it must be right.
    void keep(Modelled &one, int64_t tail, bool with_spans) {
        const int64_t start = std::ssize(one.tokens) - tail;
        std::vector<Token> kept(one.tokens.begin(), one.tokens.begin() + start);
        std::vector<KvCache::Span> spans;
        for (int64_t first = draw(2); with_spans && first < tail; first += spans.back().count + draw(2)) {
            spans.push_back({first, draw(std::min<int64_t>(tail - first, 5))});
            std::copy_n(one.tokens.begin() + start + first, spans.back().count, std::back_inserter(kept));
        }
        const Status done =
            with_spans ? one.cache.keep(stream, tail, spans) : one.cache.truncate(stream, start);
        if (!done && start < one.least && !kept.empty() && std::ranges::max(desc_.windows) > 0) {
            check_refused(done, "past the rollback");
            return;
        }
        must(done);
        one.least = kept.empty() ? 0 : one.least;
        one.tokens = std::move(kept);
        one.queries = 1;
    }

    /// What the query at `position` gives.
    std::vector<double> attended(const Modelled &one, int layer, int64_t sequence, int64_t position,
                                 int64_t head) {
        const int window = desc_.windows[layer];
        const std::vector<double> query = given(0, sequence, head, dim);
        std::vector<double> sums(dim_v);
        double total = 0;
        for (int64_t key = window > 0 ? std::max<int64_t>(position - window + 1, 0) : 0; key <= position;
             key++) {
            const int write = one.tokens[key][layer];
            const double weight = std::exp(
                tools::dot(0, query, held(write, sequence, head, dim).data()).value / std::sqrt(dim));
            total += weight;
            std::ranges::transform(sums, held(write, sequence, head, dim_v), sums.begin(),
                                   [=](double sum, double value) { return sum + weight * value; });
        }
        std::ranges::for_each(sums, [=](double &sum) { sum /= total; });
        return sums;
    }

    void check_layer(const Modelled &one, int layer) {
        CAPTURE(layer);
        const int64_t count = one.queries;
        const Tensor out = empty(f32, {desc_.batch, count, heads, dim_v});
        must(attention_[layer].encode(stream, {.q = put(rows(std::vector(count, Token{0}), 0, count, dim)),
                                               .k = one.cache.keys(layer),
                                               .v = one.cache.values(layer),
                                               .kv_len = one.cache.lengths(),
                                               .out = out,
                                               .page_table = one.cache.page_table(layer),
                                               .k_scale = one.cache.key_scales(layer),
                                               .v_scale = one.cache.value_scales(layer)}));
        Array got(f32, {desc_.batch, count, heads, dim_v});
        must(stream.download(got.bytes, out));
        std::vector<double> expected;
        for (int64_t row = 0; row < got.size() / dim_v; row++) {
            const int64_t position = std::ssize(one.tokens) - count + row / heads % count;
            std::ranges::copy(attended(one, layer, row / heads / count, position, row % heads),
                              std::back_inserter(expected));
        }
        const tools::Output output{"out", f32, {got.size()}, [&](int64_t, tools::ReferenceRow row) {
                                       std::ranges::copy(expected, row.values.begin());
                                   }};
        const tools::Comparison c = compare(got, tools::Reference(output), 1e-5);
        CAPTURE(c.relative_l2, c.worst_index, c.worst_got, c.worst_expected);
        REQUIRE(c.passed);
    }

    KvCacheDesc desc_;
    Rope rope_;
    std::vector<Attention> attention_; ///< By layer.
    Tensor step_k_, step_v_, step_q_, positions_;
    std::vector<Modelled> members_;
    std::map<std::array<int64_t, 4>, std::vector<double>> held_;
    int writes_ = 0;
    tools::Random random_{Catch::getSeed()};
};

TEST_CASE("random calls on forks leave each cache as a model says", "[kv_cache]") {
    KvCacheDesc desc = GENERATE(
        KvCacheDesc{.layers = 2, .batch = 3, .format = KvFormat::fp8, .capacity = 2},
        KvCacheDesc{.layers = 3,
                    .batch = 2,
                    .format = KvFormat::int8,
                    .capacity = 0,
                    .page = 4,
                    .windows = {6, 0, 6},
                    .rollback = 4},
        KvCacheDesc{.format = KvFormat::q4_0, .capacity = 3, .page = 1, .windows = {5}},
        KvCacheDesc{.batch = 2, .format = KvFormat::q8_0, .capacity = 20, .page = 7},
        KvCacheDesc{
            .layers = 2, .dtype = DType::bf16, .capacity = 1, .page = 3, .windows = {4, 9}, .rollback = 7});
    desc.kv_heads = heads;
    desc.dim = dim;
    desc.dim_v = dim_v;
    CAPTURE(desc.format);
    Family family(desc);
    for (int call = 0; call < 200; call++) {
        CAPTURE(call);
        family.call();
        family.check();
    }
}

} // namespace
} // namespace trefoil::tests
