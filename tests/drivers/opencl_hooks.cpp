#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "drivers/injector.h"

namespace trefoil::tests {
namespace {

struct Driver {
    static bool succeeded(cl_int result) { return result == CL_SUCCESS; }
    static bool succeeded(const void *object) { return object != nullptr; }

    template <class Returned, class... Args>
    static Returned refusal(ErrorCode fault, const Role &, Args... args) {
        const cl_int code = fault == ErrorCode::device_lost ? CL_OUT_OF_RESOURCES : CL_OUT_OF_HOST_MEMORY;
        if constexpr (std::is_pointer_v<Returned>) {
            *std::get<sizeof...(Args) - 1>(std::tie(args...)) = code;
            return nullptr;
        } else {
            return code;
        }
    }
};

} // namespace

Hooks opencl_hooks() {
    return {
        FAILS(clBuildProgram),
        FAILS(clEnqueueCopyBuffer),
        FAILS(clEnqueueFillBuffer),
        FAILS(clEnqueueNDRangeKernel),
        FAILS(clEnqueueReadBuffer),
        FAILS(clEnqueueWriteBuffer),
        FAILS(clFlush),
        FAILS(clGetCommandQueueInfo),
        FAILS(clGetContextInfo),
        FAILS(clGetDeviceIDs),
        FAILS(clGetDeviceInfo),
        FAILS(clGetMemObjectInfo),
        FAILS(clGetPlatformIDs),
        FAILS(clGetProgramBuildInfo),
        FAILS(clGetProgramInfo),
        FAILS(clSetKernelArg),
        WAITS(clFinish),
        MAKES(clCreateContext, "context"),
        MAKES(clRetainContext, "context"),
        DESTROYS(clReleaseContext, "context"),
        MAKES(clCreateCommandQueue, "queue"),
        MAKES(clRetainCommandQueue, "queue"),
        DESTROYS(clReleaseCommandQueue, "queue"),
        MAKES(clCreateBuffer, "buffer"),
        MAKES(clRetainMemObject, "buffer"),
        DESTROYS(clReleaseMemObject, "buffer"),
        MAKES(clCreateProgramWithBinary, "program"),
        MAKES(clCreateProgramWithSource, "program"),
        DESTROYS(clReleaseProgram, "program"),
        MAKES(clCreateKernel, "kernel"),
        DESTROYS(clReleaseKernel, "kernel"),
    };
}

} // namespace trefoil::tests
