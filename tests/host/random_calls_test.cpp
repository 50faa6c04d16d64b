// Random descriptors and views, most of them nearly right, thrown at create and encode. Each is refused in
// the op's name with nothing launched, or else accepted with every view inside its buffer.
#include <catch2/catch_get_random_seed.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <cmath>
#include <deque>

#include "harness/idle_device.h"
#include "host/devices.h"
#include "support/errors.h"
#include "support/random.h"
#include "trefoil/trefoil.h"

namespace trefoil::tests {
namespace {

using tools::must;

constexpr int rounds = 300;
constexpr int calls_for_each_op = 20;
constexpr DType f32 = DType::f32;
constexpr DType i32 = DType::i32;

/// Draws sensible values, and now and then a wild one.
class Dice {
  public:
    template <class T> T pick(std::initializer_list<T> options) {
        return options.begin()[random_() % options.size()];
    }
    bool one_in(uint64_t count) { return random_() % count == 0; }
    bool flag() { return one_in(4); }

    int64_t wild() {
        return pick<int64_t>(
            {0, -1, 3, 65537, max_extent, INT32_MAX, INT32_MIN, int64_t{1} << 40, INT64_MAX, INT64_MIN});
    }
    int64_t size() { return one_in(16) ? wild() : pick({1, 2, 7, 32, 64, 100, 256, 512}); }
    int count() {
        return one_in(16) ? static_cast<int>(std::clamp<int64_t>(wild(), INT32_MIN, INT32_MAX))
                          : pick({1, 2, 4, 8});
    }
    int head() { return one_in(16) ? count() : pick({2, 32, 64, 80, 128, 576}); }
    float real() { return one_in(8) ? pick({0.0F, -1.0F, NAN, INFINITY}) : 0.5F; }
    Range range() { return one_in(16) ? Range{wild(), wild()} : Range{0, pick({1, 64})}; }

    template <class Enum> Enum up_to(Enum last) {
        return static_cast<Enum>(one_in(32) ? pick({-1, static_cast<int>(last) + 1, 1000})
                                            : static_cast<int>(random_() % (static_cast<int>(last) + 1)));
    }
    DType dtype() { return up_to(one_in(16) ? DType::u8 : DType::bf16); }
    template <class T> std::optional<T> maybe(const T &value) {
        return flag() ? std::optional(value) : std::nullopt;
    }

    WeightFormat weights() {
        WeightFormat format{.type = up_to(WeightType::mxfp4), .n = size(), .k = one_in(4) ? size() : 256};
        if (one_in(4)) {
            format.group = size();
            format.scale_dtype = dtype();
            format.zero = up_to(Zero::real);
        }
        format.raw = one_in(16);
        return format;
    }

  private:
    tools::Random random_{Catch::getSeed()};
};

/// Makes the operands of one call, each in a buffer that just holds it, and spoils some.
class Views {
  public:
    Views(Dice &dice, const Device &device) : dice_(dice), device_(device) {}

    Tensor operator()(std::optional<DType> dtype, const Dims &shape, bool wanted = true) {
        if (!dtype || !wanted) {
            return {};
        }
        const Buffer &buffer = allocate(Tensor(Buffer(), *dtype, shape).elements() * size_of(*dtype));
        return spoiled({buffer, *dtype, shape}, buffer);
    }

    PackedWeights operator()(const WeightFormat &format, bool wanted = true,
                             std::optional<int64_t> count = {}) {
        if (!wanted) {
            return {};
        }
        const Buffer &buffer = allocate(must(packed_size(format)) * count.value_or(1));
        PackedWeights weights =
            count ? PackedWeights::stack(buffer, format, *count) : PackedWeights(buffer, format);
        weights.bytes = spoiled(weights.bytes, buffer);
        return weights;
    }

    bool all_inside = true;

  private:
    const Buffer &allocate(std::size_t bytes) {
        return buffers_.emplace_back(device_.allocate(bytes).value_or(must(device_.allocate(16))));
    }

