#include "runtime/tile_probe.h"

#include "dialect/probe_args.h"
#include "runtime/stream_state.h"

namespace trefoil::detail {
namespace {

TREFOIL_KERNEL_ARGS(ProbeArgs, PROBE_ARGS);

bool passes(DeviceState &device, const Capabilities &assumed, DType type) {
    KernelSpec spec = kernel<ProbeArgs>("dialect/probe.k", assumed.subgroup_size, {});
    spec.tile_type = type;
    const Kernel probe = device.compile(spec, assumed);

    uint32_t faults = 1;
    const auto memory = device.allocate(sizeof faults);
    const Span span({memory.get(), 0}, sizeof faults);
    StreamState stream(device.shared_from_this());
    stream.fill(span, 0);
    stream.dispatch(probe, 1, Arguments(probe, ProbeArgs{.faults = span, .seed = 12345}));
    stream.download(std::as_writable_bytes(std::span(&faults, 1)), span);
    return faults == 0;
}

} // namespace

Capabilities probe_tiles(DeviceState &device) {
    Capabilities found = device.capabilities;
    if (found.ptx != 0 || !(found.matrix_f16 || found.matrix_bf16)) {
        return found;
    }
    const std::array units{std::pair{&found.matrix_f16, DType::f16},
                           std::pair{&found.matrix_bf16, DType::bf16}};

    found.tile_registers = found.subgroup_size == 32;
    for (const auto &[shape, type] : units) {
        if (*shape && found.tile_registers) {
            found.tile_registers = shape->m == 16 && shape->k == 16 && passes(device, found, type);
        }
    }
    for (const auto &[shape, type] : units) {
        if (*shape && !found.tile_registers && !passes(device, found, type)) {
            *shape = {};
        }
    }
    return found;
}

} // namespace trefoil::detail
