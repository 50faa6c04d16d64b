#include "trefoil/ceilings.h"

#include <algorithm>

#include "ceilings/args.h"
#include "ops/plan.h"
#include "runtime/access.h"
#include "runtime/stream_state.h"

namespace trefoil {
namespace detail {
namespace {

TREFOIL_KERNEL_ARGS(CeilingArgs, CEILING_ARGS);

/// Doubles the work until a run is long enough to time, and returns the best of three such runs in units a
/// second. `run(n)` queues n units.
template <class Run> double best_rate(StreamState &stream, Run run) {
    constexpr double long_enough = 0.02;
    const auto time = [&](int64_t units) {
        stream.start_timer();
        run(units);
        return stream.stop_timer();
    };
    time(1); // Some drivers compile at the first launch.
    int64_t units = 1;
    while (time(units) < long_enough && units < (1 << 24)) {
        units *= 2;
    }
    return static_cast<double>(units) / std::min({time(units), time(units), time(units)});
}

double read_rate(StreamState &stream, const Span &memory, int threads) {
    constexpr int64_t loads = 8;
    const Kernel read = stream.device().compile(
        kernel<CeilingArgs>("ceilings/read.k", threads, Constants().set("LOADS", loads)));
    const int64_t group_bytes = loads * threads * 16;
    const int64_t groups = static_cast<int64_t>(memory.bytes) / group_bytes;
    return static_cast<double>(groups * group_bytes) * best_rate(stream, [&](int64_t passes) {
               for (int64_t pass = 0; pass < passes; pass++) {
                   stream.dispatch(read, groups, Arguments(read, CeilingArgs{.memory = memory}));
               }
           });
}

double multiply_rate(StreamState &stream, const Span &memory, int threads, bool matrix) {
    const Capabilities &capabilities = stream.device().capabilities;
    const int64_t chains = matrix ? std::max(capabilities.subgroup_size / 8, 1) : 64;
    KernelSpec spec = kernel<CeilingArgs>("ceilings/multiply.k", threads, Constants().set("CHAINS", chains));
    if (matrix) {
        spec.tile_type = DType::f16;
    }
    const Kernel multiply = stream.device().compile(spec);
    const int64_t groups = 8LL * capabilities.compute_units;
    const int64_t products =
        chains * groups * (matrix ? threads / capabilities.subgroup_size * 16 * 16 * 16 : threads);
    return 2 * static_cast<double>(products) * best_rate(stream, [&](int64_t rounds) {
               stream.dispatch(multiply, groups,
                               Arguments(multiply, CeilingArgs{.memory = memory, .rounds = rounds}));
           });
}

} // namespace
} // namespace detail

Result<Ceilings> measure_ceilings(const Device &device) {
    return detail::guarded("measure_ceilings", [&] {
        detail::DeviceState &state = detail::Access::state(device);
        const auto memory =
            state.allocate(std::min<uint64_t>(state.capabilities.max_allocation / 64 * 16, 1 << 30));
        const detail::Span span({memory.get(), 0}, memory->size);
        detail::StreamState stream(state.shared_from_this());
        stream.fill(span, 0x3c91a7e5);
        const int threads = detail::threads_up_to(state.capabilities, 256);
        return Ceilings{
            detail::read_rate(stream, span, threads), detail::multiply_rate(stream, span, threads, false),
            state.capabilities.matrix_f16 ? detail::multiply_rate(stream, span, threads, true) : 0};
    });
}

} // namespace trefoil
