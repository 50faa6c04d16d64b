#include <cuda.h>

#include "drivers/injector.h"

namespace trefoil::tests {
namespace {

struct Driver {
    static bool succeeded(CUresult result) { return result == CUDA_SUCCESS; }

    template <class, class... Args> static CUresult refusal(ErrorCode fault, const Role &, Args...) {
        return fault == ErrorCode::device_lost ? CUDA_ERROR_LAUNCH_FAILED : CUDA_ERROR_OUT_OF_MEMORY;
    }
};

} // namespace

Hooks cuda_hooks() {
    return {
        FAILS(cuCtxGetDevice),
        FAILS(cuDeviceGet),
        FAILS(cuDeviceGetAttribute),
        FAILS(cuDeviceGetCount),
        FAILS(cuDeviceGetName),
        FAILS(cuDeviceTotalMem),
        FAILS(cuDriverGetVersion),
        FAILS(cuEventElapsedTime),
        FAILS(cuEventRecord),
        FAILS(cuFuncSetAttribute),
        FAILS(cuGraphLaunch),
        FAILS(cuInit),
        FAILS(cuLaunchKernelEx),
        FAILS(cuMemcpyDtoDAsync),
        FAILS(cuMemcpyDtoHAsync),
        FAILS(cuMemcpyHtoDAsync),
        FAILS(cuMemsetD32Async),
        FAILS(cuModuleGetFunction),
        FAILS(cuModuleGetGlobal),
        FAILS(cuPointerGetAttributes),
        FAILS(cuStreamBeginCapture),
        FAILS(cuStreamGetCaptureInfo_v3),
        FAILS(cuStreamGetCtx),
        FAILS(cuTensorMapEncodeTiled),
        NEVER_FAILS(cuGetErrorName),
        WAITS(cuStreamSynchronize),
        // A capture ends even if this fails.
        HOOK(cuStreamEndCapture, .waits = true, .kind = "graph", .objects = 1),
        DESTROYS(cuGraphDestroy, "graph"),
        MAKES(cuCtxPushCurrent, "current context"),
        DESTROYS(cuCtxPopCurrent, "current context"),
        MAKES(cuDevicePrimaryCtxRetain, "context"),
        DESTROYS(cuDevicePrimaryCtxRelease, "context"),
        MAKES(cuEventCreate, "event"),
        DESTROYS(cuEventDestroy, "event"),
        MAKES(cuGraphInstantiateWithFlags, "executable graph"),
        DESTROYS(cuGraphExecDestroy, "executable graph"),
        MAKES(cuMemAlloc, "memory"),
        DESTROYS(cuMemFree, "memory"),
        MAKES(cuModuleLoadData, "module"),
        DESTROYS(cuModuleUnload, "module"),
        MAKES(cuStreamCreate, "stream"),
        DESTROYS(cuStreamDestroy, "stream"),
    };
}

} // namespace trefoil::tests
