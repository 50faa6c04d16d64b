// Problem strings, through the harness to an op's launches.
#include <cstdlib>

#include "harness/case.h"
#include "harness/idle_device.h"
#include "host/devices.h"

namespace {

/// The bytes that this thread may still ask for in large pieces, so that large problems end soon.
thread_local std::size_t budget = SIZE_MAX;

} // namespace

void *operator new(std::size_t bytes) {
    if (bytes > budget) {
        throw std::bad_alloc();
    }
    budget -= bytes > 256 ? bytes : 0;
    return std::malloc(bytes);
}
void *operator new(std::size_t bytes, const std::nothrow_t &) noexcept { return std::malloc(bytes); }
void operator delete(void *memory) noexcept { std::free(memory); }
void operator delete(void *memory, std::size_t) noexcept { std::free(memory); }

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, std::size_t size) {
    using namespace trefoil::tools;
    static const trefoil::Device device = IdleDevice{{}, trefoil::tests::hopper}.open();
    try {
        budget = 200'000;
        Inputs inputs;
        const Case problem = make_case({data, data + size}, inputs);
        budget = 20'000'000;
        Rig rig(device, problem.placement);
        problem.bind(rig, problem.variants(device.capabilities()).back()).encode();
    } catch (const BadInput &) {       // NOLINT(bugprone-empty-catch): a refusal is a right answer.
    } catch (const std::bad_alloc &) { // NOLINT(bugprone-empty-catch)
    }
    budget = SIZE_MAX;
    return 0;
}
