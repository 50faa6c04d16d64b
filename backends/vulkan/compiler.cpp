#include "vulkan/compiler.h"

#include <span>

#include <shaderc/shaderc.hpp>

#include "runtime/failure.h"

namespace trefoil::detail::vulkan {

std::string compiler_identity(uint32_t version) {
    // shaderc has no call that tells its version, so this is the one that the build found.
    return text("shaderc ", TREFOIL_SHADERC_VERSION, " -Os for Vulkan ", version);
}

std::vector<std::byte> compile(const std::string &source, uint32_t version) {
    shaderc::CompileOptions options;
    options.SetForcedVersionProfile(460, shaderc_profile_core);
    options.SetTargetEnvironment(shaderc_target_env_vulkan, version);
    // The passes for performance give no faster code, and take gigabytes and seconds on unrolled loops.
    options.SetOptimizationLevel(shaderc_optimization_level_size);
    const auto result =
        shaderc::Compiler().CompileGlslToSpv(source, shaderc_compute_shader, "kernel.comp", options);
    if (result.GetCompilationStatus() != shaderc_compilation_status_success) {
        fail(ErrorCode::compile_failure, "shaderc: ", result.GetErrorMessage());
    }
    const auto bytes = std::as_bytes(std::span(result.cbegin(), result.cend()));
    return {bytes.begin(), bytes.end()};
}

} // namespace trefoil::detail::vulkan
