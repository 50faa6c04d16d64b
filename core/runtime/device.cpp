#include <algorithm>

#include "runtime/access.h"
#include "runtime/device_state.h"
#include "runtime/tile_probe.h"

namespace trefoil {
namespace detail {
namespace {

const std::map<Api, Backend> &backends() {
    static const std::map<Api, Backend> built{
#if TREFOIL_VULKAN
        {Api::vulkan, vulkan_backend()},
#endif
#if TREFOIL_OPENCL
        {Api::opencl, opencl_backend()},
#endif
#if TREFOIL_CUDA
        {Api::cuda, cuda_backend()},
#endif
    };
    return built;
}

void check_limits(const Limits &limits) {
    const Capabilities least;
    require(limits.max_threads >= least.max_threads, "limits.max_threads is ", limits.max_threads,
            "; the least is ", least.max_threads);
    require(limits.shared_bytes >= least.shared_bytes, "limits.shared_bytes is ", limits.shared_bytes,
            "; the least is ", least.shared_bytes);
    require(limits.argument_bytes >= least.argument_bytes, "limits.argument_bytes is ", limits.argument_bytes,
            "; the least is ", least.argument_bytes);
}

} // namespace

DeviceState::DeviceState(std::unique_ptr<BackendDevice> opened, const DeviceOptions &options)
    : backend(std::move(opened)), capabilities(limited(backend->capabilities(), options.limits)),
      programs(*backend, options), tuning(read_tuning(options.tuning, "tuning").value_or(TuningTable())) {
    capabilities.batch_invariant = options.batch_invariant;
}

std::shared_ptr<Memory> DeviceState::allocate(std::size_t bytes) {
    if (bytes > capabilities.max_allocation) {
        fail(ErrorCode::out_of_memory, bytes, " bytes are more than the device's largest allocation, ",
             capabilities.max_allocation);
    }
    return own(backend->allocate(round_up(std::max<int64_t>(static_cast<int64_t>(bytes), 1), 16)), bytes);
}

std::shared_ptr<Memory> DeviceState::own(std::unique_ptr<Memory> memory, std::size_t bytes) {
    memory->owner = this;
    memory->size = bytes;
    const std::size_t counted = memory->borrowed ? 0 : bytes;
    allocated_bytes += counted;
    return {memory.release(), [device = shared_from_this(), counted](Memory *released) mutable {
                device->allocated_bytes -= counted;
                delete released;
                device.reset(); // Weak references would otherwise keep this deleter, and so the device.
            }};
}

std::shared_ptr<Memory> DeviceState::allocate_with(std::span<const std::byte> contents) {
    auto memory = allocate(contents.size());
    const auto queue = backend->create_queue();
    queue->upload({memory.get(), 0}, contents);
    queue->finish();
    return memory;
}

Kernel DeviceState::compile(const KernelSpec &spec, const Capabilities &assumed) {
    Kernel kernel{&programs.get(source_of(spec, backend->info().api, assumed), signature_of(spec, assumed))};
    int field = 0;
    const auto note = [&](const auto &entry) {
        kernel.field_mask |= uint64_t{spec.has(entry.when)} << field++;
    };
    std::ranges::for_each(spec.buffers, note);
    std::ranges::for_each(spec.values, note);
    return kernel;
}

Device Access::device(std::unique_ptr<BackendDevice> opened, const DeviceOptions &options) {
    check_limits(options.limits);
    Device device;
    device.state_ = std::make_shared<DeviceState>(std::move(opened), options);
    device.state_->capabilities = limited(probe_tiles(*device.state_), options.limits);
    return device;
}

} // namespace detail

using detail::guarded;

Capabilities limited(Capabilities capabilities, const Limits &limits) {
    capabilities.max_threads = std::min(capabilities.max_threads, limits.max_threads);
    capabilities.shared_bytes = std::min(capabilities.shared_bytes, limits.shared_bytes);
    capabilities.argument_bytes = std::min(capabilities.argument_bytes, limits.argument_bytes);
    capabilities.max_allocation = std::min(capabilities.max_allocation, limits.max_allocation);
    capabilities.half2 &= limits.half2;
    capabilities.dot4 &= limits.dot4;
    capabilities.workgroup_ordering &= limits.workgroup_ordering;
    capabilities.dependent_launch &= limits.dependent_launch;
    capabilities.tile_registers &= limits.tile_registers;
    if (!limits.subgroups) {
        capabilities.subgroup_size = 0;
    }
    if (!limits.matrix || capabilities.subgroup_size == 0) {
        capabilities.matrix_f16 = capabilities.matrix_bf16 = {};
        capabilities.tile_registers = false;
    }
    capabilities.wgmma &= limits.wgmma && capabilities.tile_registers;
    return capabilities;
}

std::string_view name_of(Api api) {
    switch (api) {
    case Api::vulkan:
        return "vulkan";
    case Api::opencl:
        return "opencl";
    case Api::cuda:
        return "cuda";
    }
    return "an unknown API";
}

std::vector<Api> built_apis() {
    std::vector<Api> apis;
    for (const auto &[api, backend] : detail::backends()) {
        apis.push_back(api);
    }
    return apis;
}

std::vector<DeviceInfo> list_devices(Api api) {
    // Device::open reports why a backend has no devices.
    return guarded("list_devices", [&] { return detail::backends().at(api).list(); })
        .value_or(std::vector<DeviceInfo>());
}

std::vector<DeviceInfo> list_devices() {
    std::vector<DeviceInfo> devices;
    for (const Api api : built_apis()) {
        devices.append_range(list_devices(api));
    }
    return devices;
}

Result<Device> Device::open(Api api, int index, const DeviceOptions &options) {
    return guarded("open", [&] {
        const auto backend = detail::backends().find(api);
        if (backend == detail::backends().end()) {
            detail::fail(ErrorCode::unsupported, "this build has no ", name_of(api), " backend");
        }
        const auto count = std::ssize(backend->second.list());
        if (index < 0 || index >= count) {
            detail::fail(ErrorCode::unsupported, "there is no ", name_of(api), " device ", index, "; found ",
                         count);
        }
        return detail::Access::device(backend->second.open(index), options);
    });
}

const DeviceInfo &Device::info() const { return state_->backend->info(); }
const Capabilities &Device::capabilities() const { return state_->capabilities; }
ProgramCounts Device::program_counts() const { return state_->programs.counts(); }
int Device::tuned_ops() const { return state_->tuned_ops; }
uint64_t Device::allocated_bytes() const { return state_->allocated_bytes; }

Result<std::vector<std::byte>> Device::export_pack() const {
    return guarded("export_pack", [&] { return detail::live(state_).programs.pack(); });
}

Result<Buffer> Device::allocate(std::size_t bytes) const {
    return guarded("allocate", [&] { return detail::Access::buffer(detail::live(state_).allocate(bytes)); });
}

} // namespace trefoil