    Tensor spoiled(Tensor view, const Buffer &buffer) {
        const int axis = dice_.pick({0, 1, 2, 3, 4, 5}) % view.rank();
        switch (dice_.one_in(8) ? dice_.pick({0, 1, 2, 3, 4, 5, 6, 7}) : -1) {
        case 0:
            view.shape[axis] = dice_.wild();
            break;
        case 1:
            view.strides[axis] = dice_.wild();
            break;
        case 2:
            view.strides[axis]++;
            break;
        case 3:
            view.offset = dice_.one_in(2) ? 16 : dice_.wild();
            break;
        case 4:
            view.dtype = dice_.up_to(DType::u8);
            break;
        case 5:
            view.shape.rank = view.strides.rank = dice_.pick({-1, 0, 1, max_rank, max_rank + 1});
            break;
        case 6:
            view = view.slice(axis, dice_.size(), dice_.size());
            break;
        case 7:
            view = view.transpose(axis, dice_.count());
            break;
        default:
            break;
        }
        all_inside = all_inside && inside(view, buffer);
        return view;
    }

    /// In floating point, which is exact for any view that could fit, and cannot wrap round.
    static bool inside(const Tensor &view, const Buffer &buffer) {
        if (view.fault != nullptr || view.rank() < 0 || view.rank() > max_rank) {
            return false;
        }
        double last = 0;
        for (int axis = 0; axis < view.rank(); axis++) {
            if (view.shape[axis] < 0 || view.strides[axis] < 0) {
                return false;
            }
            last += static_cast<double>(view.shape[axis] - 1) * static_cast<double>(view.strides[axis]);
        }
        return std::ranges::contains(view.shape, 0) ||
               static_cast<double>(view.offset) + (last + 1) * static_cast<double>(size_of(view.dtype)) <=
                   static_cast<double>(buffer.size());
    }

