// trefoil-bench: checks a problem's result, then times it against its peers and what the device can do at
// best.
#include <print>

#include "bench/host_cost.h"
#include "bench/peers/peer.h"
#include "bench/steps.h"
#include "bench/tune.h"
#include "harness/problem_options.h"
#include "trefoil/ceilings.h"

namespace trefoil::tools {
namespace {

using Json = nlohmann::ordered_json;

constexpr int64_t checked_rows = 32;
constexpr double peer_tolerance = 0.05; ///< ggml rounds x to int8, and may sum in f16.

/// The fields of every row, and then `more`.
Json row_for(const Trial &trial, const Json &more) {
    const DeviceInfo &device = trial.device.info();
    Json row{{"problem", trial.problem.problem},
             {"device", label_of(device)},
             {"name", device.name},
             {"driver", device.driver}};
    row.update(more);
    return row;
}

/// Empty if the result is wrong.
std::optional<Json> measure(const Trial &trial, const Ceilings &ceilings, const std::string &variant) {
    const std::optional<Timing> timing = trial.time(variant);
    if (!timing) {
        return std::nullopt;
    }
    const Case &problem = trial.problem;
    const double seconds = timing->seconds;
    const double peak_flops = problem.compute == DType::f32
                                  ? ceilings.f32_flops
                                  : std::max(ceilings.matrix_flops, ceilings.f32_flops);
    const double memory_floor = problem.bytes / ceilings.read_bytes_per_second;
    const double compute_floor = problem.flops / peak_flops;
    return row_for(trial, {{"variant", timing->variant},
                           {"microseconds", seconds * 1e6},
                           {"tb_per_s", problem.bytes / seconds / 1e12},
                           {"tflop_per_s", problem.flops / seconds / 1e12},
                           {"share_of_ceiling", std::max(memory_floor, compute_floor) / seconds},
                           {"bound_by", memory_floor >= compute_floor ? "memory" : "compute"},
                           {"ceiling_tb_per_s", ceilings.read_bytes_per_second / 1e12},
                           {"ceiling_tflop_per_s", peak_flops / 1e12}});
}

/// A peer whose result is wrong is left out, with a message.
Json measure_peers(const Case &problem, const Reference &reference, const DeviceInfo &device) {
    std::vector<std::optional<PeerTiming>> timings;
    if (problem.plain && problem.flops > 0) {
#ifdef TREFOIL_CUBLASLT
        timings.push_back(time_cublaslt(device, *problem.plain));
#endif
#ifdef TREFOIL_GGML
        timings.push_back(time_ggml(device, *problem.plain, problem.bytes));
#endif
    }
    Json peers = Json::array();
    for (const std::optional<PeerTiming> &timing : timings) {
        if (!timing) {
            continue;
        }
        const double error = compare(timing->result, reference, peer_tolerance).relative_l2;
        if (error <= peer_tolerance) {
            peers.push_back({{"name", timing->name},
                             {"version", timing->version},
                             {"microseconds", timing->seconds * 1e6},
                             {"relative_l2", error}});
        } else {
            std::println(stderr, "trefoil-bench: {} is off by {:.2g} on {}, for {}", timing->name, error,
                         label_of(device), problem.problem);
        }
    }
    return peers;
}

std::vector<Ceilings> measure_devices(const std::vector<Device> &devices, bool quiet) {
    std::vector<Ceilings> all;
    for (const Device &device : devices) {
        const Ceilings &ceilings = all.emplace_back(must(measure_ceilings(device)));
        if (!quiet) {
            std::println("{:8} {}: reads {:.3g} TB/s, f32 {:.3g} TFLOP/s, matrix unit {:.3g} TFLOP/s",
                         label_of(device.info()), device.info().name, ceilings.read_bytes_per_second / 1e12,
                         ceilings.f32_flops / 1e12, ceilings.matrix_flops / 1e12);
        }
    }
    if (!quiet) {
        std::println("\n{:8} {:22} {:>10} {:>8} {:>8}  {:15} {}", "device", "variant", "us", "TB/s",
                     "TFLOP/s", "of ceiling", "problem");
    }
    return all;
}

void print_row(const Json &row) {
    const auto text = [&](const char *key) { return row[key].get<std::string>(); };
    const auto number = [&](const char *key) { return row[key].get<double>(); };
    if (row.contains("worst_step")) {
        const Json &step = row["worst_step"];
        std::println("{:8} worst step {:.2f}, from {} to {} rows, in {}", text("device"),
                     step["ratio"].get<double>(), step["from"].get<int>(), step["to"].get<int>(),
                     text("problem"));
    } else if (row.contains("library_microseconds")) {
        std::println("{:8} {:22} encodes in {:.2f} us, {:.2f} of them above the backend; launches: {}, in {}",
                     text("device"), text("variant"), number("encode_microseconds"),
                     number("library_microseconds"), row["launches"].get<int>(), text("problem"));
    } else if (row.contains("untuned")) {
        std::println("{:8} {}{}", text("device"), text("problem"),
                     row["entered"].is_null() ? ": nothing to enter" : "");
        for (const auto &[name, time] : row["candidates"].items()) {
            std::println("{:8} {:24} {:10.2f} us{}{}", "", name, time.get<double>(),
                         row["untuned"] == name ? ", the library's choice" : "",
                         row["entered"] == name ? ", entered" : "");
        }
    } else {
        std::println("{:8} {:22} {:10.2f} {:8.3g} {:8.3g}  {:3.0f}% {:10} {}", text("device"),
                     text("variant"), number("microseconds"), number("tb_per_s"), number("tflop_per_s"),
                     100 * number("share_of_ceiling"), text("bound_by"), text("problem"));
    }
    for (const Json &peer : row.value("peers", Json::array())) {
        const double time = peer["microseconds"];
        std::println("{:8} {:22} {:10.2f}  {:.2f} times as long", "", peer["name"].get<std::string>(), time,
                     time / number("microseconds"));
    }
    std::fflush(stdout);
}

std::optional<Json> measure_steps(const Trial &trial) {
    Rig rig(trial.device, trial.problem.placement);
    const auto steps = time_steps(trial.problem, rig, [&] { return trial.check(rig, "all its rows"); });
    return steps ? std::optional(row_for(trial, *steps)) : std::nullopt;
}

std::optional<Json> measure_encode(const Trial &trial, const std::string &variant) {
    const std::optional<HostCost> cost = host_cost(trial, variant);
    if (!cost) {
        return std::nullopt;
    }
    return row_for(trial, {{"variant", cost->variant},
                           {"launches", cost->launches},
                           {"encode_microseconds", cost->all * 1e6},
                           {"library_microseconds", cost->library * 1e6}});
}

Json tuning_row(const Trial &trial, const Tuned &tuned) {
    Json candidates = Json::object();
    for (const Timing &timing : tuned.timings) {
        candidates[timing.variant] = timing.seconds * 1e6;
    }
    return row_for(trial, {{"untuned", tuned.untuned},
                           {"entered", tuned.entered ? Json(tuned.entered->variant) : Json()},
                           {"candidates", candidates}});
}

int bench(int argc, char **argv) {
    CommandLine line("Checks a problem's result on each device, then times it.\n"
                     "Exits with 1 on a wrong result, 2 on bad input and 3 if a device fails.");
    ProblemOptions options(line);
    bool no_peers = false;
    bool steps = false;
    bool encode = false;
    std::optional<std::string> table;
    line.add_flag("--no-peers", no_peers, "Leave out cuBLASLt and ggml");
    line.add_flag("--steps", steps, "Time a linear at row counts from 1 to its m, and find its worst step")
        ->excludes("--variant");
    line.add_flag("--encode", encode, "Time what encode costs the host, with and without the backend")
        ->excludes("--steps", "--tuning");
    line.add_option("--tune", table,
                    "Time each variant, and add the fastest to the tuning table in this file")
        ->excludes("--steps", "--encode", "--tuning");
    if (!line.read(argc, argv)) {
        return 0;
    }
    std::vector<Device> devices;
    std::vector<Ceilings> ceilings;
    Json rows = Json::array();
    bool all_right = true;
    const auto report = [&](const std::optional<Json> &row) {
        all_right = all_right && row;
        if (row && options.json) {
            rows.push_back(*row);
        } else if (row) {
            print_row(*row);
        }
    };
    options.each_problem([&](const std::string &text) {
        Inputs inputs;
        const Case problem = make_case(text, inputs);
        if (devices.empty()) {
            devices = line.devices(Unnamed::gpus_if_any);
            ceilings = steps || encode || table ? ceilings : measure_devices(devices, options.json);
        }
        std::vector<Reference> references;
        references.reserve(problem.outputs.size());
        for (const Output &output : problem.outputs) {
            references.emplace_back(output, checked_rows);
        }
        for (std::size_t i = 0; i < devices.size(); i++) {
            const Trial trial{problem, references, devices[i]};
            if (steps) {
                report(measure_steps(trial));
                continue;
            }
            if (table) {
                const Tuned tuned = tune(trial, *table, options.variant == "all" ? "" : options.variant);
                all_right = all_right && tuned.all_right;
                report(tuning_row(trial, tuned));
                continue;
            }
            const std::vector<std::string> variants = options.variants(problem, devices[i]);
            for (const std::string &variant : variants) {
                std::optional<Json> row =
                    encode ? measure_encode(trial, variant) : measure(trial, ceilings[i], variant);
                if (row && !encode && !no_peers && variant == variants.back()) {
                    (*row)["peers"] = measure_peers(problem, references[0], devices[i].info());
                }
                report(row);
            }
        }
    });
    for (const Device &device : devices) {
        line.report_tuning(device);
    }
    if (options.json) {
        std::println("{}", rows.dump(2));
    }
    return all_right ? 0 : exit_mismatch;
}

} // namespace
} // namespace trefoil::tools

int main(int argc, char **argv) {
    return trefoil::tools::run_tool("trefoil-bench", [&] { return trefoil::tools::bench(argc, argv); });
}
