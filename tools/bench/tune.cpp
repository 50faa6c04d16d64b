#include "bench/tune.h"

#include <algorithm>

#include "support/files.h"

namespace trefoil::tools {
namespace {

/// A smaller gain may be noise. The library's choice then stays, which also suits the sizes nearby.
constexpr double least_gain = 1.03;

/// The file as it is now, with one more entry.
std::vector<std::byte> with_entry(const Trial &trial, const std::filesystem::path &path,
                                  const std::string &variant) {
    std::error_code unreadable;
    const bool is_new = !std::filesystem::exists(path, unreadable) && !unreadable;
    Rig rig(trial.device, trial.problem.placement);
    auto table =
        trial.problem.bind(rig, variant).add_to_tuning(is_new ? std::vector<std::byte>() : read_bytes(path));
    if (!table) {
        throw BadInput("cannot add to {}: {}", path.string(), table.error().message);
    }
    return std::move(*table);
}

std::string untuned_variant(const Trial &trial) {
    Rig rig(trial.device, trial.problem.placement);
    return trial.problem.bind(rig, "").variant;
}

} // namespace

Tuned tune(const Trial &trial, const std::filesystem::path &path, const std::string &pinned) {
    Tuned tuned{.untuned = untuned_variant(trial)};
    const std::vector<std::string> candidates =
        pinned.empty() ? trial.problem.variants(trial.device.capabilities()) : std::vector{pinned};
    if (pinned.empty() && candidates.size() == 1) {
        return tuned;
    }
    with_entry(trial, path, pinned); // So that a bad table is refused before any time is spent.

    const auto is_untuned = [&](const std::string &name) { return pinned.empty() && name == tuned.untuned; };
    for (const std::string &name : candidates) {
        // The library's choice is not forced, since it may give a part of the call to another variant.
        if (const std::optional<Timing> timing = trial.time(is_untuned(name) ? "" : name)) {
            tuned.timings.push_back(*timing);
        }
    }
    tuned.all_right = tuned.timings.size() == candidates.size();
    if (!tuned.timings.empty()) {
        tuned.entered = std::ranges::min(tuned.timings, {}, [&](const Timing &timing) {
            return timing.seconds * (is_untuned(timing.variant) ? 1 : least_gain);
        });
        const std::string &best = tuned.entered->variant;
        write_bytes(path, with_entry(trial, path, is_untuned(best) ? "" : best));
    }
    return tuned;
}

} // namespace trefoil::tools
