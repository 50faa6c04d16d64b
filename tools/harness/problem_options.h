// The options by which trefoil-diff and trefoil-bench are told what to run.
#pragma once

#include "harness/case.h"
#include "support/command_line.h"

namespace trefoil::tools {

struct ProblemOptions {
    explicit ProblemOptions(CommandLine &line) {
        CLI::Option *problem = line.add_option(
            "problem", given, "A problem string, such as \"linear m=1 n=4096 k=4096 w=q4_0\"");
        line.add_option("--suite", suite, "A file of problem strings, one to a line")->excludes(problem);
        line.add_option("--variant", variant, "Force a variant by name, or `all` for each that can run");
        line.add_flag("--json", json, "Print JSON in place of a table");
    }

    [[nodiscard]] std::vector<std::string> problems() const {
        if (suite.empty() && given.empty()) {
            throw BadInput(
                "give a problem string, such as \"linear m=1 n=4096 k=4096 w=q4_0\", or --suite FILE");
        }
        return suite.empty() ? std::vector{given} : read_suite(suite);
    }

    /// In a suite, an error says which problem it is about.
    template <class Run> void each_problem(Run run) const {
        for (const std::string &problem : problems()) {
            try {
                run(problem);
            } catch (const BadInput &error) {
                if (suite.empty()) {
                    throw;
                }
                throw BadInput("{}, at {:?}: {}", suite, problem, error.what());
            }
        }
    }

    [[nodiscard]] std::vector<std::string> variants(const Case &problem, const Device &device) const {
        return variant == "all" ? problem.variants(device.capabilities()) : std::vector{variant};
    }

    std::string given;
    std::string suite;
    std::string variant;
    bool json = false;
};

} // namespace trefoil::tools
