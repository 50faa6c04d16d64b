#include "bench/host_cost.h"

#include <ctime>

#include "harness/idle_device.h"
#include "support/statistics.h"

namespace trefoil::tools {
namespace {

constexpr int batch = 64; ///< Calls between two waits: too few to fill a driver's queue.
constexpr double wanted_seconds = 0.1;
constexpr double max_wall_seconds = 1;

/// It leaves out the driver's own threads, and whatever else the machine runs.
double thread_seconds() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

double encode_seconds(Rig &rig, const Bound &bound) {
    const auto time_batch = [&] {
        const double start = thread_seconds();
        for (int call = 0; call < batch; call++) {
            bound.encode();
        }
        const double seconds = thread_seconds() - start;
        must(rig.stream.finish());
        return seconds;
    };
    time_batch(); // The first one grows the driver's pools.
    double seconds = 0;
    int calls = 0;
    for (const Stopwatch watch; seconds < wanted_seconds && watch.seconds() < max_wall_seconds;
         calls += batch) {
        seconds += time_batch();
    }
    return seconds / calls;
}

} // namespace

std::optional<HostCost> host_cost(const Trial &trial, const std::string &variant) {
    Rig rig(trial.device, trial.problem.placement);
    const Bound bound = trial.problem.bind(rig, variant);
    bound.encode();
    if (!trial.check(rig, bound.variant)) {
        return std::nullopt;
    }
    HostCost cost{.variant = bound.variant, .all = encode_seconds(rig, bound)};

    int launches = 0;
    const Device idle =
        IdleDevice{trial.device.info(), trial.device.capabilities(), [&](IdleLaunch) { launches++; }}.open();
    Rig idle_rig(idle, trial.problem.placement);
    const Bound idle_bound = trial.problem.bind(idle_rig, variant);
    launches = 0;
    idle_bound.encode();
    cost.launches = launches;
    cost.library = encode_seconds(idle_rig, idle_bound);
    return cost;
}

} // namespace trefoil::tools
