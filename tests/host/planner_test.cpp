// Choosing variants is a pure function of the descriptor and the capabilities.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_contains.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "harness/idle_device.h"
#include "host/devices.h"
#include "suites.h"
#include "trefoil/trefoil.h"

namespace trefoil::tests {
namespace {

using Names = std::vector<std::string>;
using tools::must;

constexpr WeightFormat layer{.type = WeightType::q4_0, .n = 12288, .k = 4096};

template <class Desc> void check_refused(const Desc &desc, const std::string &message) {
    const auto result = Op<Desc>::variants(large_gpu, desc);
    REQUIRE_FALSE(result.has_value());
    CHECK(result.error().code == ErrorCode::invalid_argument);
    CHECK_THAT(result.error().message, Catch::Matchers::ContainsSubstring(message));
}

TEST_CASE("linear climbs from matvec to large blocks") {
    const auto at = [](int64_t rows, const Capabilities &on = large_gpu, DType dtype = DType::f16) {
        return must(Linear::ladder(
            on, {.weights = layer, .dtype = dtype, .rows = Range::exactly(rows), .aligned = true}));
    };
    CHECK(at(1) == Names{"matvec_matrix_1"});
    CHECK(at(3) == Names{"matvec_matrix_4"});
    CHECK(at(5) == Names{"matrix_16x64_aligned"});
    CHECK(at(512) == Names{"matrix_64x128_aligned"});
    CHECK(at(1, limited(large_gpu, {.tile_registers = false})) == Names{"matvec_portable_1"});
    CHECK(at(512, limited(large_gpu, {.subgroups = false})) == Names{"portable_large_aligned"});
    CHECK(at(16, hopper) == Names{"matrix_16x64_aligned"});
    CHECK(at(65, hopper) == Names{"wgmma_80x64_aligned"});
    CHECK(at(512, hopper) == Names{"wgmma_128x128_aligned"});
    // 1024 rows just fill this device, so a few more take a launch of their own.
    const LinearDesc over{.weights = {.type = WeightType::q4_0, .n = 4096, .k = 4096},
                          .rows = Range::exactly(1025),
                          .aligned = true};
    CHECK_THAT(must(Linear::ladder(hopper, over)), Catch::Matchers::Contains("matvec_matrix_1"));
    // f32 is never rounded for the matrix unit, and this device has none for bf16.
    CHECK(at(512, large_gpu, DType::f32) == Names{"portable_large_aligned"});
    CHECK(at(512, large_gpu, DType::bf16) == Names{"portable_large_aligned"});
}

TEST_CASE("an open range compiles every variant that one of its sizes would") {
    for (const Capabilities &capabilities : {large_gpu, Capabilities{}}) {
        const Names open = must(Linear::ladder(capabilities, {.weights = layer}));
        std::set<std::string> needed;
        for (int64_t rows = 1; rows < 1100; rows++) {
            std::ranges::copy(
                must(Linear::ladder(capabilities, {.weights = layer, .rows = Range::exactly(rows)})),
                std::inserter(needed, needed.end()));
        }
        CHECK(std::set(open.begin(), open.end()) == needed);
    }
}

TEST_CASE("matmul's block follows all of its sizes") {
    const Device idle = tools::IdleDevice{{}, hopper}.open();
    const auto chosen = [&](const std::string &sizes) {
        tools::Rig rig(idle, {});
        return random_case("matmul tb=1 " + sizes).bind(rig, "").variant;
    };
    // The results of each pair have as many elements.
    CHECK(chosen("m=2048 n=2048 k=2048") == "wgmma_256x256_aligned");
    CHECK(chosen("m=64 n=64 k=64 batch=1024") == "wgmma_64x128_aligned");
    CHECK(chosen("m=256 n=256 k=16384") == "wgmma_64x128_aligned");
    CHECK(chosen("m=256 n=256 k=64") == "matrix_32x32_aligned");
    CHECK(chosen("m=1 n=4096 k=1024 dtype=f32") == "thin_aligned");
    CHECK(chosen("m=1 n=4096 k=1023 dtype=f32") == "portable_small");
    CHECK(chosen("m=64 n=4096 k=1024 dtype=f32") != "thin_aligned");
}

TEST_CASE("attention climbs from decode to prefill, and a promise of alignment shortens its ladder") {
    AttentionDesc desc{.heads = 32, .kv_heads = 8, .dim = 128};
    CHECK(must(Attention::ladder(large_gpu, desc)).size() == 6);
    desc.aligned = true;
    CHECK(must(Attention::ladder(large_gpu, desc)) ==
          Names{"direct_8_aligned", "direct_16_aligned", "matrix_draft_aligned", "matrix_prefill_aligned"});
    CHECK(must(Attention::ladder({}, desc)) == Names{"portable_decode", "portable_prefill"});
    desc.rotation.emplace();
    CHECK(must(Attention::ladder(large_gpu, desc)) == Names{"direct_8_aligned", "direct_16_aligned"});
    const AttentionDesc latent{
        .heads = 16, .kv_heads = 1, .dim = 576, .dim_v = 512, .queries = Range::exactly(1), .aligned = true};
    CHECK(must(Attention::ladder(large_gpu, latent)) == Names{"matrix_decode_aligned"});
}

TEST_CASE("every suite plans on devices of every subgroup width") {
    for (const std::string &text : all_suites()) {
        const tools::Case problem = random_case(text);
        for (const int width : {4, 8, 16, 32, 64, 128}) {
            CAPTURE(text, width);
            const Capabilities narrow{.subgroup_size = width, .matrix_f16 = {16, 16, 16}};
            CHECK(problem.variants(narrow).back().starts_with("portable"));
            for (const std::string &variant : problem.variants(narrow)) {
                const std::string source = problem.sources(Api::vulkan, narrow, variant).back();
                const int threads = std::stoi(source.substr(source.find("#define THREADS ") + 16, 8));
                CAPTURE(variant, threads);
                CHECK((threads % width == 0 && threads <= narrow.max_threads));
            }
        }
    }
}

TEST_CASE("a descriptor that makes no sense is refused, naming the field") {
    check_refused(AttentionDesc{.heads = 6, .kv_heads = 4, .dim = 64},
                  "attention: kv_heads is 4, but must divide heads, 6");
    check_refused(AttentionDesc{.heads = 1, .dim = 577}, "dim is 577");
    check_refused(AttentionDesc{.heads = 1, .dim = 8, .scale = NAN}, "scale is");
    check_refused(AttentionDesc{.heads = 1, .dim = 8, .slopes = true}, "slopes need a mask");
    check_refused(AttentionDesc{.heads = 1, .dim = 8, .page = -1}, "page is -1");
    check_refused(AttentionDesc{.heads = 1, .dim = 40, .kv_format = KvFormat::q8_0}, "multiples of 32");
    check_refused(AttentionDesc{.heads = 1, .dim = 8, .kv_dtype = DType::f16, .kv_format = KvFormat::fp8},
                  "kv_dtype is only");
    check_refused(AttentionDesc{.heads = 1, .dim = 32, .kv_format = KvFormat::q8_0, .c4_values = true},
                  "c4_values cannot hold GGUF blocks");
    check_refused(AttentionDesc{.heads = 1, .dim = 8, .rotation = RotationDesc{.rotary = 10}},
                  "rotary is 10");
    check_refused(LinearDesc{.weights = layer, .dtype = DType::i32}, "dtype is i32");
    check_refused(LinearDesc{.weights = layer, .rows = {5, 4}}, "rows has the range 5 to 4");
    check_refused(LinearDesc{.weights = {.n = 8, .k = 8, .group = 4}}, "not for f16 weights");
    check_refused(LinearDesc{.weights = {.n = -1, .k = 8}}, "n is -1");
    check_refused(LinearDesc{.weights = {.n = 8, .k = 8, .raw = true}}, "raw is for GGUF types");
    check_refused(LinearDesc{.weights = {.n = 8, .k = 8}, .int8_activations = true},
                  "integer codes, not f16");
    check_refused(LinearDesc{.weights = {.type = WeightType::int4, .n = 8, .k = 80, .group = 40},
                             .int8_activations = true},
                  "group is 40");
    check_refused(LinearDesc{.weights = layer, .gate_format = layer}, "gate_format needs gated");
    check_refused(LinearDesc{.weights = layer, .gated = true, .gate_format = {{.n = 8, .k = 4096}}},
                  "gate_format is 8 x 4096");
    check_refused(LinearDesc{.weights = layer, .out_layout = Layout::nchw}, "out_layout needs layout");
    check_refused(LinearDesc{.weights = layer, .layout = static_cast<Layout>(4)}, "layout is 4");
    check_refused(ProjectionsDesc{}, "the number of outputs is 0");
    check_refused(ProjectionsDesc{.outputs = {{layer}, {{.n = 8, .k = 8}}}}, "outputs[1].weights.k is 8");
    const auto turning = [](const RotationDesc &rotation) {
        return RopeDesc{.heads = 1, .dim = 4, .rotation = rotation};
    };
    check_refused(turning({.rotary = 3}), "rotary is 3");
    check_refused(turning({.rotary = 6}), "rotary is 6");
    check_refused(turning({.frequencies = {1}}), "there are 2 pairs");
    check_refused(turning({.axes = {1}}), "axes has 1 values");
    check_refused(turning({.axes = {0, -1}}), "an axis is -1");
    check_refused(turning({.frequencies = {1, 7}, .factors = true}), "a frequency is 7");
    check_refused(turning({.tables = DType::f32, .factors = true}), "factors have no use");
    check_refused(RopeDesc{.heads = 1, .dim = 4, .dim_v = 8}, "dim_v needs cache_dtype");
    check_refused(RopeDesc{.heads = 1, .dim = 4, .cache_format = KvFormat::fp8}, "need kv_heads");
    check_refused(RopeDesc{.heads = 1, .kv_heads = 1, .dim = 32, .dim_v = 40, .cache_format = KvFormat::q4_0},
                  "dim_v is 40");
    check_refused(ScatterDesc{.width = 8, .out_dtype = DType::f16, .out_format = KvFormat::int8},
                  "out_dtype is only");
    check_refused(ScatterDesc{.width = 8, .out_format = static_cast<KvFormat>(5)}, "out_format is 5");
    check_refused(TopKDesc{.width = 3, .k = 4}, "k is 4");
    check_refused(NormDesc{.width = 3, .eps = -1}, "eps is -1");
}

TEST_CASE("packed weights are as large as the checkpoint's") {
    CHECK(must(packed_size(layer)) == 12288ULL * 4096 / 32 * 18);
    CHECK(must(packed_size({.type = WeightType::int4, .n = 64, .k = 256, .group = 64, .offset = true})) ==
          64ULL * (128 + 4 * 4));
    CHECK(must(packed_size({.type = WeightType::bf16, .n = 17, .k = 65})) == 32ULL * 128 * 2);
}

TEST_CASE("no format packs into over 5% more than its checkpoint") {
    const auto bits_of = [](WeightFormat format) {
        format.n = format.k = 4096;
        return 8.0 * static_cast<double>(must(packed_size(format))) / 4096 / 4096;
    };
    const std::vector<std::pair<WeightFormat, double>> checkpoint_bits{
        {{WeightType::q4_1}, 5},
        {{WeightType::q5_0}, 5.5},
        {{WeightType::q8_0}, 8.5},
        {{WeightType::q4_k}, 4.5},
        {{WeightType::q5_k}, 5.5},
        {{WeightType::q6_k}, 6.5625},
        {{WeightType::iq4_nl}, 4.5},
        {{WeightType::mxfp4}, 4.25},
        {{.type = WeightType::fp8, .group = 128, .scale_dtype = DType::f32}, 8},
        {{.type = WeightType::int2, .group = 16, .zero = Zero::integer}, 2 + 18.0 / 16},
        {{.type = WeightType::int3, .group = 32, .zero = Zero::integer}, 3 + 19.0 / 32},
        {{.type = WeightType::int4, .group = 128, .zero = Zero::integer, .permuted = true}, 4 + 20.0 / 128}};
    for (const auto &[format, bits] : checkpoint_bits) {
        CAPTURE(name_of(format.type));
        CHECK(bits_of(format) >= bits);
        CHECK(bits_of(format) <= 1.05 * bits);
    }
}

TEST_CASE("a format that its container cannot hold is refused") {
    const WeightFormat int4{.type = WeightType::int4, .n = 8, .k = 4, .group = 2, .permuted = true};
    check_refused(PackDesc{layer, Container::gptq},
                  "the gptq container holds int2, int3, int4 or int8 weights");
    check_refused(PackDesc{{.type = WeightType::int8, .n = 8, .k = 8}, Container::awq},
                  "awq container holds int4");
    check_refused(PackDesc{{.type = WeightType::int4, .n = 8, .k = 48, .group = 24}, Container::matmul_nbits},
                  "power of two");
    check_refused(PackDesc{{.type = WeightType::q4_k, .n = 8, .k = 128}}, "q4_k needs a multiple of 256");
    check_refused(PackDesc{{.type = static_cast<WeightType>(99)}}, "the weight type is 99");
    check_refused(PackDesc{.format = int4, .g_idx = {0, 1}}, "g_idx has 2 values");
    check_refused(PackDesc{.format = int4, .g_idx = {0, 1, 1, 1}}, "g_idx must give each group 2 columns");
}

TEST_CASE("a device that is not there, or limits that are too low, give an error") {
    CHECK(Device::open(Api::vulkan, 99).error().code == ErrorCode::unsupported);
    CHECK(Device::open(Api::opencl, 0, {.limits = {.shared_bytes = 100}}).error().message ==
          "open: limits.shared_bytes is 100; the least is 16384");
}

} // namespace
} // namespace trefoil::tests
