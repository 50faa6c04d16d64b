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
        problems.append_range(suite(name));
    }
    return problems;
}

inline tools::Case random_case(const std::string &problem) {
    tools::Inputs inputs;
    return tools::make_case(problem, inputs);
}

} // namespace trefoil::tests
