// What a Device handle points to.
#pragma once

#include "runtime/kernel.h"
#include "runtime/program_cache.h"
#include "runtime/tuning_table.h"

namespace trefoil::detail {

/// A compiled kernel, and which fields of its argument list it takes. Buffers come before values there.
struct Kernel {
    const Program *program = nullptr;
    uint64_t field_mask = 0;
};

class DeviceState : public std::enable_shared_from_this<DeviceState> {
  public:
    DeviceState(std::unique_ptr<BackendDevice> opened, const DeviceOptions &options);

    std::shared_ptr<Memory> allocate(std::size_t bytes);
    /// Makes a backend's buffer one of this device's.
    std::shared_ptr<Memory> own(std::unique_ptr<Memory> memory, std::size_t bytes);
    /// A new buffer that holds `contents`, ready for any stream.
    std::shared_ptr<Memory> allocate_with(std::span<const std::byte> contents);
    Kernel compile(const KernelSpec &spec) { return compile(spec, capabilities); }
    Kernel compile(const KernelSpec &spec, const Capabilities &assumed);

    const std::unique_ptr<BackendDevice> backend;
    Capabilities capabilities;
    ProgramCache programs;
    const TuningTable tuning;
    std::atomic<int> tuned_ops = 0;
    std::atomic<uint64_t> allocated_bytes = 0;
};

} // namespace trefoil::detail
