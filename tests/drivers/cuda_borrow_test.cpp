// The driver calls that only borrowing makes fail in turn too.
#include <catch2/generators/catch_generators.hpp>

#include "cuda/driver.h"
#include "drivers/faults.h"
#include "runtime/borrow.h"
#include "trefoil/cuda.h"

namespace trefoil::tests {
namespace {

TEST_CASE("borrowed objects of cuda", "[faults]") {
    using namespace detail::cuda;
    if (device().info().api != Api::cuda) {
        return;
    }
    const ErrorCode fault = GENERATE(ErrorCode::out_of_memory, ErrorCode::device_lost);
    const auto &lender = detail::backend_as<DeviceInContext>(device(), Api::cuda);
    const Current current(lender.context());
    Owned<CUdeviceptr, &Driver::cuMemFree> pointer(lender.context());
    TREFOIL_CUDA_CALL(cuMemAlloc, &pointer.handle, work_bytes);
    const auto before = injector().objects();
    {
        const auto borrow = [&] { return TRY(cuda::borrow_device(lender.context())); };
        CHECK(fail_each_call(fault, borrow) > 5);
        const Device borrowed = borrow();
        const Elementwise add = adder(fault, borrowed);
        CHECK(fail_each_call(fault, [&] {
                  // A fault can leave a stream in its capture, so each turn has a new one.
                  Owned<CUstream, &Driver::cuStreamDestroy> stream(lender.context());
                  if (driver().cuStreamCreate(&stream.handle, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS) {
                      throw GaveUp();
                  }
                  const Buffer memory =
                      TRY(cuda::borrow_buffer(borrowed, std::bit_cast<void *>(pointer.handle), work_bytes));
                  work_on(fault, TRY(cuda::borrow_stream(borrowed, stream.handle)), memory, add);
              }) > 20);
    }
    CHECK(injector().objects() == before);
}

} // namespace
} // namespace trefoil::tests
