#include "ggml-backend/script.h"

#include <algorithm>
#include <numeric>

#include "ggml-backend/storage.h"

namespace trefoil::ggml {

void Script::begin(std::string_view kind, const std::vector<const ggml_tensor *> &nodes) {
    reserved_ = 0;
    subject_ = kind;
    for (const ggml_tensor *node : nodes) {
        append_signature(subject_, node);
        append_bytes(subject_, node->src[0] != nullptr && is_packed(node->src[0]));
    }
}

std::pair<const Buffer &, std::size_t> Script::place_of(const ggml_tensor *tensor) const {
    if (mode_ == Mode::check) {
        return {session_.nowhere, tensor->view_offs};
    }
    return {storage_of(tensor).memory, offset_of(tensor)};
}

Tensor Script::view(const ggml_tensor *tensor) const {
    const DType dtype = dtype_of(tensor);
    const std::size_t size = size_of(dtype);
    const auto [buffer, offset] = place_of(tensor);
    Tensor made(buffer, dtype, {1, 1, 1, 1}, {0, 0, 0, 1}, offset);
    need(offset % size == 0, "whole elements");
    for (int axis = 0; axis < 4; axis++) {
        if (tensor->ne[axis] != 1) {
            need(tensor->nb[axis] % size == 0, "whole elements");
            made.shape[3 - axis] = tensor->ne[axis];
            made.strides[3 - axis] = static_cast<int64_t>(tensor->nb[axis] / size);
            need(std::max(made.shape[3 - axis], made.strides[3 - axis]) <= max_extent, "smaller axes");
        }
    }
    if (dtype == DType::u8) {
        need(tensor->nb[0] == ggml_type_size(tensor->type), "contiguous blocks");
        made.shape[3] = static_cast<int64_t>(ggml_row_size(tensor->type, tensor->ne[0]));
        made.strides[3] = 1;
    }
    return made;
}

Tensor Script::rows(const ggml_tensor *tensor) const {
    const Tensor made = view(tensor);
    need(made.strides[3] == 1, "contiguous rows");
    return made;
}

bool Script::is_packed(const ggml_tensor *tensor) const {
    return mode_ == Mode::build && ggml::is_packed(tensor);
}

PackedWeights Script::weights(const ggml_tensor *tensor, int64_t batch) {
    const std::optional<WeightFormat> known = format_of(tensor);
    need(known.has_value(), "another type of weights");
    WeightFormat format = known.value();
    const int64_t count = tensor->ne[2];
    const Tensor matrices = rows(tensor).select(0, batch);
    if (is_packed(tensor) || ggml_is_quantized(tensor->type)) {
        format.raw = !is_packed(tensor);
        need(matrices.dense() && matrices.offset % 2 == 0 && (count == 1 || tensor->nb[2] % 2 == 0),
             "dense blocks from an even address");
        return PackedWeights::stack(place_of(tensor).first, format, count, matrices.offset);
    }
    const auto [buffer, offset] = reserve(count * must(packed_size(format)));
    const PackedWeights stack = PackedWeights::stack(buffer, format, count, offset);
    const auto pack = op(PackDesc{format});
    for (int64_t i = 0; i < count; i++) {
        run(pack, {.w = matrices.select(0, i), .packed = stack.expert(i)});
    }
    return stack;
}

std::pair<const Buffer &, std::size_t> Script::reserve(std::size_t bytes) {
    const std::size_t offset = reserved_;
    reserved_ += GGML_PAD(bytes, 256);
    if (mode_ == Mode::check) {
        return {session_.nowhere, offset};
    }
    if (!session_.temporary || session_.temporary->size() < reserved_) {
        outgrown_.push_back(session_.temporary);
        session_.temporary =
            std::make_shared<Buffer>(must(session_.device.allocate(reserved_ + reserved_ / 2)));
    }
    return {*session_.temporary, offset};
}

Tensor Script::temporary(DType dtype, const Dims &shape) {
    const auto [buffer, offset] = reserve(std::ranges::fold_left(shape, size_of(dtype), std::multiplies()));
    return {buffer, dtype, shape, offset};
}

Tensor Script::counting(int64_t count) {
    std::vector<int32_t> values(count);
    std::ranges::iota(values, 0);
    return constant(DType::i32, std::as_bytes(std::span(values)));
}

Tensor Script::constant(DType dtype, std::span<const std::byte> bytes) {
    const Dims shape{static_cast<int64_t>(bytes.size() / size_of(dtype))};
    if (mode_ == Mode::check) {
        return {session_.nowhere, dtype, shape};
    }
    const auto [entry, is_new] =
        constants_.try_emplace({reinterpret_cast<const char *>(bytes.data()), bytes.size()});
    if (is_new) {
        entry->second = must(session_.device.allocate(bytes.size()));
        must(session_.stream.upload({entry->second, dtype, shape}, bytes));
    }
    return {entry->second, dtype, shape};
}

Recording Script::record() {
    Stream &stream = session_.stream;
    must(stream.begin_recording());
    try {
        for (const auto &call : calls_) {
            call(stream);
        }
    } catch (...) {
        std::ignore = stream.end_recording();
        throw;
    }
    return must(stream.end_recording());
}

} // namespace trefoil::ggml
