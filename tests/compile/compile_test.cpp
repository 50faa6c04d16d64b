// Kernels that this machine may have no device for are at least compiled.
#include "compile/support.h"
#include "cuda/compiler.h"
#include "vulkan/compiler.h"

namespace trefoil::tests {
namespace {

#ifdef TREFOIL_CUDA
// The portable products run on the CPU drivers, and the profiles compile them with NVRTC.
TEST_CASE("NVRTC compiles the other variants of every suite for sm_90", "[cuda]") {
    Capabilities hopper = nvidia(90, 227 * 1024);
    hopper.dependent_launch = true;
    hopper.wgmma = true;
    compile_variants(all_suites(), Api::cuda, hopper,
                     "^(?!matvec_portable|portable_small$|portable_large|portable_tall)",
                     [](const std::string &source) { return detail::cuda::compile(source, 90); });
}

TEST_CASE("NVRTC compiles the decoder of every weight format", "[cuda]") {
    std::vector<std::string> problems = suite("formats");
    for (std::string &format : problems) {
        format.insert(0, "linear m=1 ");
    }
    compile_variants(problems, Api::cuda, nvidia(90, 227 * 1024), "matvec_matrix_1",
                     [](const std::string &source) { return detail::cuda::compile(source, 90); });
}

TEST_CASE("NVRTC compiles linear's other forms, and every kind of cache", "[cuda]") {
    for (const auto &[name, part] : {std::pair{"linear_forms", "_16x"},
                                     {"caches", "matrix_decode"},
                                     {"caches", "direct"},
                                     {"caches", "wgmma_128_a"}}) {
        Capabilities hopper = nvidia(90, 227 * 1024);
        hopper.wgmma = name == std::string_view("caches");
        compile_variants(suite(name), Api::cuda, hopper, part,
                         [](const std::string &source) { return detail::cuda::compile(source, 90); });
    }
}
#endif

#ifdef TREFOIL_VULKAN
const std::vector<std::string> &samples() {
    static const std::vector<std::string> problems{
        "linear m=1 n=4096 k=64 w=q4_0 gamma=1 gated=1 act=silu",
        "attention q=1 kv=8 heads=32 kv_heads=8 dim=128 causal=1 dtype=bf16"};
    return problems;
}

TEST_CASE("shaderc compiles the matrix tier with tiles in registers", "[vulkan]") {
    Capabilities capabilities = nvidia(90, 48 * 1024);
    capabilities.ptx = 0;
    capabilities.matrix_f16 = capabilities.matrix_bf16 = {16, 16, 16};
    const auto compile = [](const std::string &source) {
        return detail::vulkan::compile(source, vulkan_version(3));
    };
    compile_variants(samples(), Api::vulkan, capabilities, "matrix", compile);
    compile_variants(suite("caches"), Api::vulkan, capabilities, "direct", compile);
}

TEST_CASE("shaderc compiles for the least Vulkan 1.1 device", "[vulkan]") {
    compile_variants(samples(), Api::vulkan, {}, "", [](const std::string &source) {
        return detail::vulkan::compile(source, vulkan_version(1));
    });
}
#endif

} // namespace
} // namespace trefoil::tests
