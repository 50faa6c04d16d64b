// The OpenCL loader's entry points, and the objects that the device and its queues share.
#pragma once

#include <array>
#include <mutex>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "runtime/backend.h"
#include "runtime/shared_library.h"

namespace trefoil::detail::opencl {

struct Driver {
    SharedLibrary library{"OpenCL", 1};
    TREFOIL_IMPORT(clBuildProgram);
    TREFOIL_IMPORT(clCreateBuffer);
    TREFOIL_IMPORT(clCreateCommandQueue);
    TREFOIL_IMPORT(clCreateContext);
    TREFOIL_IMPORT(clCreateKernel);
    TREFOIL_IMPORT(clCreateProgramWithBinary);
    TREFOIL_IMPORT(clCreateProgramWithSource);
    TREFOIL_IMPORT(clEnqueueCopyBuffer);
    TREFOIL_IMPORT(clEnqueueFillBuffer);
    TREFOIL_IMPORT(clEnqueueNDRangeKernel);
    TREFOIL_IMPORT(clEnqueueReadBuffer);
    TREFOIL_IMPORT(clEnqueueWriteBuffer);
    TREFOIL_IMPORT(clFinish);
    TREFOIL_IMPORT(clFlush);
    TREFOIL_IMPORT(clGetCommandQueueInfo);
    TREFOIL_IMPORT(clGetContextInfo);
    TREFOIL_IMPORT(clGetDeviceIDs);
    TREFOIL_IMPORT(clGetDeviceInfo);
    TREFOIL_IMPORT(clGetMemObjectInfo);
    TREFOIL_IMPORT(clGetPlatformIDs);
    TREFOIL_IMPORT(clGetProgramBuildInfo);
    TREFOIL_IMPORT(clGetProgramInfo);
    TREFOIL_IMPORT(clReleaseCommandQueue);
    TREFOIL_IMPORT(clReleaseContext);
    TREFOIL_IMPORT(clReleaseKernel);
    TREFOIL_IMPORT(clReleaseMemObject);
    TREFOIL_IMPORT(clReleaseProgram);
    TREFOIL_IMPORT(clRetainCommandQueue);
    TREFOIL_IMPORT(clRetainContext);
    TREFOIL_IMPORT(clRetainMemObject);
    TREFOIL_IMPORT(clSetKernelArg);
};

inline const Driver &driver() {
    static const Driver loaded;
    return loaded;
}

inline void check(cl_int result, const char *call) {
    if (result != CL_SUCCESS) {
        const bool memory = result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_HOST_MEMORY;
        fail(memory ? ErrorCode::out_of_memory : ErrorCode::device_lost, call, " returned ", result);
    }
}

#define TREFOIL_OPENCL_CALL(function, ...) check(driver().function(__VA_ARGS__), #function)

/// Calls a clCreate function, whose last parameter takes the status.
template <class Function, class... Args> auto create(const char *call, Function function, Args... args) {
    cl_int result = CL_SUCCESS;
    auto handle = function(args..., &result);
    check(result, call);
    return handle;
}

#define TREFOIL_OPENCL_CREATE(function, ...) create(#function, driver().function, __VA_ARGS__)

/// The answer of a clGet...Info function, given its leading arguments.
template <class T, class Function, class... Args> T info_value(Function function, Args... args) {
    std::array<T, 1> value{};
    check(function(args..., sizeof value, value.data(), nullptr), "an OpenCL query");
    return value[0];
}

template <class T, class Function, class... Args> std::vector<T> info_list(Function function, Args... args) {
    std::size_t bytes = 0;
    check(function(args..., 0, nullptr, &bytes), "an OpenCL query");
    std::vector<T> values(bytes / sizeof(std::array<T, 1>));
    check(function(args..., bytes, values.data(), nullptr), "an OpenCL query");
    return values;
}

template <auto release> struct Releaser {
    template <class Handle> void operator()(Handle handle) const { (driver().*release)(handle); }
};
template <class Handle, auto release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<release>>;
using OwnedContext = Owned<cl_context, &Driver::clReleaseContext>;
using OwnedQueue = Owned<cl_command_queue, &Driver::clReleaseCommandQueue>;
using OwnedProgram = Owned<cl_program, &Driver::clReleaseProgram>;
using OwnedKernel = Owned<cl_kernel, &Driver::clReleaseKernel>;

struct OpenclMemory final : Memory {
    Owned<cl_mem, &Driver::clReleaseMemObject> buffer;
};

struct OpenclProgram final : Program {
    [[nodiscard]] OwnedKernel new_kernel() const {
        return OwnedKernel(TREFOIL_OPENCL_CREATE(clCreateKernel, program.get(), signature.name.c_str()));
    }

    Signature signature;
    OwnedProgram program;
    OwnedKernel kernel;       ///< For launches that are not recorded.
    mutable std::mutex mutex; ///< A kernel's arguments are shared state until it is enqueued.
};

class DeviceInContext : public BackendDevice {
  public:
    [[nodiscard]] virtual cl_device_id handle() const = 0;
    [[nodiscard]] virtual cl_context context() const = 0;
};

std::unique_ptr<BackendDevice> device_in(OwnedContext context, cl_device_id device);
std::unique_ptr<Queue> make_queue(OwnedQueue queue);

} // namespace trefoil::detail::opencl
