// An engine in C that lends Trefoil its OpenCL context, queue and buffer.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "support.h"

int main(void) {
    cl_platform_id platform = nullptr;
    cl_device_id id = nullptr;
    EXPECT(clGetPlatformIDs(1, &platform, nullptr) == CL_SUCCESS);
    EXPECT(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, nullptr) == CL_SUCCESS);
    cl_context context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
    cl_command_queue queue = clCreateCommandQueue(context, id, 0, nullptr);
    float values[] = {1, 2, 3, 4};
    cl_mem memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, nullptr);

    Engine engine = {};
    check(trefoil_opencl_borrow_device(context, id, nullptr, &engine.device));
    check(trefoil_opencl_borrow_stream(engine.device, queue, &engine.stream));
    check(trefoil_opencl_borrow_buffer(engine.device, memory, &engine.memory));
    trefoil_elementwise *add = create_doubling(engine.device);
    check(double_in_place(add, engine.stream, floats(&engine, (trefoil_dims){1, {4}}, nullptr)));

    clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof values, values, 0, nullptr, nullptr);
    EXPECT(values[0] == 2 && values[3] == 8);

    trefoil_free(add);
    stop_engine(&engine);
    clReleaseMemObject(memory);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}
