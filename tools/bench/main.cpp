// trefoil-bench: checks a problem's result, then times it against what the device can do at best.
#include <nlohmann/json.hpp>

#include "harness/compare.h"
#include "harness/problem_options.h"
#include "support/statistics.h"
#include "trefoil/ceilings.h"

namespace trefoil::tools {
namespace {

constexpr int64_t checked_rows = 32;
constexpr double rotated_bytes = 768e6; ///< A GPU's cache keeps a share even of what does not fit in it.
constexpr int max_copies = 48;
constexpr double chain_seconds = 0.005;
constexpr double warm_up_seconds = 0.1; ///< An idle GPU takes a while to raise its clocks.
constexpr int samples = 15;
constexpr double max_seconds = 2;

/// Prints what is wrong, if anything is.
bool check(const Case &problem, const std::vector<Reference> &references, Rig &rig,
           const std::string &variant) {
    const auto outputs = rig.read_outputs();
    for (std::size_t i = 0; i < references.size(); i++) {
        const std::string &name = problem.outputs[i].name;
        if (const Comparison c = compare(outputs.at(name), references[i], problem.tolerance); !c.passed) {
            fmt::print(stderr,
                       "trefoil-bench: {} is wrong on {} with {}, so it was not timed: {}{} is {} and should "
                       "be {}\n",
                       problem.problem, label_of(rig.device.info()), variant, name, to_text(c.worst_index),
                       c.worst_got, c.worst_expected);
            return false;
        }
    }
    return true;
}

/// The median time of one op in a replayed chain. The copies take turns, so that inputs miss the cache,
/// and they all write one output, so that each waits for the one before.
double time_chain(Stream &stream, const std::vector<Bound> &copies) {
    const auto record = [&](std::size_t length) {
        must(stream.begin_recording());
        for (std::size_t i = 0; i < length; i++) {
            copies[i % copies.size()].encode();
        }
        return must(stream.end_recording());
    };
    const auto time = [&](const Recording &recording) {
        must(stream.start_timer());
        must(stream.replay(recording));
        return must(stream.stop_timer());
    };
    const Recording once = record(copies.size());
    const double round = std::min(time(once), time(once));
    const std::size_t length =
        copies.size() * static_cast<std::size_t>(std::clamp(chain_seconds / round, 1.0,
                                                            1000.0 / static_cast<double>(copies.size())));
    const Recording chain = record(length);
    for (double spent = 0; spent < warm_up_seconds;) {
        spent += std::max(time(chain), chain_seconds);
    }
    std::vector<double> times;
    for (double spent = 0; times.size() < 3 || (times.size() < samples && spent < max_seconds);) {
        spent += times.emplace_back(time(chain));
    }
    return median(times) / static_cast<double>(length);
}

/// Empty if the result is wrong.
std::optional<nlohmann::ordered_json> measure(const Case &problem, const std::vector<Reference> &references,
                                              const Device &device, const Ceilings &ceilings,
                                              const std::string &variant) {
    Rig rig(device, problem.placement);
    std::vector<Bound> copies{problem.bind(rig, variant)};
    copies[0].encode();
    if (!check(problem, references, rig, copies[0].variant)) {
        return std::nullopt;
    }
    while (device.info().is_gpu && copies.size() < max_copies &&
           static_cast<double>(copies.size()) * problem.bytes < rotated_bytes) {
        copies.push_back(problem.bind(rig, variant));
    }
    const double seconds = time_chain(rig.stream, copies);
    const double peak_flops = problem.compute == DType::f32
                                  ? ceilings.f32_flops
                                  : std::max(ceilings.matrix_flops, ceilings.f32_flops);
    const double memory_floor = problem.bytes / ceilings.read_bytes_per_second;
    const double compute_floor = problem.flops / peak_flops;
    return {{{"problem", problem.problem},
             {"device", label_of(device.info())},
             {"name", device.info().name},
             {"variant", copies[0].variant},
             {"microseconds", seconds * 1e6},
             {"tb_per_s", problem.bytes / seconds / 1e12},
             {"tflop_per_s", problem.flops / seconds / 1e12},
             {"share_of_ceiling", std::max(memory_floor, compute_floor) / seconds},
             {"bound_by", memory_floor >= compute_floor ? "memory" : "compute"},
             {"ceiling_tb_per_s", ceilings.read_bytes_per_second / 1e12},
             {"ceiling_tflop_per_s", peak_flops / 1e12}}};
}

std::vector<Ceilings> measure_devices(const std::vector<Device> &devices, bool quiet) {
    std::vector<Ceilings> all;
    for (const Device &device : devices) {
        const Ceilings &ceilings = all.emplace_back(must(measure_ceilings(device)));
        if (!quiet) {
            fmt::print("{:8} {}: reads {:.3g} TB/s, f32 {:.3g} TFLOP/s, matrix unit {:.3g} TFLOP/s\n",
                       label_of(device.info()), device.info().name, ceilings.read_bytes_per_second / 1e12,
                       ceilings.f32_flops / 1e12, ceilings.matrix_flops / 1e12);
        }
    }
    if (!quiet) {
        fmt::print("\n{:8} {:22} {:>10} {:>8} {:>8}  {:15} {}\n", "device", "variant", "us", "TB/s",
                   "TFLOP/s", "of ceiling", "problem");
    }
    return all;
}

void print_row(const nlohmann::ordered_json &row) {
    const auto text = [&](const char *key) { return row[key].get<std::string>(); };
    const auto number = [&](const char *key) { return row[key].get<double>(); };
    fmt::print("{:8} {:22} {:10.2f} {:8.3g} {:8.3g}  {:3.0f}% {:10} {}\n", text("device"), text("variant"),
               number("microseconds"), number("tb_per_s"), number("tflop_per_s"),
               100 * number("share_of_ceiling"), text("bound_by"), text("problem"));
    std::fflush(stdout);
}

int bench(int argc, char **argv) {
    CommandLine line("Checks a problem's result on each device, then times it.\n"
                     "Exits with 1 on a wrong result, 2 on bad input and 3 if a device fails.");
    ProblemOptions options(line);
    if (!line.read(argc, argv)) {
        return 0;
    }
    std::vector<Device> devices;
    std::vector<Ceilings> ceilings;
    auto rows = nlohmann::ordered_json::array();
    bool all_right = true;
    options.each_problem([&](const std::string &text) {
        Inputs inputs;
        const Case problem = make_case(text, inputs);
        if (devices.empty()) {
            devices = line.devices(Unnamed::gpus_if_any);
            ceilings = measure_devices(devices, options.json);
        }
        std::vector<Reference> references;
        references.reserve(problem.outputs.size());
        for (const Output &output : problem.outputs) {
            references.emplace_back(output, checked_rows);
        }
        for (std::size_t i = 0; i < devices.size(); i++) {
            for (const std::string &variant : options.variants(problem, devices[i])) {
                const auto row = measure(problem, references, devices[i], ceilings[i], variant);
                all_right = all_right && row;
                if (row && options.json) {
                    rows.push_back(*row);
                } else if (row) {
                    print_row(*row);
                }
            }
        }
    });
    if (options.json) {
        fmt::print("{}\n", rows.dump(2));
    }
    return all_right ? 0 : exit_mismatch;
}

} // namespace
} // namespace trefoil::tools

int main(int argc, char **argv) {
    return trefoil::tools::run_tool("trefoil-bench", [&] { return trefoil::tools::bench(argc, argv); });
}
