#include <array>

#include "cuda/compiler.h"
#include "cuda/driver.h"

namespace trefoil::detail {
namespace cuda {
namespace {

CUdevice device_at(int index) {
    CUdevice device = 0;
    TREFOIL_CUDA_CALL(cuDeviceGet, &device, index);
    return device;
}

DeviceInfo describe(CUdevice device, int index) {
    std::array<char, 256> name{};
    TREFOIL_CUDA_CALL(cuDeviceGetName, name.data(), name.size(), device);
    int version = 0;
    TREFOIL_CUDA_CALL(cuDriverGetVersion, &version);
    std::size_t memory = 0;
    TREFOIL_CUDA_CALL(cuDeviceTotalMem, &memory, device);
    return {Api::cuda, index, name.data(), text("CUDA ", version / 1000, ".", version % 1000 / 10),
            true,      memory};
}

class CudaDevice final : public DeviceInContext {
  public:
    /// On the primary context, unless it is given the engine's.
    CudaDevice(CUdevice device, int index, CUcontext borrowed)
        : info_(describe(device, index)), device_(device),
          sm_(10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
              attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)),
          context_(borrowed), primary_(borrowed == nullptr) {
        if (primary_) {
            TREFOIL_CUDA_CALL(cuDevicePrimaryCtxRetain, &context_, device_);
        }
    }
    CudaDevice(const CudaDevice &) = delete;
    CudaDevice &operator=(const CudaDevice &) = delete;
    ~CudaDevice() override {
        if (primary_) {
            driver().cuDevicePrimaryCtxRelease(device_);
        }
    }

    [[nodiscard]] CUcontext context() const override { return context_; }
    [[nodiscard]] const DeviceInfo &info() const override { return info_; }

    [[nodiscard]] Capabilities capabilities() const override {
        Capabilities capabilities = ptx_capabilities(sm_);
        capabilities.compute_units = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
        capabilities.max_threads = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
        capabilities.shared_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
        capabilities.argument_bytes = max_argument_bytes;
        capabilities.max_allocation = info_.memory_bytes;
        capabilities.dependent_launch = sm_ >= 90;
        capabilities.wgmma = sm_ == 90;
        return capabilities;
    }

    [[nodiscard]] std::string target() const override {
        return text("CUDA ", CUDA_VERSION / 1000, " on sm_", sm_);
    }

    [[nodiscard]] std::string compiler_identity() const override {
        if constexpr (TREFOIL_COMPILERS != 0) {
            return cuda::compiler_identity(sm_);
        }
        return {};
    }

    std::vector<std::byte> compile([[maybe_unused]] const std::string &source) override {
        if constexpr (TREFOIL_COMPILERS != 0) {
            return cuda::compile(source, sm_);
        }
        return {};
    }

    std::unique_ptr<Program> load(std::span<const std::byte> binary, const Signature &signature) override {
        const Current current(context_);
        auto program = std::make_unique<CudaProgram>(context_);
        program->threads = signature.threads;
        program->tensor_maps = signature.tensor_maps;
        TREFOIL_CUDA_CALL(cuModuleLoadData, &program->module.handle, binary.data());
        TREFOIL_CUDA_CALL(cuModuleGetFunction, &program->function, program->module.handle,
                          signature.name.c_str());
        std::size_t shared_bytes = 0;
        TREFOIL_CUDA_CALL(cuModuleGetGlobal, nullptr, &shared_bytes, program->module.handle,
                          "trefoil_shared_size");
        program->shared_bytes = static_cast<int>(shared_bytes);
        program->spread_groups = capabilities().dependent_launch ? signature.spread_groups : 0;
        program->units = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
        program->unit_shared_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
        TREFOIL_CUDA_CALL(cuFuncSetAttribute, program->function,
                          CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, program->shared_bytes_for(1));
        return program;
    }

    std::unique_ptr<Memory> allocate(std::size_t bytes) override {
        const Current current(context_);
        auto memory = std::make_unique<CudaMemory>(context_);
        TREFOIL_CUDA_CALL(cuMemAlloc, &memory->pointer.handle, bytes);
        memory->origin = memory->pointer.handle;
        return memory;
    }

    std::unique_ptr<Queue> create_queue() override { return make_queue(context_); }

  private:
    [[nodiscard]] int attribute(CUdevice_attribute which) const {
        int value = 0;
        TREFOIL_CUDA_CALL(cuDeviceGetAttribute, &value, which, device_);
        return value;
    }

    DeviceInfo info_;
    CUdevice device_;
    int sm_;
    CUcontext context_;
    bool primary_;
};

std::vector<DeviceInfo> list() {
    int count = 0;
    if (const CUresult result = driver().cuInit(0); result != CUDA_ERROR_NO_DEVICE) {
        check(result, "cuInit");
        TREFOIL_CUDA_CALL(cuDeviceGetCount, &count);
    }
    std::vector<DeviceInfo> devices(count);
    for (int index = 0; index < count; index++) {
        devices[index] = describe(device_at(index), index);
    }
    return devices;
}

std::unique_ptr<BackendDevice> open(int index) {
    return std::make_unique<CudaDevice>(device_at(index), index, nullptr);
}

} // namespace

std::unique_ptr<BackendDevice> device_in(CUcontext context) {
    const Current current(context);
    CUdevice device = 0;
    TREFOIL_CUDA_CALL(cuCtxGetDevice, &device);
    return std::make_unique<CudaDevice>(device, -1, context);
}

} // namespace cuda

Backend cuda_backend() { return {cuda::list, cuda::open}; }

} // namespace trefoil::detail
