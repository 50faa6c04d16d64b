#include <catch2/catch_get_random_seed.hpp>

#include "conformance/support.h"
#include "support/devices.h"

namespace trefoil::tests {
namespace {

void check_suite(const std::string &name, decltype(&check_every_variant) check = check_every_variant) {
    for (const std::string &problem : suite(name)) {
        check(device(), problem);
    }
}

TEST_CASE("the attention suite", "[attention]") { check_suite("attention"); }
TEST_CASE("the experts suite", "[experts]") { check_suite("experts"); }
TEST_CASE("the linear suite", "[linear]") { check_suite("linear"); }
TEST_CASE("the matmul suite", "[matmul]") { check_suite("matmul"); }
TEST_CASE("the rope suite", "[rope]") { check_suite("rope"); }
TEST_CASE("the suite of small ops", "[small_ops]") { check_suite("small_ops"); }

TEST_CASE("the suite of linear's other forms", "[linear_forms]") {
    check_suite("linear_forms", check_each_kernel);
}
TEST_CASE("the suite of caches", "[caches]") { check_suite("caches", check_each_kernel); }

/// One problem for each kernel that a capability changes.
void check_under(const std::string &limits, bool every_variant) {
    CAPTURE(limits);
    const Device limited = open_again({.limits = tools::parse_limits(limits)});
    for (const std::string &problem : suite("limits")) {
        if (every_variant) {
            check_every_variant(limited, problem);
        } else {
            check_variant(limited, random_case(problem), "");
        }
    }
}

TEST_CASE("the least device gives the same results", "[limits]") {
    check_under("max_threads=128 shared_bytes=16384 argument_bytes=128 subgroups=0 half2=0 dot4=0 "
                "workgroup_ordering=0 dependent_launch=0",
                true);
}

TEST_CASE("large tiles shrink to fit in shared memory", "[limits]") {
    for (const int bytes : {16384, 32768}) {
        CAPTURE(bytes);
        const Device limited = open_again({.limits = {.shared_bytes = bytes}});
        for (const char *problem :
             {"linear m=512 n=512 k=512 w=int4 group=32", "attention q=70 kv=90 heads=2 dim=256",
              "attention q=70 kv=90 heads=2 dim=512"}) {
            check_variant(limited, random_case(problem), "");
        }
    }
}

TEST_CASE("tiles give the same results through shared memory as in registers", "[limits]") {
    if (!device().capabilities().tile_registers) {
        SKIP("this device's tiles always pass through shared memory");
    }
    check_under("tile_registers=0", true);
}

TEST_CASE("each capability can be switched off alone", "[limits]") {
    const Capabilities &has = device().capabilities();
    const std::vector<std::pair<bool, const char *>> switches{
        {has.shared_bytes > 16384, "shared_bytes=16384"},
        {has.max_threads > 128, "max_threads=128"},
        {has.subgroup_size > 0, "subgroups=0"},
        {has.half2, "half2=0"},
        {has.wgmma, "wgmma=0"},
        {static_cast<bool>(has.matrix_f16), "matrix=0"},

        {has.workgroup_ordering, "workgroup_ordering=0"},
        {has.dependent_launch, "dependent_launch=0"}};
    for (const auto &[present, limit] : switches) {
        if (present) {
            check_under(limit, false);
        }
    }
}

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
        return fmt::format(" dtype={} seed={} {}", pick({"f32", "f16", "f16", "bf16"}), size(1000),
                           pick({"", "", "offset=1", "pad=3", "offset=8 pad=8"}));
    }

    std::string linear() {
        const std::string format = pick({"", "w=q4_0", "w=int4 group=32 affine=1",
                                         "w=int4 group=128 zero=integer", "w=int8", "w=int8 group=24"});
        return fmt::format("linear m={} n={} k={} {} bias={} gated={} gamma={} residual={} act={}", size(200),
                           size(400), format == "w=q4_0" ? 32 * size(40) : often_round(1500, 8), format,
                           pick({0, 1}), pick({0, 0, 1}), pick({0, 0, 1}), pick({0, 1}),
                           pick({"none", "relu", "silu"}));
    }

    std::string convolution() {
        const std::initializer_list<const char *> layouts{"nchw", "nhwc", "nc4hw4", "c4nhw4"};
        const int height = size(12);
        const int width = size(12);
        return fmt::format("linear m={} height={} width={} layout={} out_layout={} n={} k={} residual={} {}",
                           size(3) * height * width, height, width, pick(layouts), pick(layouts),
                           often_round(200, 8), often_round(300, 8), pick({0, 1}),
                           pick({"", "w=int8", "w=int4 group=32 int8=1"}));
    }

    std::string matmul() {
        return fmt::format("matmul m={} n={} k={} batch={} ta={} tb={} bias={}", often_round(300, 8),
                           often_round(300, 8), often_round(300, 8), size(4), pick({0, 1}), pick({0, 1}),
                           pick({0, 1}));
    }

    std::string attention() {
        const int kv_heads = size(3);
        return fmt::format(
            "attention batch={} q={} kv={} heads={} kv_heads={} dim={} causal={} kv_len={} {} {}", size(3),
            size(100), size(1500), kv_heads * size(7), kv_heads, often_round(200, 8), pick({0, 1}),
            pick({0, 1}),
            pick({"", "cache=flat", "cache=paged", "q_offsets=1", "mask=1", "mask=heads", "mask=causal",
                  "window=37", "sinks=1"}),
            pick({"", "", "", "softcap=3", "kv_dtype=f16", "c4_out=1"}));
    }

    std::string rope() {
        const int pairs = size(100);
        return fmt::format(
            "rope tokens={} heads={} kv_heads={} dim={} rotary={} pairing={} tables={} q_gamma={}", size(40),
            size(8), size(4), 2 * pairs, 2 * size(pairs), pick({"half", "split", "adjacent"}), pick({0, 1}),
            pick({0, 1}));
    }

    std::string small_op() {
        return fmt::format("{} rows={} width={}",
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

} // namespace
} // namespace trefoil::tests
