#include "vulkan/compiler.h"

#include <array>
#include <memory>
#include <span>

#include <shaderc/shaderc.hpp>
#include <spirv-tools/libspirv.h>

#include "runtime/failure.h"

namespace trefoil::detail::vulkan {
namespace {

/// -Os unrolls loops with the branches on their constant parameters still in them, which is most of its time.
/// So those are folded first. -O gives no faster code, and takes gigabytes and seconds on unrolled loops.
constexpr std::array passes{"--strip-debug",
                            "--eliminate-dead-branches",
                            "--merge-return",
                            "--inline-entry-points-exhaustive",
                            "--eliminate-dead-functions",
                            "--eliminate-local-single-block",
                            "--eliminate-local-single-store",
                            "--eliminate-dead-branches",
                            "--eliminate-dead-code-aggressive",
                            "--scalar-replacement=0",
                            "--ssa-rewrite",
                            "--ccp",
                            "--eliminate-dead-branches",
                            "--simplify-instructions",
                            "--eliminate-dead-code-aggressive",
                            "--merge-blocks",
                            "-Os"};

template <class T> using Owned = std::unique_ptr<T, void (*)(T *)>;

std::vector<std::byte> optimize(std::span<const uint32_t> words, uint32_t version) {
    spv_target_env environment{};
    if (!spvParseVulkanEnv(version, words[1], &environment)) {
        fail(ErrorCode::compile_failure, "SPIRV-Tools ", spvSoftwareVersionString(),
             " is too old for this version of Vulkan");
    }
    const Owned<spv_optimizer_t> optimizer(spvOptimizerCreate(environment), spvOptimizerDestroy);
    const Owned<spv_optimizer_options_t> options(spvOptimizerOptionsCreate(), spvOptimizerOptionsDestroy);
    for (const char *pass : passes) {
        if (!spvOptimizerRegisterPassFromFlag(optimizer.get(), pass)) {
            fail(ErrorCode::compile_failure, "SPIRV-Tools ", spvSoftwareVersionString(), " lacks ", pass);
        }
    }
    spv_binary made = nullptr;
    if (spvOptimizerRun(optimizer.get(), words.data(), words.size(), &made, options.get()) != SPV_SUCCESS) {
        fail(ErrorCode::compile_failure, "SPIRV-Tools ", spvSoftwareVersionString(),
             " cannot validate or optimise what shaderc made");
    }
    const Owned<spv_binary_t> binary(made, spvBinaryDestroy);
    const auto bytes = std::as_bytes(std::span(binary->code, binary->wordCount));
    return {bytes.begin(), bytes.end()};
}

} // namespace

std::string compiler_identity(uint32_t version) {
    // shaderc has no call that tells its version, so this is the one that the build found.
    std::string identity = text("shaderc ", TREFOIL_SHADERC_VERSION, " for Vulkan ", version,
                                ", SPIRV-Tools ", spvSoftwareVersionString());
    for (const char *pass : passes) {
        identity += pass;
    }
    return identity;
}

std::vector<std::byte> compile(const std::string &source, uint32_t version) {
    shaderc::CompileOptions options;
    options.SetForcedVersionProfile(460, shaderc_profile_core);
    options.SetTargetEnvironment(shaderc_target_env_vulkan, version);
    const auto result =
        shaderc::Compiler().CompileGlslToSpv(source, shaderc_compute_shader, "kernel.comp", options);
    if (result.GetCompilationStatus() != shaderc_compilation_status_success) {
        fail(ErrorCode::compile_failure, "shaderc: ", result.GetErrorMessage());
    }
    return optimize({result.cbegin(), result.cend()}, version);
}

} // namespace trefoil::detail::vulkan
