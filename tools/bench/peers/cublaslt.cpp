// cuBLASLt multiplies floats only, so it gets quantized weights as their values in x's type.
#include <algorithm>
#include <format>

#include <cublasLt.h>
#include <cuda_runtime_api.h>

#include "bench/peers/peer.h"

namespace trefoil::tools {
namespace {

constexpr std::size_t workspace_bytes = std::size_t{32} << 20;
constexpr int algorithms_tried = 8;

void check(cudaError_t result) {
    if (result != cudaSuccess) {
        throw std::runtime_error(std::format("cuBLASLt: {}", cudaGetErrorString(result)));
    }
}

void check(cublasStatus_t result) {
    if (result != CUBLAS_STATUS_SUCCESS) {
        throw std::runtime_error(std::format("cuBLASLt: {}", cublasLtGetStatusString(result)));
    }
}

/// Owns what `create` writes to its first argument.
template <class Handle, class Status, class Create, class... Args>
auto owned(Status (*destroy)(Handle), Create create, Args... args) {
    Handle handle = nullptr;
    check(create(&handle, args...));
    return std::shared_ptr<std::remove_pointer_t<Handle>>(handle, destroy);
}

std::shared_ptr<void> allocate(std::size_t bytes) { return owned(cudaFree, cudaMalloc, bytes); }

std::shared_ptr<void> upload(const Array &array) {
    auto memory = allocate(array.bytes.size());
    check(cudaMemcpy(memory.get(), array.bytes.data(), array.bytes.size(), cudaMemcpyHostToDevice));
    return memory;
}

/// Chains that are graphs of what `launch` puts on the stream.
ChainMaker captured(cudaStream_t stream, const std::function<void(std::size_t)> &launch) {
    return [=](std::size_t length) {
        check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
        for (std::size_t i = 0; i < length; i++) {
            launch(i);
        }
        const auto graph =
            owned(cudaGraphDestroy, [&](cudaGraph_t *made) { return cudaStreamEndCapture(stream, made); });
        const auto executable = owned(cudaGraphExecDestroy, cudaGraphInstantiateWithFlags, graph.get(), 0);
        const auto start = owned(cudaEventDestroy, cudaEventCreate);
        const auto stop = owned(cudaEventDestroy, cudaEventCreate);
        return [=] {
            check(cudaEventRecord(start.get(), stream));
            check(cudaGraphLaunch(executable.get(), stream));
            check(cudaEventRecord(stop.get(), stream));
            check(cudaEventSynchronize(stop.get()));
            float milliseconds = 0;
            check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()));
            return milliseconds * 1e-3;
        };
    };
}

Array weights_as_floats(const PlainProduct &product) {
    Array weights(product.x->dtype, {product.n, product.k});
    for (int64_t i = 0; i < weights.size(); i++) {
        weights.set(i, product.values()[i]);
    }
    return weights;
}

} // namespace

std::optional<PeerTiming> time_cublaslt(const DeviceInfo &device, const PlainProduct &product) {
    if (device.api != Api::cuda || product.ids || !product.gates.empty()) {
        return std::nullopt;
    }
    const DType dtype = product.x->dtype;
    const Array weights =
        product.type <= WeightType::bf16 ? product.weights[0]->as(dtype) : weights_as_floats(product);
    const std::size_t version = cublasLtGetVersion();
    PeerTiming timing{"cuBLASLt",
                      std::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100), 0,
                      Array(dtype, {product.batch, product.m, product.n})};

    check(cudaSetDevice(device.index));
    std::vector<std::pair<std::shared_ptr<void>, std::shared_ptr<void>>> copies(
        copies_for(device, static_cast<double>(weights.bytes.size() + product.x->bytes.size())));
    std::ranges::generate(copies, [&] { return std::pair(upload(weights), upload(*product.x)); });
    const auto out = allocate(timing.result.bytes.size());
    const auto workspace = allocate(workspace_bytes);
    const auto stream = owned(cudaStreamDestroy, cudaStreamCreate);
    const auto library = owned(cublasLtDestroy, cublasLtCreate);

    // It counts in columns, so it makes the transposed result from W and x's transpose.
    const cudaDataType type =
        std::array{CUDA_R_32F, CUDA_R_16F, CUDA_R_16BF}.at(static_cast<std::size_t>(dtype));
    const auto layout = [&](int64_t rows, int64_t columns, bool swapped) {
        auto made = owned(cublasLtMatrixLayoutDestroy, cublasLtMatrixLayoutCreate, type,
                          swapped ? columns : rows, swapped ? rows : columns, swapped ? columns : rows);
        const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
            check(cublasLtMatrixLayoutSetAttribute(made.get(), attribute, &value, sizeof value));
        };
        set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(product.batch));
        set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, product.batch > 1 ? rows * columns : 0);
        return made;
    };
    const auto w_layout = layout(product.k, product.n, product.w_transposed);
    const auto x_layout = layout(product.k, product.m, product.x_transposed);
    const auto out_layout = layout(product.n, product.m, false);
    const auto operation =
        owned(cublasLtMatmulDescDestroy, cublasLtMatmulDescCreate, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    for (const auto &[attribute, transposed] : {std::pair{CUBLASLT_MATMUL_DESC_TRANSA, !product.w_transposed},
                                                {CUBLASLT_MATMUL_DESC_TRANSB, product.x_transposed}}) {
        const cublasOperation_t value = transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
        check(cublasLtMatmulDescSetAttribute(operation.get(), attribute, &value, sizeof value));
    }

    const auto preference = owned(cublasLtMatmulPreferenceDestroy, cublasLtMatmulPreferenceCreate);
    check(cublasLtMatmulPreferenceSetAttribute(preference.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                               &workspace_bytes, sizeof workspace_bytes));
    std::array<cublasLtMatmulHeuristicResult_t, algorithms_tried> offers{};
    int offered = 0;
    if (cublasLtMatmulAlgoGetHeuristic(library.get(), operation.get(), w_layout.get(), x_layout.get(),
                                       out_layout.get(), out_layout.get(), preference.get(), algorithms_tried,
                                       offers.data(), &offered) == CUBLAS_STATUS_NOT_SUPPORTED ||
        offered == 0) {
        return std::nullopt;
    }
    const auto chains = [&](const cublasLtMatmulAlgo_t &algorithm) {
        return captured(stream.get(), [&](std::size_t turn) {
            const float one = 1;
            const float zero = 0;
            const auto &[w, x] = copies[turn % copies.size()];
            check(cublasLtMatmul(library.get(), operation.get(), &one, w.get(), w_layout.get(), x.get(),
                                 x_layout.get(), &zero, out.get(), out_layout.get(), out.get(),
                                 out_layout.get(), &algorithm, workspace.get(), workspace_bytes,
                                 stream.get()));
        });
    };
    std::vector<double> times;
    for (const auto &offer : std::span(offers).first(offered)) {
        times.push_back(time_chain(chains(offer.algo), copies.size(), brief));
    }
    timing.seconds =
        time_chain(chains(offers.at(std::ranges::min_element(times) - times.begin()).algo), copies.size());
    check(cudaMemcpy(timing.result.bytes.data(), out.get(), timing.result.bytes.size(),
                     cudaMemcpyDeviceToHost));
    return timing;
}

} // namespace trefoil::tools
