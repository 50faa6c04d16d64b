// What a backend implements. Every function reports failure by throwing a Failure.
//
// The runtime checks bounds, never passes an empty range or grid, keeps each Memory, Program and Replay
// alive until the queue has finished with it, and destroys the BackendDevice last.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/failure.h"
#include "trefoil/device.h"

namespace trefoil::detail {

/// A backend's buffer. The runtime asks for sizes that are positive multiples of 16.
class Memory : public std::enable_shared_from_this<Memory> {
  public:
    virtual ~Memory() = default;

    // Set by the backend. Buffers of one `space` may share bytes, and start at their `origin` in it.
    const void *space = nullptr;
    uint64_t origin = 0;

    // Set by the runtime.
    bool borrowed = false; ///< The engine keeps its bytes alive.
    const DeviceState *owner = nullptr;
    std::size_t size = 0;
    std::atomic<bool> retired = false; ///< Its contents have moved to another buffer.
};

/// A place in a buffer.
struct Address {
    Memory *memory = nullptr;
    std::size_t offset = 0;
};

/// How a kernel is called.
///
/// Its arguments are `buffers` addresses, then `value_bytes` of 4-byte values (at least one):
/// - CUDA: one struct parameter of 64-bit pointers followed by the values, padded to 8 bytes. The
///   global `trefoil_shared_size` is as large as the dynamic shared memory to launch with.
/// - OpenCL: a `cl_mem` and a `cl_ulong` byte offset for each buffer, then the values as one struct.
/// - Vulkan: push constants with the index of the dispatch's first workgroup in bytes 0-3, and from byte
///   8 the device addresses followed by the values. With `spilled`, bytes 8-15 hold instead the address
///   of 16-byte aligned memory that has the addresses and values.
struct Signature {
    std::string name; ///< The entry point, except on Vulkan, where that is `main`.
    int threads = 0;
    int buffers = 0;
    int value_bytes = 0;
    bool spilled = false;
    /// If not 0, the kernel must run in full subgroups of Capabilities::subgroup_size, which this repeats.
    int subgroup_size = 0;
    /// If not 0, the workgroups take equally long, and at most this many should share a compute unit.
    int spread_groups = 0;
    /// With Capabilities::wgmma, so many of the first buffers also come as tensor maps, in a second
    /// parameter. The values start with a TensorLayout for each.
    int tensor_maps = 0;
};

/// Of 16-bit elements, the innermost axis first, which is contiguous. A copy takes 64 by 64 of them.
struct TensorLayout {
    std::array<uint32_t, 5> sizes;
    std::array<uint32_t, 4> strides;
};
inline constexpr int max_tensor_maps = 2;

/// The most bytes of addresses and values in any signature.
inline constexpr int max_argument_bytes = 640;

/// A loaded kernel. Any number of queues may use it at once.
class Program {
  public:
    virtual ~Program() = default;
};

struct Dispatch {
    const Program *program = nullptr;
    int groups = 0; ///< On one axis, whatever the device's limit on an axis is.
    std::span<const Address> buffers;
    std::span<const std::byte> values;
    /// The previous command is a dispatch that this one may overlap until its kernel waits for it.
    /// Only set with Capabilities::dependent_launch.
    bool start_early = false;
};

/// A backend's form of a recording.
class Replay {
  public:
    virtual ~Replay() = default;
};

/// Commands in order, from one thread at a time, which need not be the same thread each time. After a failure
/// it only gets end_recording and finish. Its destructor waits for whatever a failed finish left running.
class Queue {
  public:
    virtual ~Queue() = default;

    // These four may be recorded. They may overlap each other unless a barrier stands between them.
    virtual void dispatch(const Dispatch &dispatch) = 0;
    virtual void copy(Address to, Address from, std::size_t bytes) = 0;
    virtual void fill(Address to, std::size_t bytes, uint32_t pattern) = 0;
    virtual void barrier() = 0;

    // Each of the rest is ordered after all earlier commands and before all later ones.
    /// Has read `from` when it returns. Small uploads do not wait for the device.
    virtual void upload(Address to, std::span<const std::byte> from) = 0;
    /// Waits for all commands, as finish does.
    virtual void download(std::span<std::byte> to, Address from) = 0;
    virtual void submit() = 0;
    virtual void finish() = 0;

    /// While it records, the runtime may allocate and load programs, and other threads may do anything.
    virtual void begin_recording() = 0;
    /// Ends the recording even if it fails. The result may be empty, and may outlive the queue.
    virtual std::unique_ptr<Replay> end_recording() = 0;
    /// Submits, and does not wait. The same replay may be pending many times.
    virtual void replay(const Replay &replay) = 0;

    virtual void start_timer() = 0;
    /// Waits for all commands, and returns device seconds.
    virtual double stop_timer() = 0;
};

/// An open device. Any thread may call it.
class BackendDevice {
  public:
    virtual ~BackendDevice() = default;

    [[nodiscard]] virtual const DeviceInfo &info() const = 0;
    /// With `tile_registers` set only where the instruction set fixes the layout; else the runtime probes.
    [[nodiscard]] virtual Capabilities capabilities() const = 0;
    /// What a binary can be loaded on. It opens no compiler.
    [[nodiscard]] virtual std::string target() const = 0;
    /// Changes whenever a binary from compile might: compiler version and options, device, driver.
    /// This and compile are only called in a build with TREFOIL_COMPILERS.
    [[nodiscard]] virtual std::string compiler_identity() const = 0;

    /// Source to a binary that can be stored and loaded by a later process.
    [[nodiscard]] virtual std::vector<std::byte> compile(const std::string &source) = 0;
    [[nodiscard]] virtual std::unique_ptr<Program> load(std::span<const std::byte> binary,
                                                        const Signature &signature) = 0;
    [[nodiscard]] virtual std::unique_ptr<Memory> allocate(std::size_t bytes) = 0;
    [[nodiscard]] virtual std::unique_ptr<Queue> create_queue() = 0;
};

/// What follows from taking inline PTX for an SM version, through whichever API.
inline Capabilities ptx_capabilities(int sm) {
    if (sm < 70) {
        return {};
    }
    const MatrixShape shape = sm >= 80 ? MatrixShape{16, 8, 16} : MatrixShape{};
    return {.subgroup_size = 32,
            .half2 = true,
            .dot4 = true,
            .matrix_f16 = shape,
            .matrix_bf16 = shape,
            .tile_registers = sm >= 80,
            .workgroup_ordering = true,
            .ptx = sm};
}

/// A backend's entry points. Without a driver `list` fails and says what is missing. `open` takes an
/// index into the list.
struct Backend {
    std::vector<DeviceInfo> (*list)();
    std::unique_ptr<BackendDevice> (*open)(int index);
};

// Each is defined by its backend, which is built when TREFOIL_VULKAN and so on is 1.
Backend vulkan_backend();
Backend opencl_backend();
Backend cuda_backend();

} // namespace trefoil::detail
