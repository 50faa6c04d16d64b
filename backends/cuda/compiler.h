// NVRTC. It needs no GPU and no driver.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace trefoil::detail::cuda {

std::string compiler_identity(int sm);

/// A cubin for an SM version such as 90.
std::vector<std::byte> compile(const std::string &source, int sm);

} // namespace trefoil::detail::cuda
