// An engine on CUDA's runtime API that has Trefoil work between its own kernels, directly and in its graph.
#include <algorithm>

#include <cuda_runtime_api.h>

#include "interop/work.h"
#include "trefoil/cuda.h"

using namespace trefoil;

namespace {

constexpr int exit_skipped = 77;

/// Thread i writes i + 1.
constexpr const char *engine_ptx = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry count(.param .u64 values) {
    .reg .u32 i; .reg .u64 at; .reg .f32 value;
    ld.param.u64 at, [values];
    mov.u32 i, %tid.x;
    mad.wide.u32 at, i, 4, at;
    add.u32 i, i, 1;
    cvt.rn.f32.u32 value, i;
    st.f32 [at], value;
    ret;
})";

/// The launches that may start before the one before has ended.
int64_t early_starts(cudaGraph_t graph) {
    std::array<cudaGraphNode_t, 16> from{};
    std::array<cudaGraphNode_t, 16> to{};
    std::array<cudaGraphEdgeData, 16> edges{};
    std::size_t count = edges.size();
    expect(cudaGraphGetEdges(graph, from.data(), to.data(), edges.data(), &count) == cudaSuccess);
    return std::ranges::count(edges, cudaGraphDependencyTypeProgrammatic, &cudaGraphEdgeData::type);
}

} // namespace

int main() {
    if (list_devices(Api::cuda).empty()) {
        return exit_skipped;
    }
    cudaStream_t queue = nullptr;
    void *memory = nullptr;
    cudaLibrary_t library = nullptr;
    cudaKernel_t count = nullptr;
    expect(cudaStreamCreateWithFlags(&queue, cudaStreamNonBlocking) == cudaSuccess);
    expect(cudaMalloc(&memory, sizeof(Values)) == cudaSuccess);
    expect(cudaLibraryLoadData(&library, engine_ptx, nullptr, nullptr, 0, nullptr, nullptr, 0) ==
           cudaSuccess);
    expect(cudaLibraryGetKernel(&count, library, "count") == cudaSuccess);

    // The runtime API works in the primary context, as Device::open does. An engine with another passes that.
    void *entry = nullptr;
    expect(cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", &entry, 12000, cudaEnableDefault) ==
           cudaSuccess);
    CUctx_st *context = nullptr;
    reinterpret_cast<int (*)(CUctx_st **)>(entry)(&context);

    const Device device = must(cuda::borrow_device(context));
    Stream stream = must(cuda::borrow_stream(device, queue));
    const Work work(device, stream);
    const auto borrowed = [&] { return must(cuda::borrow_buffer(device, memory, sizeof(Values))); };
    const auto two_rounds = [&] {
        for (int round = 0; round < 2; round++) {
            void *argument = static_cast<void *>(&memory);
            expect(cudaLaunchKernel(count, {1}, {4}, &argument, 0, queue) == cudaSuccess);
            work.encode(stream, borrowed(), borrowed());
        }
    };
    const auto check_and_clear = [&] {
        Values values{};
        cudaMemcpyAsync(values.data(), memory, sizeof values, cudaMemcpyDeviceToHost, queue);
        cudaMemsetAsync(memory, 0, sizeof values, queue);
        expect(cudaStreamSynchronize(queue) == cudaSuccess && values == after);
    };
    two_rounds();
    check_and_clear();

    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    cudaStreamBeginCapture(queue, cudaStreamCaptureModeGlobal);
    two_rounds();
    expect(cudaStreamEndCapture(queue, &graph) == cudaSuccess);
    expect(cudaGraphInstantiate(&executable, graph) == cudaSuccess);
    expect(cudaGraphLaunch(executable, queue) == cudaSuccess);
    check_and_clear();
    // Trefoil's launches overlap each other, and never the engine's.
    expect(early_starts(graph) == (device.capabilities().dependent_launch ? 2 : 0));

    expect(refused(cuda::borrow_buffer(device, before.data(), sizeof before),
                   "not memory that the device can reach"));
    expect(refused(cuda::borrow_buffer(device, static_cast<char *>(memory) + 4, 16),
                   "4 bytes past a multiple of 16"));
}
