#include <algorithm>

#include "opencl/driver.h"
#include "runtime/borrow.h"
#include "trefoil/opencl.h"

namespace trefoil::opencl {

using namespace detail;
using namespace detail::opencl;

Result<Device> borrow_device(cl_context context, cl_device_id device, const DeviceOptions &options) {
    return guarded("borrow_device", [&] {
        require(context != nullptr, "context is null");
        require(std::ranges::count(
                    info_list<cl_device_id>(driver().clGetContextInfo, context, CL_CONTEXT_DEVICES), device) >
                    0,
                "the device is not one of the context's");
        TREFOIL_OPENCL_CALL(clRetainContext, context);
        return Access::device(device_in(OwnedContext(context), device), options);
    });
}

Result<Stream> borrow_stream(const Device &device, cl_command_queue queue) {
    return guarded("borrow_stream", [&] {
        const auto &backend = backend_as<DeviceInContext>(device, Api::opencl);
        require(queue != nullptr, "queue is null");
        const auto query = driver().clGetCommandQueueInfo;
        require(info_value<cl_context>(query, queue, CL_QUEUE_CONTEXT) == backend.context() &&
                    info_value<cl_device_id>(query, queue, CL_QUEUE_DEVICE) == backend.handle(),
                "the queue belongs to another context or device");
        require((info_value<cl_command_queue_properties>(query, queue, CL_QUEUE_PROPERTIES) &
                 CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
                "the queue is out of order");
        TREFOIL_OPENCL_CALL(clRetainCommandQueue, queue);
        return borrowed_stream(device, make_queue(OwnedQueue(queue)));
    });
}

Result<Buffer> borrow_buffer(const Device &device, cl_mem buffer) {
    return guarded("borrow_buffer", [&] {
        const auto &backend = backend_as<DeviceInContext>(device, Api::opencl);
        require(buffer != nullptr, "buffer is null");
        const auto query = driver().clGetMemObjectInfo;
        require(info_value<cl_context>(query, buffer, CL_MEM_CONTEXT) == backend.context(),
                "the buffer belongs to another context");
        require(info_value<cl_mem_object_type>(query, buffer, CL_MEM_TYPE) == CL_MEM_OBJECT_BUFFER,
                "the memory object is no buffer");
        require(reinterpret_cast<uintptr_t>(info_value<void *>(query, buffer, CL_MEM_HOST_PTR)) % 16 == 0,
                "the buffer's host pointer is no multiple of 16");

        auto memory = std::make_unique<OpenclMemory>();
        TREFOIL_OPENCL_CALL(clRetainMemObject, buffer);
        memory->buffer.reset(buffer);
        auto *const parent = info_value<cl_mem>(query, buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
        memory->space = parent != nullptr ? parent : buffer;
        memory->origin = info_value<std::size_t>(query, buffer, CL_MEM_OFFSET);
        return borrowed_buffer(device, std::move(memory),
                               info_value<std::size_t>(query, buffer, CL_MEM_SIZE));
    });
}

} // namespace trefoil::opencl
