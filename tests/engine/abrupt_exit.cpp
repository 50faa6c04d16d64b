// Prints each backend with its number of devices, and exits with two of each open and their work not awaited.
#include <cstdlib>
#include <print>
#include <string>
#include <vector>

#include <trefoil/trefoil.h>

#include "must.h"

using namespace trefoil;

namespace {

struct Busy {
    explicit Busy(Api api)
        : device(must(Device::open(api))), stream(must(Stream::create(device))),
          buffer(must(device.allocate(1024))) {
        must(stream.fill(Tensor(buffer, DType::i32, {256}), 1));
        must(stream.submit());
    }

    Device device;
    Stream stream;
    Buffer buffer;
};

// Made before any driver is loaded, and so destroyed after the drivers' own statics.
std::vector<Busy> destroyed_at_exit;

} // namespace

int main() {
    std::vector<Busy> never_destroyed;
    for (const Api api : built_apis()) {
        const std::size_t count = list_devices(api).size();
        std::println("{} {}", name_of(api), count);
        if (count > 0) {
            destroyed_at_exit.emplace_back(api);
            never_destroyed.emplace_back(api);
        }
    }
    std::exit(0);
}
