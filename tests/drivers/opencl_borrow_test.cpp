// The driver calls that only borrowing makes fail in turn too.
#include <catch2/generators/catch_generators.hpp>

#include "drivers/faults.h"
#include "opencl/driver.h"
#include "runtime/borrow.h"
#include "trefoil/opencl.h"

namespace trefoil::tests {
namespace {

TEST_CASE("borrowed objects of opencl", "[faults]") {
    using namespace detail::opencl;
    if (device().info().api != Api::opencl) {
        return;
    }
    const ErrorCode fault = GENERATE(ErrorCode::out_of_memory, ErrorCode::device_lost);
    const auto &lender = detail::backend_as<DeviceInContext>(device(), Api::opencl);
    const OwnedQueue queue(TREFOIL_OPENCL_CREATE(clCreateCommandQueue, lender.context(), lender.handle(), 0));
    const Owned<cl_mem, &Driver::clReleaseMemObject> buffer(
        TREFOIL_OPENCL_CREATE(clCreateBuffer, lender.context(), CL_MEM_READ_WRITE, work_bytes, nullptr));
    const auto before = injector().objects();
    {
        const auto borrow = [&] { return TRY(opencl::borrow_device(lender.context(), lender.handle())); };
        CHECK(fail_each_call(fault, borrow) > 5);
        const Device borrowed = borrow();
        const Elementwise add = adder(fault, borrowed);
        CHECK(fail_each_call(fault, [&] {
                  const Buffer memory = TRY(opencl::borrow_buffer(borrowed, buffer.get()));
                  work_on(fault, TRY(opencl::borrow_stream(borrowed, queue.get())), memory, add);
              }) > 20);
    }
    CHECK(injector().objects() == before);
}

} // namespace
} // namespace trefoil::tests
