#include "harness/rig.h"

#include <algorithm>
#include <cstring>
#include <format>

#include "support/errors.h"

namespace trefoil::tools {
namespace {

constexpr int64_t guard_bytes = 256;
constexpr std::byte poison{0xff};

/// Calls visit(offset in the buffer, offset in a dense array, bytes) for each row of a placed view.
template <class Visit> void each_row(const Tensor &view, Visit visit) {
    const int rank = view.rank();
    const std::size_t element = size_of(view.dtype);
    const std::size_t bytes = (rank > 0 ? view.shape[rank - 1] : 1) * element;
    const std::size_t pitch = rank > 1 ? view.strides[rank - 2] * element : 0;
    for (std::size_t row = 0, all = view.elements() * element; row * bytes < all; row++) {
        visit(view.offset + row * pitch, row * bytes, bytes);
    }
}

} // namespace

Rig::Rig(const Device &device, Placement placement)
    : device(device), stream(must(Stream::create(device))), placement_(placement) {}

Rig::Placed Rig::place(DType dtype, const Shape &shape, const Input &contents, bool dense) {
    Shape strides(shape.size());
    int64_t elements = 1;
    for (auto axis = std::ssize(shape) - 1; axis >= 0; axis--) {
        strides[axis] = elements;
        elements *= shape[axis] + (axis + 1 == std::ssize(shape) && !dense ? placement_.pad : 0);
    }
    const auto element = static_cast<int64_t>(size_of(dtype));
    const int64_t start = guard_bytes + placement_.offset * element;
    const int64_t bytes = start + elements * element + guard_bytes;
    const Buffer &buffer = buffers_.emplace_back(must(device.allocate(bytes)));

    Placed placed{Tensor(buffer, dtype, Dims(shape), Dims(strides), start),
                  Tensor(buffer, DType::u8, {bytes}), std::vector(bytes, poison)};
    if (contents) {
        each_row(placed.view, [&](std::size_t at, std::size_t from, std::size_t count) {
            std::memcpy(&placed.image[at], &contents->bytes[from], count);
        });
    }
    must(stream.upload(placed.whole, placed.image));
    return placed;
}

Tensor Rig::input(const Input &array, bool dense) {
    if (!array) {
        return {};
    }
    const auto [entry, is_new] = inputs_.try_emplace({array, dense});
    Placed &first = entry->second;
    if (is_new) {
        first = place(array->dtype, array->shape, array, dense);
        first.image = std::vector<std::byte>();
        return first.view;
    }
    const Buffer &buffer = buffers_.emplace_back(must(device.allocate(first.whole.elements())));
    must(stream.copy(Tensor(buffer, DType::u8, first.whole.shape), first.whole));
    return {buffer, first.view.dtype, first.view.shape, first.view.strides, first.view.offset};
}

Tensor Rig::output(const std::string &name, DType dtype, const Shape &shape, const Input &initial,
                   bool dense) {
    if (!outputs_.contains(name)) {
        outputs_.emplace(name, place(dtype, shape, initial, dense));
    }
    return outputs_.at(name).view;
}

PackedWeights Rig::packed(const WeightFormat &format, int64_t count) {
    const auto bytes =
        4 * divide_up(count * static_cast<int64_t>(must(packed_size(format))), 4) + 2 * guard_bytes;
    const Buffer &buffer = buffers_.emplace_back(must(device.allocate(bytes)));
    must(stream.fill(Tensor(buffer, DType::u8, {bytes}), UINT32_MAX));
    return PackedWeights::stack(buffer, format, count,
                                guard_bytes - (format.raw ? 2 * (placement_.offset % 8) : 0));
}

KvCache &Rig::cache(const KvCacheDesc &desc) {
    return caches_.emplace_back(must(KvCache::create(device, desc)));
}

void Rig::reset_outputs() {
    for (const auto &[name, placed] : outputs_) {
        must(stream.upload(placed.whole, placed.image));
    }
}

std::map<std::string, Array> Rig::read_outputs() {
    std::map<std::string, Array> arrays;
    for (const auto &[name, placed] : outputs_) {
        std::vector<std::byte> image(placed.image.size());
        must(stream.download(image, placed.whole));
        Array array(placed.view.dtype, Shape(placed.view.shape.begin(), placed.view.shape.end()));
        each_row(placed.view, [&](std::size_t at, std::size_t to, std::size_t count) {
            std::memcpy(&array.bytes[to], &image[at], count);
            std::fill_n(&image[at], count, poison);
        });
        const auto stray = std::ranges::find_if(image, [](std::byte value) { return value != poison; });
        if (stray != image.end()) {
            throw std::runtime_error(
                std::format("a byte outside {} was written, {} bytes from its start", name,
                            stray - image.begin() - static_cast<int64_t>(placed.view.offset)));
        }
        arrays.emplace(name, std::move(array));
    }
    return arrays;
}

} // namespace trefoil::tools
