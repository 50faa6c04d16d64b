// GLSL to SPIR-V with shaderc and SPIRV-Tools. It needs no device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace trefoil::detail::vulkan {

/// `version` is a Vulkan version without its patch number, as VK_API_VERSION_1_3 is.
std::string compiler_identity(uint32_t version);
std::vector<std::byte> compile(const std::string &source, uint32_t version);

} // namespace trefoil::detail::vulkan
