// A queue is a CUDA stream, and a recording is a graph captured from it.
#include <array>
#include <bit>
#include <cstring>

#include "cuda/driver.h"

namespace trefoil::detail::cuda {
namespace {

CUdeviceptr pointer_to(Address address) { return address.memory->origin + address.offset; }

/// An empty tensor gets none, since no kernel copies from it.
CUtensorMap tensor_map(Address start, const TensorLayout &layout) {
    CUtensorMap map{};
    std::array<cuuint64_t, 5> sizes{};
    std::array<cuuint64_t, 4> strides{};
    std::ranges::copy(layout.sizes, sizes.begin());
    std::ranges::transform(layout.strides, strides.begin(), [](cuuint64_t stride) { return 2 * stride; });
    constexpr std::array<cuuint32_t, 5> box{64, 64, 1, 1, 1};
    constexpr std::array<cuuint32_t, 5> steps{1, 1, 1, 1, 1};
    if (!std::ranges::contains(sizes, 0)) {
        TREFOIL_CUDA_CALL(cuTensorMapEncodeTiled, &map, CU_TENSOR_MAP_DATA_TYPE_UINT16, sizes.size(),
                          std::bit_cast<void *>(pointer_to(start)), sizes.data(), strides.data(), box.data(),
                          steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                          CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    }
    return map;
}

struct Graph final : Replay {
    explicit Graph(CUcontext context) : executable(context) {}
    Owned<CUgraphExec, &Driver::cuGraphExecDestroy> executable;
};

class CudaQueue final : public Queue {
  public:
    CudaQueue(CUcontext context, std::optional<CUstream> borrowed)
        : context_(context), own_(context), start_(context), stop_(context) {
        const Current current(context_);
        if (!borrowed) {
            TREFOIL_CUDA_CALL(cuStreamCreate, &own_.handle, CU_STREAM_NON_BLOCKING);
        }
        stream_ = borrowed.value_or(own_.handle);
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

        const Current current(context_);
        const bool borrowed = own_.handle == nullptr;
        // The engine may have put its own kernel in between. Only a capture shows that it has not.
        const bool start_early =
            dispatch.start_early && (!borrowed || (last_.second != nullptr && capture_end() == last_));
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
                                    .hStream = stream_,
                                    .attrs = &early,
                                    .numAttrs = start_early ? 1U : 0U};
        std::array<CUtensorMap, max_tensor_maps> maps{};
        for (int i = 0; i < program.tensor_maps; i++) {
            TensorLayout layout{};
            std::memcpy(&layout, &dispatch.values[i * sizeof layout], sizeof layout);
            maps.at(i) = tensor_map(dispatch.buffers[i], layout);
        }
        std::array<void *, 2> parameters{arguments.data(), maps.data()};
        TREFOIL_CUDA_CALL(cuLaunchKernelEx, &config, program.function, parameters.data(), nullptr);
        if (borrowed) {
            last_ = capture_end();
        }
    }

    void copy(Address to, Address from, std::size_t bytes) override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuMemcpyDtoDAsync, pointer_to(to), pointer_to(from), bytes, stream_);
    }

    void fill(Address to, std::size_t bytes, uint32_t pattern) override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuMemsetD32Async, pointer_to(to), pattern, bytes / 4, stream_);
    }

    void barrier() override {} // A stream is in order.

    void upload(Address to, std::span<const std::byte> from) override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuMemcpyHtoDAsync, pointer_to(to), from.data(), from.size(), stream_);
        // The driver has staged pageable memory by now, but reads pinned memory only when the copy runs.
        if (driver_knows(reinterpret_cast<CUdeviceptr>(from.data()))) {
            finish();
        }
    }

    void download(std::span<std::byte> to, Address from) override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuMemcpyDtoHAsync, to.data(), pointer_to(from), to.size(), stream_);
        finish();
    }

    void submit() override {} // Each command is submitted as it comes.

    void finish() override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuStreamSynchronize, stream_);
    }

    void begin_recording() override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuStreamBeginCapture, stream_, CU_STREAM_CAPTURE_MODE_RELAXED);
    }

    std::unique_ptr<Replay> end_recording() override {
        const Current current(context_);
        Owned<CUgraph, &Driver::cuGraphDestroy> captured(context_);
        TREFOIL_CUDA_CALL(cuStreamEndCapture, stream_, &captured.handle);
        auto graph = std::make_unique<Graph>(context_);
        TREFOIL_CUDA_CALL(cuGraphInstantiateWithFlags, &graph->executable.handle, captured.handle, 0);
        return graph;
    }

    void replay(const Replay &replay) override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuGraphLaunch, static_cast<const Graph &>(replay).executable.handle, stream_);
    }

    void start_timer() override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuEventRecord, start_.handle, stream_);
    }

    double stop_timer() override {
        const Current current(context_);
        TREFOIL_CUDA_CALL(cuEventRecord, stop_.handle, stream_);
        finish();
        float milliseconds = 0;
        TREFOIL_CUDA_CALL(cuEventElapsedTime, &milliseconds, start_.handle, stop_.handle);
        return milliseconds * 1e-3;
    }

  private:
    using CaptureEnd = std::pair<cuuint64_t, CUgraphNode>;

    /// The capture, and the one node that the stream's next would follow. Null unless there are both.
    [[nodiscard]] CaptureEnd capture_end() const {
        CUstreamCaptureStatus status{};
        cuuint64_t capture = 0;
        const CUgraphNode *nodes = nullptr;
        const CUgraphEdgeData *edges = nullptr;
        std::size_t count = 0;
        TREFOIL_CUDA_CALL(cuStreamGetCaptureInfo_v3, stream_, &status, &capture, nullptr, &nodes, &edges,
                          &count);
        return status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1 ? CaptureEnd(capture, nodes[0])
                                                                       : CaptureEnd();
    }

    CUcontext context_;
    Owned<CUstream, &Driver::cuStreamDestroy> own_;
    CUstream stream_ = nullptr;
    CaptureEnd last_; ///< After the last dispatch on a borrowed stream.
    Owned<CUevent, &Driver::cuEventDestroy> start_;
    Owned<CUevent, &Driver::cuEventDestroy> stop_;
};

} // namespace

std::unique_ptr<Queue> make_queue(CUcontext context, std::optional<CUstream> borrowed) {
    return std::make_unique<CudaQueue>(context, borrowed);
}

} // namespace trefoil::detail::cuda
