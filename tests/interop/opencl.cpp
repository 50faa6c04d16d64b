// An engine that lends Trefoil its OpenCL context, queue and buffer.
#define CL_TARGET_OPENCL_VERSION 120
#include "trefoil/opencl.h"

#include "interop/work.h"

using namespace trefoil;

namespace {

void run_on(cl_device_id id) {
    cl_context context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
    cl_command_queue queue = clCreateCommandQueue(context, id, 0, nullptr);
    cl_mem memory = clCreateBuffer(context, CL_MEM_READ_WRITE, 64, nullptr, nullptr);
    const cl_buffer_region region{0, sizeof(Values)};
    cl_mem part = clCreateSubBuffer(memory, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);

    const Device device = must(opencl::borrow_device(context, id));
    Stream stream = must(opencl::borrow_stream(device, queue));
    const Work work(device, stream);

    Values values = before;
    clEnqueueWriteBuffer(queue, memory, CL_FALSE, 0, sizeof values, before.data(), 0, nullptr, nullptr);
    work.encode(stream, must(opencl::borrow_buffer(device, memory)),
                must(opencl::borrow_buffer(device, part)));
    clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof values, values.data(), 0, nullptr, nullptr);
    expect(values == after);

    cl_mem odd = clCreateBuffer(context, CL_MEM_READ_WRITE, 20, nullptr, nullptr);
    expect(refused(opencl::borrow_buffer(device, odd), "has 20 bytes"));
    const Device other = must(Device::open(Api::opencl));
    expect(refused(opencl::borrow_buffer(other, memory), "another context"));
    expect(refused(opencl::borrow_stream(other, queue), "another context"));

    for (cl_mem buffer : {odd, part, memory}) {
        clReleaseMemObject(buffer);
    }
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

} // namespace

int main() {
    cl_uint count = 0;
    expect(clGetPlatformIDs(0, nullptr, &count) == CL_SUCCESS);
    std::vector<cl_platform_id> platforms(count);
    clGetPlatformIDs(count, platforms.data(), nullptr);
    int devices = 0;
    for (cl_platform_id platform : platforms) {
        if (cl_device_id id = nullptr;
            clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, nullptr) == CL_SUCCESS) {
            run_on(id);
            devices++;
        }
    }
    expect(devices > 0);
}
