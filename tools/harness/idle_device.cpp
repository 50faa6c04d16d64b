#include "harness/idle_device.h"

#include <algorithm>

#include "runtime/access.h"
#include "runtime/framing.h"
#include "support/errors.h"

namespace trefoil::tools {
namespace {

using namespace detail;

struct IdleProgram : Program {
    std::string source;
};

class IdleQueue : public Queue {
  public:
    explicit IdleQueue(const IdleDevice &device) : device_(device) {}

    void dispatch(const Dispatch &dispatch) override {
        if (device_.on_launch) {
            device_.on_launch(
                {static_cast<const IdleProgram *>(dispatch.program)->source, dispatch.start_early});
        }
    }
    void copy(Address, Address, std::size_t) override {}
    void fill(Address, std::size_t, uint32_t) override {}
    void barrier() override {}
    void upload(Address, Bytes) override {}
    void download(std::span<std::byte> to, Address) override { std::ranges::fill(to, std::byte{}); }
    void submit() override {}
    void finish() override {}
    void begin_recording() override {}
    std::unique_ptr<Replay> end_recording() override { return std::make_unique<Replay>(); }
    void replay(const Replay &) override {}
    void start_timer() override {}
    double stop_timer() override { return 0; }

  private:
    const IdleDevice &device_;
};

class IdleBackend : public BackendDevice {
  public:
    explicit IdleBackend(IdleDevice device) : device_(std::move(device)) {}

    [[nodiscard]] const DeviceInfo &info() const override { return device_.info; }
    [[nodiscard]] Capabilities capabilities() const override { return device_.capabilities; }
    [[nodiscard]] std::string target() const override { return "an idle device"; }
    [[nodiscard]] std::string compiler_identity() const override { return device_.info.driver; }

    std::vector<std::byte> compile(const std::string &source) override {
        const Bytes bytes = bytes_of(source);
        return {bytes.begin(), bytes.end()};
    }
    std::unique_ptr<Program> load(Bytes binary, const Signature &) override {
        auto program = std::make_unique<IdleProgram>();
        program->source = words_in(binary);
        return program;
    }
    std::unique_ptr<Memory> allocate(std::size_t) override {
        auto memory = std::make_unique<Memory>();
        memory->space = memory.get();
        return memory;
    }
    std::unique_ptr<Queue> create_queue() override { return std::make_unique<IdleQueue>(device_); }

  private:
    IdleDevice device_;
};

} // namespace

Device IdleDevice::open(Bytes tuning, const std::string &cache_dir) const {
    // The probe of the tiles' layout reads no faults here, so a limit has to stand in for one that failed.
    const DeviceOptions options{
        .limits = {.tile_registers = capabilities.tile_registers}, .cache_dir = cache_dir, .tuning = tuning};
    return must(
        guarded("open", [&] { return Access::device(std::make_unique<IdleBackend>(*this), options); }));
}

} // namespace trefoil::tools
