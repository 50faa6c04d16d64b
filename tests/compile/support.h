#pragma once

#include <regex>

#include <catch2/catch_test_macros.hpp>

#include "runtime/backend.h"
#include "suites.h"

namespace trefoil::tests {

inline Capabilities nvidia(int sm, int shared_bytes) {
    Capabilities capabilities = detail::ptx_capabilities(sm);
    capabilities.compute_units = 132;
    capabilities.max_threads = 1024;
    capabilities.shared_bytes = shared_bytes;
    capabilities.argument_bytes = 256;
    return capabilities;
}

constexpr uint32_t vulkan_version(uint32_t minor) { return 1U << 22 | minor << 12; }

/// Compiles each variant whose name matches `pattern` somewhere.
template <class Compile>
void compile_variants(const std::vector<std::string> &problems, Api api, const Capabilities &capabilities,
                      const std::string &pattern, Compile compile) {
    const std::regex wanted(pattern);
    for (const std::string &text : problems) {
        const tools::Case problem = random_case(text);
        for (const std::string &variant : problem.variants(capabilities)) {
            CAPTURE(text, variant);
            if (std::regex_search(variant, wanted)) {
                for (const std::string &source : problem.sources(api, capabilities, variant)) {
                    CHECK_FALSE(compile(source).empty());
                }
            }
        }
    }
}

} // namespace trefoil::tests
