// The CUDA driver's entry points, and a device's context.
#pragma once

#include <algorithm>

#include <cuda.h>

#include "runtime/backend.h"
#include "runtime/shared_library.h"

namespace trefoil::detail::cuda {

struct Driver {
    SharedLibrary library{"cuda", 1};
    TREFOIL_IMPORT(cuCtxGetDevice);
    TREFOIL_IMPORT(cuCtxPopCurrent);
    TREFOIL_IMPORT(cuCtxPushCurrent);
    TREFOIL_IMPORT(cuDeviceGet);
    TREFOIL_IMPORT(cuDeviceGetAttribute);
    TREFOIL_IMPORT(cuDeviceGetCount);
    TREFOIL_IMPORT(cuDeviceGetName);
    TREFOIL_IMPORT(cuDevicePrimaryCtxRelease);
    TREFOIL_IMPORT(cuDevicePrimaryCtxRetain);
    TREFOIL_IMPORT(cuDeviceTotalMem);
    TREFOIL_IMPORT(cuDriverGetVersion);
    TREFOIL_IMPORT(cuEventCreate);
    TREFOIL_IMPORT(cuEventDestroy);
    TREFOIL_IMPORT(cuEventElapsedTime);
    TREFOIL_IMPORT(cuEventRecord);
    TREFOIL_IMPORT(cuFuncSetAttribute);
    TREFOIL_IMPORT(cuGetErrorName);
    TREFOIL_IMPORT(cuGraphDestroy);
    TREFOIL_IMPORT(cuGraphExecDestroy);
    TREFOIL_IMPORT(cuGraphInstantiateWithFlags);
    TREFOIL_IMPORT(cuGraphLaunch);
    TREFOIL_IMPORT(cuInit);
    TREFOIL_IMPORT(cuLaunchKernelEx);
    TREFOIL_IMPORT(cuMemAlloc);
    TREFOIL_IMPORT(cuMemFree);
    TREFOIL_IMPORT(cuMemcpyDtoDAsync);
    TREFOIL_IMPORT(cuMemcpyDtoHAsync);
    TREFOIL_IMPORT(cuMemcpyHtoDAsync);
    TREFOIL_IMPORT(cuMemsetD32Async);
    TREFOIL_IMPORT(cuModuleGetFunction);
    TREFOIL_IMPORT(cuModuleGetGlobal);
    TREFOIL_IMPORT(cuModuleLoadData);
    TREFOIL_IMPORT(cuModuleUnload);
    TREFOIL_IMPORT(cuPointerGetAttributes);
    TREFOIL_IMPORT(cuStreamBeginCapture);
    TREFOIL_IMPORT(cuStreamCreate);
    TREFOIL_IMPORT(cuStreamDestroy);
    TREFOIL_IMPORT(cuStreamEndCapture);
    TREFOIL_IMPORT(cuStreamGetCaptureInfo_v3);
    TREFOIL_IMPORT(cuStreamGetCtx);
    TREFOIL_IMPORT(cuStreamSynchronize);
    TREFOIL_IMPORT(cuTensorMapEncodeTiled);
};

inline const Driver &driver() {
    static const Driver loaded;
    return loaded;
}

inline void check(CUresult result, const char *call) {
    if (result != CUDA_SUCCESS) {
        const char *name = nullptr;
        driver().cuGetErrorName(result, &name);
        fail(result == CUDA_ERROR_OUT_OF_MEMORY ? ErrorCode::out_of_memory : ErrorCode::device_lost, call,
             " returned ", name != nullptr ? name : std::to_string(result));
    }
}

#define TREFOIL_CUDA_CALL(function, ...) check(driver().function(__VA_ARGS__), #function)

/// Makes a context current for a scope, and leaves the engine's own as it was.
class Current {
  public:
    explicit Current(CUcontext context) { TREFOIL_CUDA_CALL(cuCtxPushCurrent, context); }
    Current(const Current &) = delete;
    Current &operator=(const Current &) = delete;
    ~Current() { driver().cuCtxPopCurrent(nullptr); }
};

/// Owns a driver object of a context.
template <class Handle, auto destroy> class Owned {
  public:
    explicit Owned(CUcontext context) : context_(context) {}
    Owned(const Owned &) = delete;
    Owned &operator=(const Owned &) = delete;
    ~Owned() {
        if (handle) {
            const bool pushed = driver().cuCtxPushCurrent(context_) == CUDA_SUCCESS;
            (driver().*destroy)(handle);
            if (pushed) {
                driver().cuCtxPopCurrent(nullptr);
            }
        }
    }

    Handle handle{};

  private:
    CUcontext context_;
};

/// Its address is its `origin`.
struct CudaMemory final : Memory {
    explicit CudaMemory(CUcontext context) : pointer(context) {}
    Owned<CUdeviceptr, &Driver::cuMemFree> pointer; ///< Null if it is borrowed.
};

struct CudaProgram final : Program {
    explicit CudaProgram(CUcontext context) : module(context) {}
    Owned<CUmodule, &Driver::cuModuleUnload> module;
    CUfunction function = nullptr;
    int threads = 0;
    int shared_bytes = 0;
    int spread_groups = 0; ///< As in Signature.
    int tensor_maps = 0;   ///< Likewise.
    int units = 0;
    int unit_shared_bytes = 0;

    /// A launch that starts early would crowd the units that are free first. So each of its workgroups takes
    /// so much shared memory that a unit holds only its share of them, or two.
    [[nodiscard]] int shared_bytes_for(int groups) const {
        const int share = std::clamp((groups - 1) / units + 1, std::min(2, spread_groups), spread_groups);
        return share > 0 ? std::max(shared_bytes, unit_shared_bytes / (share + 1)) : shared_bytes;
    }
};

/// False for the host's pageable memory, which a device cannot reach.
inline bool driver_knows(CUdeviceptr pointer) {
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void *answer = &type;
    TREFOIL_CUDA_CALL(cuPointerGetAttributes, 1, &attribute, &answer, pointer);
    return type != 0;
}

class DeviceInContext : public BackendDevice {
  public:
    [[nodiscard]] virtual CUcontext context() const = 0;
};

std::unique_ptr<BackendDevice> device_in(CUcontext context);
/// On a stream of its own, unless it is given the engine's.
std::unique_ptr<Queue> make_queue(CUcontext context, std::optional<CUstream> borrowed = {});

} // namespace trefoil::detail::cuda
