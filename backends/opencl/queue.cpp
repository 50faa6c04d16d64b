// A queue is an in-order command queue. A recording is a list of commands, each launch with a kernel
// object of its own whose arguments are already set.
#include <chrono>
#include <functional>

#include "opencl/driver.h"

namespace trefoil::detail::opencl {
namespace {

/// Uploads are copied aside and do not wait, until this many bytes are pending.
constexpr std::size_t max_staged_bytes = 1 << 20;

using Command = std::function<void(cl_command_queue)>;

struct CommandList final : Replay {
    std::vector<OwnedKernel> kernels;
    std::vector<Command> commands;
};

cl_mem buffer_of(Address address) { return static_cast<const OpenclMemory *>(address.memory)->buffer.get(); }

void bind(cl_kernel kernel, const Dispatch &dispatch) {
    cl_uint index = 0;
    for (const Address &address : dispatch.buffers) {
        cl_mem buffer = buffer_of(address);
        const cl_ulong offset = address.offset;
        TREFOIL_OPENCL_CALL(clSetKernelArg, kernel, index++, sizeof(cl_mem), &buffer);
        TREFOIL_OPENCL_CALL(clSetKernelArg, kernel, index++, sizeof offset, &offset);
    }
    TREFOIL_OPENCL_CALL(clSetKernelArg, kernel, index, dispatch.values.size(), dispatch.values.data());
}

class OpenclQueue final : public Queue {
  public:
    explicit OpenclQueue(OwnedQueue queue) : queue_(std::move(queue)) {}
    OpenclQueue(const OpenclQueue &) = delete;
    OpenclQueue &operator=(const OpenclQueue &) = delete;
    ~OpenclQueue() override {
        if (!staged_.empty()) {
            driver().clFinish(queue_.get());
        }
    }

    void dispatch(const Dispatch &dispatch) override {
        const auto &program = *static_cast<const OpenclProgram *>(dispatch.program);
        const std::size_t local = program.signature.threads;
        const std::size_t global = local * dispatch.groups;
        const std::lock_guard lock(program.mutex);
        cl_kernel kernel =
            recording_ ? recording_->kernels.emplace_back(program.new_kernel()).get() : program.kernel.get();
        bind(kernel, dispatch);
        issue([=](cl_command_queue queue) {
            TREFOIL_OPENCL_CALL(clEnqueueNDRangeKernel, queue, kernel, 1, nullptr, &global, &local, 0,
                                nullptr, nullptr);
        });
    }

    void copy(Address to, Address from, std::size_t bytes) override {
        issue([=](cl_command_queue queue) {
            TREFOIL_OPENCL_CALL(clEnqueueCopyBuffer, queue, buffer_of(from), buffer_of(to), from.offset,
                                to.offset, bytes, 0, nullptr, nullptr);
        });
    }

    void fill(Address to, std::size_t bytes, uint32_t pattern) override {
        issue([=](cl_command_queue queue) {
            TREFOIL_OPENCL_CALL(clEnqueueFillBuffer, queue, buffer_of(to), &pattern, sizeof pattern,
                                to.offset, bytes, 0, nullptr, nullptr);
        });
    }

    void barrier() override {} // The queue is in order.

    void upload(Address to, std::span<const std::byte> from) override {
        const bool staged = staged_bytes_ + from.size() <= max_staged_bytes;
        if (staged) {
            from = staged_.emplace_back(from.begin(), from.end());
            staged_bytes_ += from.size();
        }
        TREFOIL_OPENCL_CALL(clEnqueueWriteBuffer, queue_.get(), buffer_of(to), staged ? CL_FALSE : CL_TRUE,
                            to.offset, from.size(), from.data(), 0, nullptr, nullptr);
        if (!staged) {
            finish();
        }
    }

    void download(std::span<std::byte> to, Address from) override {
        TREFOIL_OPENCL_CALL(clEnqueueReadBuffer, queue_.get(), buffer_of(from), CL_TRUE, from.offset,
                            to.size(), to.data(), 0, nullptr, nullptr);
        finish();
    }

    void submit() override { TREFOIL_OPENCL_CALL(clFlush, queue_.get()); }

    void finish() override {
        TREFOIL_OPENCL_CALL(clFinish, queue_.get());
        staged_.clear();
        staged_bytes_ = 0;
    }

    void begin_recording() override { recording_ = std::make_unique<CommandList>(); }
    std::unique_ptr<Replay> end_recording() override { return std::move(recording_); }

    void replay(const Replay &replay) override {
        for (const Command &command : static_cast<const CommandList &>(replay).commands) {
            command(queue_.get());
        }
        submit();
    }

    // Device timestamps need a profiling queue, which times every launch. So the host's clock does it.
    void start_timer() override {
        finish();
        start_ = std::chrono::steady_clock::now();
    }

    double stop_timer() override {
        finish();
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    }

  private:
    template <class Enqueue> void issue(Enqueue enqueue) {
        if (recording_) {
            recording_->commands.emplace_back(enqueue);
        } else {
            enqueue(queue_.get());
        }
    }

    std::vector<std::vector<std::byte>> staged_;
    std::size_t staged_bytes_ = 0;
    OwnedQueue queue_;
    std::unique_ptr<CommandList> recording_;
    std::chrono::steady_clock::time_point start_;
};

} // namespace

std::unique_ptr<Queue> make_queue(OwnedQueue queue) {
    return std::make_unique<OpenclQueue>(std::move(queue));
}

} // namespace trefoil::detail::opencl
