#pragma once

#include <algorithm>
#include <cstdlib>

#include "harness/case.h"

namespace trefoil::tests {

/// The problems of a file in tests/suites, or in $TREFOIL_SUITES for a test program that has been moved.
inline std::vector<std::string> suite(const std::string &name) {
    const char *folder = std::getenv("TREFOIL_SUITES");
    return tools::read_suite(std::filesystem::path(folder != nullptr ? folder : TREFOIL_SUITES) /
                             (name + ".txt"));
}

inline std::vector<std::string> all_suites() {
    std::vector<std::string> problems;
    for (const char *name : {"attention", "experts", "linear", "matmul", "rope", "small_ops"}) {
        std::ranges::copy(suite(name), std::back_inserter(problems));
    }
    return problems;
}

/// The first of the variants whose names differ only in the size of their blocks.
inline std::vector<std::string> one_of_each_kernel(const std::vector<std::string> &variants) {
    std::vector<std::string> chosen;
    for (const char *kernel : {"matvec_matrix", "matvec_portable", "matrix", "wgmma", "portable"}) {
        const auto first =
            std::ranges::find_if(variants, [&](const std::string &name) { return name.starts_with(kernel); });
        if (first != variants.end()) {
            chosen.push_back(*first);
        }
    }
    return chosen;
}

inline tools::Case random_case(const std::string &problem) {
    tools::Inputs inputs;
    return tools::make_case(problem, inputs);
}

} // namespace trefoil::tests
