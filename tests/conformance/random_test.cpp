// Seeded random problems.
#include <format>
#include <iterator>
#include <ranges>
#include <sstream>

#include <catch2/catch_get_random_seed.hpp>

#include "conformance/support.h"

namespace trefoil::tests {
namespace {

class Shapes {
  public:
    /// Small sizes are as likely as large ones.
    int size(int most) {
        return static_cast<int>(std::exp(tools::draw_between(random_, 0, std::log(most + 1))));
    }
    /// A multiple of `step` half of the time.
    int often_round(int most, int step) { return pick({0, 1}) == 0 ? size(most) : step * size(most / step); }
    template <class T> T pick(const std::initializer_list<T> &options) {
        return options.begin()[random_() % options.size()];
    }

    std::string common() {
        return std::format(" dtype={} seed={} {}", pick({"f32", "f16", "f16", "bf16"}), size(1000),
                           pick({"", "", "offset=1", "pad=3", "offset=8 pad=8"}));
    }

    std::string linear() {
        const std::string format = pick({"", "w=q4_0", "w=int4 group=32 affine=1",
                                         "w=int4 group=128 zero=integer", "w=int8", "w=int8 group=24"});
        return std::format("linear m={} n={} k={} {} bias={} gated={} gamma={} residual={} act={}", size(200),
                           size(400), format == "w=q4_0" ? 32 * size(40) : often_round(1500, 8), format,
                           pick({0, 1}), pick({0, 0, 1}), pick({0, 0, 1}), pick({0, 1}),
                           pick({"none", "relu", "silu"}));
    }

    std::string convolution() {
        const std::initializer_list<const char *> layouts{"nchw", "nhwc", "nc4hw4", "c4nhw4"};
        const int height = size(12);
        const int width = size(12);
        return std::format("linear m={} height={} width={} layout={} out_layout={} n={} k={} residual={} {}",
                           size(3) * height * width, height, width, pick(layouts), pick(layouts),
                           often_round(200, 8), often_round(300, 8), pick({0, 1}),
                           pick({"", "w=int8", "w=int4 group=32 int8=1"}));
    }

    std::string matmul() {
        return std::format("matmul m={} n={} k={} batch={} ta={} tb={} bias={}", often_round(300, 8),
                           often_round(300, 8), often_round(300, 8), size(4), pick({0, 1}), pick({0, 1}),
                           pick({0, 1}));
    }

    std::string attention() {
        const int kv_heads = size(3);
        return std::format(
            "attention batch={} q={} kv={} heads={} kv_heads={} dim={} causal={} kv_len={} {} {}", size(3),
            size(100), size(1500), kv_heads * size(7), kv_heads, often_round(200, 8), pick({0, 1}),
            pick({0, 1}),
            pick({"", "cache=flat", "cache=paged", "q_offsets=1", "mask=1", "mask=heads", "mask=causal",
                  "window=37", "sinks=1"}),
            pick({"", "", "", "softcap=3", "kv_dtype=f16", "c4_out=1"}));
    }

    std::string rope() {
        const int pairs = size(100);
        return std::format(
            "rope tokens={} heads={} kv_heads={} dim={} rotary={} pairing={} tables={} q_gamma={}", size(40),
            size(8), size(4), 2 * pairs, 2 * size(pairs), pick({"half", "split", "adjacent"}), pick({0, 1}),
            pick({0, 1}));
    }

    std::string small_op() {
        return std::format("{} rows={} width={}",
                           pick({"glu bias=1", "norm", "softmax", "top_k", "elementwise op=add"}), size(100),
                           size(3000));
    }

  private:
    tools::Random random_{Catch::getSeed()};
};

TEST_CASE("random shapes", "[random]") {
    Shapes shapes;
    for (int round = 0; round < (device().info().is_gpu ? 8 : 3); round++) {
        std::vector<Run> runs;
        for (const auto make : {&Shapes::linear, &Shapes::convolution, &Shapes::matmul, &Shapes::attention,
                                &Shapes::rope, &Shapes::small_op}) {
            const std::string sizes = (shapes.*make)();
            const tools::Case problem = random_case(sizes + shapes.common());
            const auto variants = problem.variants(device().capabilities());
            runs.push_back({problem, ""});
            runs.push_back({problem, variants[(shapes.size(1000) + round) % variants.size()]});
        }
        compile_together(device(), runs);
        for (const auto &[problem, variant] : runs) {
            check_variant(device(), problem, variant);
        }
    }
}

std::vector<std::string> words_of(const std::string &problem) {
    std::istringstream stream(problem);
    return {std::istream_iterator<std::string>(stream), {}};
}

/// One problem of a suite, with a few keys of others for the same op.
std::string crossed(const std::vector<std::string> &problems, tools::Random &random) {
    const auto draw = [&] { return words_of(problems[random() % problems.size()]); };
    const std::vector<std::string> first = draw();
    std::map<std::string, std::string> by_key;
    const auto take = [&](const std::string &word) { by_key[word.substr(0, word.find('='))] = word; };
    std::for_each(first.begin() + 1, first.end(), take);
    for (int taken = 0; taken < 4;) {
        if (const std::vector<std::string> other = draw(); other[0] == first[0]) {
            take(other[1 + random() % (other.size() - 1)]);
            taken++;
        }
    }
    take(std::format("offset={}", random() % 3 * 4));
    take(std::format("pad={}", random() % 3 * 4));
    return std::format("{} {:s}", first[0], by_key | std::views::values | std::views::join_with(' '));
}

TEST_CASE("a random mix of features is refused, or else right", "[random]") {
    constexpr double most_work = 3e7;
    tools::Random random{Catch::getSeed()};
    for (const char *name :
         {"attention", "caches", "experts", "linear", "linear_forms", "matmul", "rope", "small_ops"}) {
        const std::vector<std::string> problems = suite(name);
        int left = device().info().is_gpu ? 4 : 1;
        for (int tries = 0; tries < 1000 && left > 0; tries++) {
            const std::string text = crossed(problems, random);
            CAPTURE(text);
            try {
                if (const tools::Case problem = random_case(text);
                    problem.flops + problem.bytes < most_work) {
                    check_variant(device(), problem, "");
                    left--;
                }
            } catch (const tools::BadInput &) { // NOLINT(bugprone-empty-catch)
                // Any other failure ends the test.
            }
        }
        CHECK(left == 0);
    }
}

} // namespace
} // namespace trefoil::tests
