// Runs attention and then a linear on the first device of each API, and prints the API and the results.
// Given a folder, it takes its kernels from the packs there, and leaves its own.
#include <filesystem>
#include <fstream>
#include <print>
#include <string>
#include <vector>

#include <trefoil/trefoil.h>

#include "must.h"

using namespace trefoil;

namespace {

void run(const Device &device) {
    Stream stream = must(Stream::create(device));
    std::vector<Buffer> buffers;
    const auto put = [&](const Dims &shape, const std::vector<float> &values) {
        const Tensor tensor(buffers.emplace_back(must(device.allocate(4 * values.size()))), DType::f32,
                            shape);
        must(stream.upload(tensor, std::as_bytes(std::span(values))));
        return tensor;
    };

    // With q = 0, attention is the mean of the values: 2, 4.
    const Tensor cache = put({1, 2, 1, 2}, {1, 2, 3, 6});
    const Tensor attended = put({1, 1, 1, 2}, {0, 0});
    const Attention attention = must(
        Attention::create(device, {.heads = 1, .dim = 2, .dtype = DType::f32, .queries = Range::exactly(1)}));
    must(attention.encode(stream, {.q = put({1, 1, 1, 2}, {0, 0}), .k = cache, .v = cache, .out = attended}));

    const WeightFormat format{.type = WeightType::f32, .n = 2, .k = 2};
    const Buffer packed = must(device.allocate(must(packed_size(format))));
    const PackedWeights weights{packed, format};
    must(must(Pack::create(device, {.format = format}))
             .encode(stream, {.w = put({2, 2}, {1, 10, -1, 2}), .packed = weights}));
    const Tensor out = put({1, 2}, {0, 0});
    const Linear linear =
        must(Linear::create(device, {.weights = format, .dtype = DType::f32, .rows = Range::exactly(1)}));
    must(linear.encode(stream, {.x = attended.reshape({1, 2}), .weights = weights, .out = out}));

    std::vector<float> results(2);
    must(stream.download(std::as_writable_bytes(std::span(results)), out));
    std::println("{} {:g} {:g}", name_of(device.info().api), results[0], results[1]);
}

void run_with_pack(Api api, const std::filesystem::path &path) {
    std::ifstream file(path, std::ios::binary);
    const std::string stored(std::istreambuf_iterator<char>(file), {});
    DeviceOptions options;
    if (file) {
        options.packs = {std::as_bytes(std::span(stored))};
    }
    const Device device = must(Device::open(api, 0, options));
    run(device);
    const std::vector<std::byte> pack = must(device.export_pack());
    std::ofstream(path, std::ios::binary)
        .write(reinterpret_cast<const char *>(pack.data()), std::ssize(pack));
}

} // namespace

int main(int argc, char **argv) {
    for (const DeviceInfo &device : list_devices()) {
        if (device.index == 0 && argc > 1) {
            run_with_pack(device.api, std::filesystem::path(argv[1]) / name_of(device.api));
        } else if (device.index == 0) {
            run(must(Device::open(device.api)));
        }
    }
}
