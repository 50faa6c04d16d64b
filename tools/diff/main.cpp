// trefoil-diff: runs problems on every device, and shows each against the float64 reference and the others.
#include <format>
#include <print>

#include <nlohmann/json.hpp>

#include "harness/compare.h"
#include "harness/problem_options.h"

namespace trefoil::tools {
namespace {

using Json = nlohmann::ordered_json;

struct Run {
    std::string device;
    std::string variant;
    std::map<std::string, Array> outputs;
};

struct Options : ProblemOptions {
    explicit Options(CommandLine &line) : ProblemOptions(line) {
        line.add_option("--inputs", inputs,
                        "A safetensors file with the problem's tensors. Default: seeded random values");
        line.add_option("--outputs", outputs, "A folder for each device's outputs, as <device>.safetensors")
            ->excludes("--suite");
        line.add_flag("--map", map, "Draw where in each output the error lies");
    }

    std::string inputs;
    std::string outputs;
    bool map = false;
};

/// Collects the comparisons, and prints them as they come unless JSON is wanted.
class Report {
  public:
    Report(const Options &options, const std::vector<Device> &devices) : options_(options) {
        for (const Device &device : devices) {
            const DeviceInfo &info = device.info();
            all_["devices"].push_back(
                {{"device", label_of(info)}, {"name", info.name}, {"driver", info.driver}});
            print(std::format("{:8} {} ({})\n", label_of(info), info.name, info.driver));
        }
    }

    void begin(const Case &problem) {
        all_["problems"].push_back(
            {{"problem", problem.problem}, {"tolerance", problem.tolerance}, {"comparisons", Json::array()}});
        print(std::format("\n{}   (tolerance {:g})\n", problem.problem, problem.tolerance));
        print(std::format(row_format, "output", "device", "variant", "against", "rel L2", "worst", "ULPs",
                          "NaNs", "", "at, got, expected"));
    }

    void add(const std::string &output, const Run &run, const std::string &against,
             const Reference &reference, double tolerance) {
        const Array &got = run.outputs.at(output);
        const Comparison c = compare(got, reference, tolerance);
        mismatches_ += c.passed ? 0 : 1;
        count_++;
        Json &row =
            all_["problems"].back()["comparisons"].emplace_back(Json{{"output", output},
                                                                     {"device", run.device},
                                                                     {"variant", run.variant},
                                                                     {"against", against},
                                                                     {"passed", c.passed},
                                                                     {"relative_l2", c.relative_l2},
                                                                     {"nans", c.nans},
                                                                     {"unexpected_non_finite", c.unexpected},
                                                                     {"worst",
                                                                      {{"error", c.worst_error},
                                                                       {"index", c.worst_index},
                                                                       {"got", c.worst_got},
                                                                       {"expected", c.worst_expected},
                                                                       {"ulps", c.worst_ulps}}}});
        print(std::format(
            row_format, output, run.device, run.variant, against, std::format("{:.1e}", c.relative_l2),
            std::format("{:.1e}", c.worst_error), std::format("{:.3g}", c.worst_ulps), c.nans,
            c.passed ? "ok" : "MISMATCH",
            std::format("{} {:.7g} {:.7g}", to_text(c.worst_index), c.worst_got, c.worst_expected)));
        if (options_.map) {
            const std::string drawing = draw_errors(got, reference, tolerance);
            row["map"] = drawing;
            print(drawing);
        }
    }

    int finish() {
        all_["passed"] = mismatches_ == 0;
        print(std::format("\n{} comparisons, {} mismatched\n", count_, mismatches_));
        if (options_.json) {
            std::println("{}", all_.dump(2));
        }
        return mismatches_ == 0 ? 0 : exit_mismatch;
    }

  private:
    static constexpr auto row_format = "  {:7} {:8} {:22} {:10} {:>8} {:>8} {:>8} {:>6}  {:8} {}\n";

    void print(const std::string &text) const {
        if (!options_.json) {
            std::print("{}", text);
            std::fflush(stdout);
        }
    }

    const Options &options_;
    Json all_;
    int count_ = 0;
    int mismatches_ = 0;
};

std::vector<Run> run_everywhere(const Case &problem, const std::vector<Device> &devices,
                                const Options &options) {
    std::vector<Run> runs;
    for (const Device &device : devices) {
        for (const std::string &variant : options.variants(problem, device)) {
            Rig rig(device, problem.placement);
            const Bound bound = problem.bind(rig, variant);
            bound.encode();
            const Run &run =
                runs.emplace_back(Run{label_of(device.info()), bound.variant, rig.read_outputs()});
            if (!options.outputs.empty()) {
                const std::string name = options.variant == "all" ? run.device + "-" + variant : run.device;
                const auto path = std::filesystem::path(options.outputs) / (name + ".safetensors");
                if (std::error_code absent; std::filesystem::equivalent(path, options.inputs, absent)) {
                    throw BadInput("--outputs would overwrite the inputs, {}", options.inputs);
                }
                write_safetensors(path, run.outputs);
            }
        }
    }
    return runs;
}

void compare_runs(const Case &problem, const std::vector<Run> &runs, bool every_variant, Report &report) {
    report.begin(problem);
    for (const Output &output : problem.outputs) {
        const Reference exact(output);
        for (const Run &run : runs) {
            report.add(output.name, run, "reference", exact, problem.tolerance);
        }
        // Two right results may lie on opposite sides of the reference, so they get twice the tolerance.
        for (auto first = runs.begin(); first != runs.end(); ++first) {
            for (auto second = first + 1; second != runs.end(); ++second) {
                if (first->device != second->device &&
                    (!every_variant || first->variant == second->variant)) {
                    report.add(output.name, *second, first->device,
                               Reference(exact, first->outputs.at(output.name)), 2 * problem.tolerance);
                }
            }
        }
    }
}

int diff(int argc, char **argv) {
    CommandLine line("Runs a problem on every device, and compares each result with a float64 reference and "
                     "with the others.\n"
                     "Exits with 1 on a mismatch, 2 on bad input and 3 if a device fails.");
    Options options(line);
    if (!line.read(argc, argv)) {
        return 0;
    }
    std::vector<Device> devices;
    std::optional<Report> report;
    options.each_problem([&](const std::string &text) {
        Inputs inputs = options.inputs.empty() ? Inputs() : Inputs(Safetensors(options.inputs));
        const Case problem = make_case(text, inputs);
        for (const std::string &name : inputs.unused()) {
            std::println(stderr, "trefoil-diff: the problem does not use tensor {:?}", name);
        }
        // Only now, so that bad input is reported even where there is no device.
        if (!report) {
            devices = line.devices();
            report.emplace(options, devices);
        }
        compare_runs(problem, run_everywhere(problem, devices, options), options.variant == "all", *report);
    });
    for (const Device &device : devices) {
        line.report_tuning(device);
    }
    return report.value().finish();
}

} // namespace
} // namespace trefoil::tools

int main(int argc, char **argv) {
    return trefoil::tools::run_tool("trefoil-diff", [&] { return trefoil::tools::diff(argc, argv); });
}
