// A queue is a CUDA stream, and a recording is a graph captured from it.
#include <array>
#include <cstring>

#include "cuda/driver.h"

namespace trefoil::detail::cuda {
namespace {

CUdeviceptr pointer_to(Address address) {
    return static_cast<const CudaMemory *>(address.memory)->pointer.handle + address.offset;
}

struct Graph final : Replay {
    explicit Graph(CUcontext context) : executable(context) {}
    Owned<CUgraphExec, &Driver::cuGraphExecDestroy> executable;
};

class CudaQueue final : public Queue {
  public:
    explicit CudaQueue(CUcontext context)
        : context_(context), stream_(context), start_(context), stop_(context) {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuStreamCreate, &stream_.handle, CU_STREAM_NON_BLOCKING);
        TREFOIL_CUDA_CALL(cuEventCreate, &start_.handle, CU_EVENT_DEFAULT);
        TREFOIL_CUDA_CALL(cuEventCreate, &stop_.handle, CU_EVENT_DEFAULT);
    }

    void dispatch(const Dispatch &dispatch) override {
        const auto &program = *static_cast<const CudaProgram *>(dispatch.program);
        std::array<CUdeviceptr, max_argument_bytes / sizeof(CUdeviceptr)> arguments{};
        CUdeviceptr *next = arguments.data();
        for (const Address &buffer : dispatch.buffers) {
            *next++ = pointer_to(buffer);
        }
        std::memcpy(next, dispatch.values.data(), dispatch.values.size());

        CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
        early.value.programmaticStreamSerializationAllowed = 1;
        const CUlaunchConfig config{.gridDimX = static_cast<unsigned>(dispatch.groups),
                                    .gridDimY = 1,
                                    .gridDimZ = 1,
                                    .blockDimX = static_cast<unsigned>(program.threads),
                                    .blockDimY = 1,
                                    .blockDimZ = 1,
                                    .sharedMemBytes =
                                        static_cast<unsigned>(program.shared_bytes_for(dispatch.groups)),
                                    .hStream = stream_.handle,
                                    .attrs = &early,
                                    .numAttrs = dispatch.start_early ? 1U : 0U};
        void *parameter = arguments.data();
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuLaunchKernelEx, &config, program.function, &parameter, nullptr);
    }

    void copy(Address to, Address from, std::size_t bytes) override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuMemcpyDtoDAsync, pointer_to(to), pointer_to(from), bytes, stream_.handle);
    }

    void fill(Address to, std::size_t bytes, uint32_t pattern) override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuMemsetD32Async, pointer_to(to), pattern, bytes / 4, stream_.handle);
    }

    void barrier() override {} // A stream is in order.

    void upload(Address to, std::span<const std::byte> from) override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuMemcpyHtoDAsync, pointer_to(to), from.data(), from.size(), stream_.handle);
        // The driver has staged pageable memory by now, but reads pinned memory only when the copy runs.
        CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
        unsigned type = 0;
        void *answer = &type;
        TREFOIL_CUDA_CALL(cuPointerGetAttributes, 1, &attribute, &answer,
                          reinterpret_cast<CUdeviceptr>(from.data()));
        if (type != 0) {
            finish();
        }
    }

    void download(std::span<std::byte> to, Address from) override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuMemcpyDtoHAsync, to.data(), pointer_to(from), to.size(), stream_.handle);
        finish();
    }

    void submit() override {} // Each command is submitted as it comes.

    void finish() override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuStreamSynchronize, stream_.handle);
    }

    void begin_recording() override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuStreamBeginCapture, stream_.handle, CU_STREAM_CAPTURE_MODE_RELAXED);
    }

    std::unique_ptr<Replay> end_recording() override {
        const Current current(context_);
        Owned<CUgraph, &Driver::cuGraphDestroy> captured(context_);
        TREFOIL_CUDA_CALL(cuStreamEndCapture, stream_.handle, &captured.handle);
        auto graph = std::make_unique<Graph>(context_);
        TREFOIL_CUDA_CALL(cuGraphInstantiateWithFlags, &graph->executable.handle, captured.handle, 0);
        return graph;
    }

    void replay(const Replay &replay) override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuGraphLaunch, static_cast<const Graph &>(replay).executable.handle,
                          stream_.handle);
    }

    void start_timer() override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuEventRecord, start_.handle, stream_.handle);
    }

    double stop_timer() override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuEventRecord, stop_.handle, stream_.handle);
        finish();
        float milliseconds = 0;
        TREFOIL_CUDA_CALL(cuEventElapsedTime, &milliseconds, start_.handle, stop_.handle);
        return milliseconds * 1e-3;
    }

  private:
    CUcontext context_;
    Owned<CUstream, &Driver::cuStreamDestroy> stream_;
    Owned<CUevent, &Driver::cuEventDestroy> start_;
    Owned<CUevent, &Driver::cuEventDestroy> stop_;
};

} // namespace

std::unique_ptr<Queue> make_queue(CUcontext context) { return std::make_unique<CudaQueue>(context); }

} // namespace trefoil::detail::cuda
