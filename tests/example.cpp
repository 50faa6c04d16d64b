// The README's example, as an engine built without exceptions and RTTI would write it.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "trefoil/trefoil.h"

using namespace trefoil;

namespace {

void check(const Status &status) {
    if (!status) {
        std::puts(status.error().message.c_str());
        std::exit(1);
    }
}

} // namespace

int main() {
    const Device device = Device::open(list_devices().at(0).api).value();
    Stream stream = Stream::create(device).value();

    const Buffer memory = device.allocate(4 * sizeof(float)).value();
    const Tensor x(memory, DType::f32, {1, 4});
    std::vector<float> values{5, 5, 5, 5};

    const Softmax softmax = Softmax::create(device, {.width = 4, .dtype = DType::f32}).value();
    check(stream.upload(x, std::as_bytes(std::span(values))));
    check(softmax.encode(stream, {.x = x, .out = x}));
    check(stream.download(std::as_writable_bytes(std::span(values)), x));

    // Inside the library this refusal is an exception.
    const Status refused = softmax.encode(stream, {.x = x});
    const bool named = !refused && refused.error().message == "softmax: out is missing";
    return named && values == std::vector<float>(4, 0.25F) ? 0 : 1;
}
