// The weight importers' view of a checkpoint: its format, its g_idx and its tensors' types and shapes.
#include <algorithm>
#include <cstdlib>

#include "harness/idle_device.h"
#include "support/errors.h"
#include "trefoil/trefoil.h"

namespace trefoil::tools {
namespace {

class Source {
  public:
    explicit Source(std::span<const uint8_t> bytes) : rest_(bytes) {}

    int byte() {
        const int value = rest_.empty() ? 0 : rest_.front();
        rest_ = rest_.subspan(rest_.empty() ? 0 : 1);
        return value;
    }
    /// Small, or near a power of two of any size.
    int64_t size() {
        const int first = byte();
        return first < 128
                   ? first
                   : static_cast<int64_t>((uint64_t{1} << first % 64) + first / 64 % 2 * (byte() - 2));
    }
    /// One value past the last may come too.
    template <class Enum> Enum up_to(Enum last) {
        return static_cast<Enum>(byte() % (static_cast<int>(last) + 2));
    }

    Tensor tensor(const Buffer &buffer) {
        const int rank = byte() % 4;
        Dims shape{size(), size(), size()};
        shape.rank = rank;
        return rank == 0 ? Tensor() : Tensor(buffer, up_to(DType::u8), shape);
    }

  private:
    std::span<const uint8_t> rest_;
};

/// A stray exception from the standard library would come back as a lost device.
template <class T> bool accepted(const Result<T> &result) {
    if (!result && result.error().code == ErrorCode::device_lost) {
        std::abort();
    }
    return result.has_value();
}

void pack_and_unpack(Source source) {
    static const Device device = IdleDevice{}.open();
    static const Buffer buffer = must(device.allocate(1 << 26));
    PackDesc desc{
        .format = {.type = source.up_to(WeightType::mxfp4),
                   .n = source.size(),
                   .k = source.size(),
                   .group = source.size(),
                   .scale_dtype = source.up_to(DType::u8),
                   .zero = source.up_to(Zero::real),
                   .fixed_zero = source.byte() % 2 == 0 ? std::nullopt : std::optional(source.byte() - 1),
                   .offset = source.byte() % 2 == 1,
                   .permuted = source.byte() % 2 == 1,
                   .raw = source.byte() % 2 == 1},
        .container = source.up_to(Container::gpt_oss),
        .scale_rows = source.size(),
        .g_idx = std::vector<int32_t>(source.byte())};
    std::ranges::generate(desc.g_idx, [&] { return static_cast<int32_t>(source.size()); });
    const Pack::Args args{source.tensor(buffer), source.tensor(buffer), source.tensor(buffer),
                          source.tensor(buffer), PackedWeights(buffer, desc.format)};
    Stream stream = must(Stream::create(device));
    const auto encode = [&](const auto &op) { return accepted(op) && accepted(op->encode(stream, args)); };
    encode(Pack::create(device, desc));
    encode(Unpack::create(device, {desc.format, desc.container, desc.scale_rows}));
}

} // namespace
} // namespace trefoil::tools

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, std::size_t size) {
    trefoil::tools::pack_and_unpack(trefoil::tools::Source({data, size}));
    return 0;
}
