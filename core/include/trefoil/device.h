#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trefoil/capabilities.h"
#include "trefoil/error.h"
#include "trefoil/tensor.h"

namespace trefoil {

namespace detail {
class DeviceState;
}

enum class Api { vulkan, opencl, cuda };

[[nodiscard]] std::string_view name_of(Api api);

/// The backends in this build, whether or not they find a driver.
[[nodiscard]] std::vector<Api> built_apis();

struct DeviceInfo {
    Api api = Api::vulkan;
    int index = 0; ///< Among this API's devices. GPUs come first, discrete before integrated. -1 if borrowed.
    std::string name;
    std::string driver;
    bool is_gpu = false;
    uint64_t memory_bytes = 0; ///< All of its own, or what it may take of the host's.
};

/// The usable devices of one API: none when its backend is not built or its driver is missing.
[[nodiscard]] std::vector<DeviceInfo> list_devices(Api api);
[[nodiscard]] std::vector<DeviceInfo> list_devices();

struct DeviceOptions {
    Limits limits;
    /// Where compiled programs are kept between runs; empty for nowhere. The default is
    /// $TREFOIL_CACHE_DIR, or else `trefoil` in the user's cache folder.
    std::optional<std::string> cache_dir;
    /// Past this size, the programs there that were used longest ago are deleted.
    uint64_t cache_bytes = uint64_t{1} << 30;
    /// From Device::export_pack. They are copied, and tried before the cache and the compiler. Those for
    /// other devices or versions are passed over, and a damaged one is refused.
    std::vector<std::span<const std::byte>> packs;
    /// A table from `trefoil-bench --tune`, which is copied. Ops take the variants that it names. Entries for
    /// other devices or versions are passed over, and a damaged table is refused.
    std::span<const std::byte> tuning;
    /// A row's bits, and in attention a sequence's, do not depend on what else is in the call. Each op then
    /// keeps to one variant and splits no sum, which is slower, and `tuning` is not used.
    bool batch_invariant = false;
};

/// How the programs of this device's ops were obtained so far.
struct ProgramCounts {
    int compiled = 0;
    int from_disk = 0;
    int from_pack = 0;
};

/// One device of one API. Threads may share it. What was made from it keeps it alive.
class Device {
  public:
    [[nodiscard]] static Result<Device> open(Api api, int index = 0, const DeviceOptions &options = {});

    Device(Device &&) = default;
    Device &operator=(Device &&) = default;

    [[nodiscard]] const DeviceInfo &info() const;
    [[nodiscard]] const Capabilities &capabilities() const;
    [[nodiscard]] ProgramCounts program_counts() const;
    /// How many of the ops created so far took a variant from DeviceOptions::tuning, at any size.
    [[nodiscard]] int tuned_ops() const;
    /// The device memory that is allocated now: buffers, caches, scratch and the ops' tables. It leaves out
    /// borrowed buffers, programs and a backend's staging memory.
    [[nodiscard]] uint64_t allocated_bytes() const;
    /// The programs of all ops created so far, for DeviceOptions::packs.
    [[nodiscard]] Result<std::vector<std::byte>> export_pack() const;

    /// Uninitialised device memory that starts on a 16-byte boundary. Size 0 is allowed.
    [[nodiscard]] Result<Buffer> allocate(std::size_t bytes) const;

  private:
    friend struct detail::Access;
    Device() = default;
    std::shared_ptr<detail::DeviceState> state_;
};

} // namespace trefoil
