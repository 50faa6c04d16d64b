// The README's example, as an engine built without exceptions and RTTI would write it.
#include <cstdio>
#include <vector>

#include "trefoil/trefoil.h"

using namespace trefoil;

namespace {

int fail(const Error &error) {
    std::puts(error.message.c_str());
    return 1;
}

} // namespace

int main() {
    const std::vector<DeviceInfo> found = list_devices();
    if (found.empty()) {
        return fail({ErrorCode::unsupported, "there is no device"});
    }
    const Device device = Device::open(found[0].api).value();
    Stream stream = Stream::create(device).value();

    const Buffer memory = device.allocate(4 * sizeof(float)).value();
    const Tensor x(memory, DType::f32, {1, 4});
    std::vector<float> values{5, 5, 5, 5};

    const Softmax softmax = Softmax::create(device, {.width = 4, .dtype = DType::f32}).value();
    stream.upload(x, std::as_bytes(std::span(values))).value();
    softmax.encode(stream, {.x = x, .out = x}).value();
    stream.download(std::as_writable_bytes(std::span(values)), x).value();

    // Inside the library this refusal is an exception.
    const Status refused = softmax.encode(stream, {.x = x});
    if (refused || refused.error().message != "softmax: out is missing") {
        return fail({ErrorCode::invalid_argument, "a missing operand was not refused"});
    }
    return values == std::vector<float>(4, 0.25F) ? 0 : 1;
}