    Dice &dice_;
    const Device &device_;
    std::deque<Buffer> buffers_;
};

/// `describe` draws a descriptor, and `operands` makes a call of so many rows for one that was accepted.
template <class Describe, class Operands>
void throw_at(const std::string &name, Describe describe, Operands operands) {
    using Desc = decltype(describe(std::declval<Dice &>()));
    Dice dice;
    int launches = 0;
    const auto is_clear = [&](const Error &error) {
        CAPTURE(error.message);
        CHECK_THAT(error.message, Catch::Matchers::StartsWith(name + ": "));
        // A stray exception from the standard library would come back as a lost device.
        CHECK((error.code != ErrorCode::device_lost && error.code != ErrorCode::compile_failure));
    };
    std::vector<Device> devices;
    for (const Capabilities &capabilities : {Capabilities{}, large_gpu, hopper}) {
        devices.push_back(tools::IdleDevice{{}, capabilities, [&](tools::IdleLaunch) { launches++; }}.open());
    }
    int refused_ops = 0;
    int refused_calls = 0;
    int launched_calls = 0;
    for (int round = 0; round < rounds; round++) {
        CAPTURE(name, round);
        const Device &device = devices[round % devices.size()];
        const Desc desc = describe(dice);
        const Result<Op<Desc>> op = Op<Desc>::create(device, desc);
        CHECK(op.has_value() == Op<Desc>::supports(device, desc).has_value());
        if (!op) {
            is_clear(op.error());
            refused_ops++;
            continue;
        }
        Stream stream = must(Stream::create(device));
        for (int call = 0; call < calls_for_each_op; call++) {
            CAPTURE(call);
            Views views(dice, device);
            const int64_t rows = dice.pick({0, 1, 1, 5, 64, 65});
            const typename Desc::Args args = operands(desc, views, rows);
            launches = 0;
            if (const Status status = op->encode(stream, args)) {
                CHECK(views.all_inside);
                launched_calls += launches > 0 ? 1 : 0;
            } else {
                is_clear(status.error());
                CHECK(launches == 0);
                refused_calls++;
            }
        }
    }
    CAPTURE(name, refused_ops, refused_calls, launched_calls);
    CHECK(std::min({refused_ops, refused_calls, launched_calls}) > 0);
}

LinearDesc linear_desc(Dice &d) {
    return {.weights = d.weights(),
            .dtype = d.dtype(),
            .compute = d.maybe(d.dtype()),
            .int8_activations = d.one_in(8),
            .bias = d.maybe(d.dtype()),
            .act = d.up_to(Activation::silu),
            .gated = d.flag(),
            .rows = d.range(),
            .aligned = d.flag()};
}

TEST_CASE("random calls of the products") {
    throw_at(
        "linear",
        [](Dice &d) {
            LinearDesc desc = linear_desc(d);
            desc.norm_eps = d.maybe(d.real());
            desc.residual = d.maybe(d.dtype());
            return desc;
        },
        [](const LinearDesc &d, Views &v, int64_t m) -> Linear::Args {
            const int64_t n = d.weights.n;
            const int64_t k = d.weights.k;
            return {v(d.dtype, {m, k}),      v(d.weights),
                    v(d.weights, d.gated),   v(d.bias, {n}),
                    v(d.bias, {n}, d.gated), v(f32, {k}, d.norm_eps.has_value()),
                    v(d.residual, {m, n}),   v(d.dtype, {m, n})};
        });
    throw_at(
        "experts", [](Dice &d) { return ExpertsDesc{linear_desc(d), d.count(), d.count(), true, d.flag()}; },
        [](const ExpertsDesc &d, Views &v, int64_t m) -> Experts::Args {
            const LinearDesc &one = d.linear;
            const int64_t n = one.weights.n;
            return {v(one.dtype, {m, 1, one.weights.k}),
                    v(one.weights, true, d.experts),
                    v(one.weights, one.gated, d.experts),
                    v(one.bias, {d.experts, n}),
                    v(one.bias, {d.experts, n}, one.gated),
                    v(i32, {m, d.top_k}),
                    v(f32, {m, d.top_k}, d.weighted),
                    v(one.dtype, d.weighted ? Dims{m, n} : Dims{m, d.top_k, n})};
        });
    throw_at(
        "matmul",
        [](Dice &d) {
            return MatmulDesc{.dtype = d.dtype(),
                              .compute = d.maybe(d.dtype()),
                              .ta = d.flag(),
                              .tb = d.flag(),
                              .bias = d.maybe(d.dtype()),
                              .m = d.range(),
                              .n = d.range(),
                              .batch = d.range(),
                              .aligned = d.flag()};
        },
        [](const MatmulDesc &d, Views &v, int64_t m) -> Matmul::Args {
            return {v(d.dtype, {1, m, m}), v(d.dtype, {m, m}), v(d.bias, {m}), v(d.dtype, {1, m, m})};
        });
}

TEST_CASE("random calls of attention and rope") {
    throw_at(
        "attention",
        [](Dice &d) {
            return AttentionDesc{.heads = d.count(),
                                 .kv_heads = d.count(),
                                 .dim = d.head(),
                                 .dim_v = d.head(),
                                 .dtype = d.dtype(),
                                 .kv_format = d.flag() ? d.up_to(KvFormat::q4_0) : KvFormat::floats,
                                 .scale = d.maybe(d.real()),
                                 .causal = d.flag(),
                                 .window = d.flag() ? d.count() : 0,
                                 .softcap = d.real(),
                                 .mask = d.maybe(d.dtype()),
                                 .page = d.flag() ? d.count() : 0,
                                 .kv_len = d.flag(),
                                 .lse = d.flag(),
                                 .queries = d.range(),
                                 .aligned = d.flag()};
        },
        [](const AttentionDesc &d, Views &v, int64_t m) -> Attention::Args {
            const int64_t keys = d.page > 0 ? d.page : 700;
            const int64_t heads = d.kv_heads > 0 ? d.kv_heads : d.heads;
            const int64_t dim_v = d.dim_v > 0 ? d.dim_v : d.dim;
            return {.q = v(d.dtype, {2, m, d.heads, d.dim}),
                    .k = v(d.dtype, {2, keys, heads, d.dim}),
                    .v = v(d.dtype, {2, keys, heads, dim_v}),
                    .kv_len = v(i32, {2}, d.kv_len),
                    .mask = v(d.mask, {1, 1, m, keys}),
                    .out = v(d.dtype, {2, m, d.heads, dim_v}),
                    .lse = v(f32, {2, m, d.heads}, d.lse),
                    .page_table = v(i32, {2, 9}, d.page > 0)};
        });
    throw_at(
        "rope",
        [](Dice &d) {
            return RopeDesc{.heads = d.count(),
                            .kv_heads = d.count(),
                            .dim = d.head(),
                            .dtype = d.dtype(),
                            .rotation = {.rotary = d.flag() ? d.head() : 0,
                                         .pairing = d.up_to(Pairing::adjacent),
                                         .theta = 4 * d.real(),
                                         .magnitude = d.real(),
                                         .q_eps = d.maybe(d.real())},
                            .tokens = d.range()};
        },
        [](const RopeDesc &d, Views &v, int64_t m) -> Rope::Args {
            const Dims q{m, d.heads, d.dim};
            const Dims k{m, d.kv_heads, d.dim};
            return {.q = v(d.dtype, q),
                    .k = v(d.dtype, k, d.kv_heads > 0),
                    .rotation = {.positions = v(i32, {m}),
                                 .q_gamma = v(f32, {d.dim}, d.rotation.q_eps.has_value())},
                    .q_out = v(d.dtype, q),
                    .k_out = v(d.dtype, k, d.kv_heads > 0)};
        });
}

TEST_CASE("random calls of the small ops") {
    throw_at(
        "glu",
        [](Dice &d) {
            return GluDesc{.width = d.size(),
                           .dtype = d.dtype(),
                           .act = d.up_to(Activation::silu),
                           .gate = d.up_to(Gate::second),
                           .bias = d.maybe(d.dtype())};
        },
        [](const GluDesc &d, Views &v, int64_t m) -> Glu::Args {
            return {v(d.dtype, {m, 2 * d.width}), v(d.bias, {2 * d.width}), v(d.dtype, {m, d.width})};
        });
    throw_at(
        "norm", [](Dice &d) { return NormDesc{d.size(), d.up_to(NormKind::layer), d.real(), d.dtype()}; },
        [](const NormDesc &d, Views &v, int64_t m) -> Norm::Args {
            return {
                .x = v(d.dtype, {m, d.width}), .gamma = v(f32, {d.width}), .out = v(d.dtype, {m, d.width})};
        });
    throw_at(
        "softmax", [](Dice &d) { return SoftmaxDesc{d.size(), d.dtype(), {}, d.real()}; },
        [](const SoftmaxDesc &d, Views &v, int64_t m) -> Softmax::Args {
            return {v(d.dtype, {m, d.width}), v(d.dtype, {m, d.width})};
        });
    throw_at(
        "top_k", [](Dice &d) { return TopKDesc{d.size(), d.count(), d.dtype()}; },
        [](const TopKDesc &d, Views &v, int64_t m) -> TopK::Args {
            return {v(d.dtype, {m, d.width}), v(f32, {m, d.k}), v(i32, {m, d.k})};
        });
    throw_at(
        "route",
        [](Dice &d) { return RouteDesc{d.count(), d.count(), d.dtype(), d.up_to(Scoring::sigmoid)}; },
        [](const RouteDesc &d, Views &v, int64_t m) -> Route::Args {
            return {v(d.dtype, {m, d.experts}), v(f32, {m, d.top_k}), v(i32, {m, d.top_k})};
        });
    throw_at(
        "gather", [](Dice &d) { return GatherDesc{d.size(), d.dtype()}; },
        [](const GatherDesc &d, Views &v, int64_t m) -> Gather::Args {
            return {v(d.dtype, {9, d.width}), {}, v(i32, {m}), v(d.dtype, {m, d.width})};
        });
    throw_at(
        "scatter", [](Dice &d) { return ScatterDesc{d.size(), d.dtype()}; },
        [](const ScatterDesc &d, Views &v, int64_t m) -> Scatter::Args {
            return {v(d.dtype, {m, d.width}), v(i32, {m}), v(d.dtype, {99, d.width})};
        });
    throw_at(
        "elementwise",
        [](Dice &d) {
            return ElementwiseDesc{d.up_to(Arithmetic::max), d.up_to(Activation::silu), d.dtype()};
        },
        [](const ElementwiseDesc &d, Views &v, int64_t m) -> Elementwise::Args {
            return {v(d.dtype, {m, 3, 9}), v(d.dtype, {1, 9}, d.op != Arithmetic::copy),
                    v(d.dtype, {m, 3, 9})};
        });
}

} // namespace
} // namespace trefoil::tests
