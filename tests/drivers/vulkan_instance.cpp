// The library makes one Vulkan instance in a process, so this test has a program of its own.
#include <catch2/catch_test_macros.hpp>

#include "drivers/injector.h"
#include "trefoil/device.h"

namespace trefoil::tests {
namespace {

TEST_CASE("an instance that cannot be made is an error, and the next call tries again") {
    for (const ErrorCode fault : {ErrorCode::out_of_memory, ErrorCode::device_lost}) {
        injector().arm(0, fault);
        const Result<Device> opened = Device::open(Api::vulkan);
        CHECK(injector().disarm());
        REQUIRE_FALSE(opened);
        CHECK(opened.error().code == fault);
        CHECK(opened.error().message.contains("vkCreateInstance"));
    }
    CHECK(Device::open(Api::vulkan));
    CHECK(injector().objects().empty());
}

} // namespace
} // namespace trefoil::tests
