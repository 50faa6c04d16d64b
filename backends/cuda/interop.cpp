#include "trefoil/cuda.h"

#include "cuda/driver.h"
#include "runtime/borrow.h"

namespace trefoil::cuda {

using namespace detail;
using namespace detail::cuda;

Result<Device> borrow_device(CUcontext context, const DeviceOptions &options) {
    return guarded("borrow_device", [&] {
        require(context != nullptr, "context is null");
        return Access::device(device_in(context), options);
    });
}

Result<Stream> borrow_stream(const Device &device, CUstream stream) {
    return guarded("borrow_stream", [&] {
        CUcontext context = backend_as<DeviceInContext>(device, Api::cuda).context();
        const Current current(context);
        CUcontext owner = nullptr;
        TREFOIL_CUDA_CALL(cuStreamGetCtx, stream, &owner);
        require(owner == context, "the stream belongs to another context");
        return borrowed_stream(device, make_queue(context, stream));
    });
}

Result<Buffer> borrow_buffer(const Device &device, const void *pointer, std::size_t bytes) {
    return guarded("borrow_buffer", [&] {
        CUcontext context = backend_as<DeviceInContext>(device, Api::cuda).context();
        const Current current(context);
        auto memory = std::make_unique<CudaMemory>(context);
        memory->origin = reinterpret_cast<CUdeviceptr>(pointer);
        require(driver_knows(memory->origin) && (bytes == 0 || driver_knows(memory->origin + bytes - 1)),
                "the ", bytes, " bytes at ", pointer, " are not memory that the device can reach");
        return borrowed_buffer(device, std::move(memory), bytes);
    });
}

} // namespace trefoil::cuda
