#include "ggml-backend/storage.h"

#include <algorithm>
#include <bit>

#include <ggml-impl.h>

#include "ggml-backend/script.h"

namespace trefoil::ggml {
namespace {

constexpr std::uintptr_t base_address = 0x1000; ///< ggml wants addresses, and takes null for none.
constexpr std::size_t alignment = 256;

Storage &storage_in(ggml_backend_buffer_t buffer) { return *static_cast<Storage *>(buffer->context); }
Card &card_of(ggml_backend_buffer_type_t type) { return *static_cast<Card *>(type->context); }

Tensor bytes_of(const Buffer &buffer, std::size_t offset, std::size_t size) {
    return {buffer, DType::u8, {static_cast<int64_t>(size)}, offset};
}

/// What a tensor would take once packed, if it may be weights. Floats get little more room than they have,
/// since every input and cache is such a tensor too.
std::optional<std::size_t> packed_room(const ggml_tensor *tensor) {
    const std::optional<WeightFormat> format = format_of(tensor);
    if (!format || tensor->op != GGML_OP_NONE || tensor->view_src != nullptr || tensor->ne[3] != 1 ||
        !ggml_is_contiguous(tensor) || ggml_is_empty(tensor)) {
        return std::nullopt;
    }
    const std::size_t room = packed_size(*format).value_or(0) * tensor->ne[2];
    return room > 0 && (ggml_is_quantized(tensor->type) || room <= ggml_nbytes(tensor) / 4 * 5)
               ? std::optional(room)
               : std::nullopt;
}

/// Unpacks whatever overlaps a range.
void make_raw(Session &session, Storage &storage, std::size_t offset, std::size_t size) {
    for (auto entry = storage.packed.begin(); entry != storage.packed.end();) {
        const auto &[start, weights] = *entry;
        if (start >= offset + size || start + weights.raw_bytes <= offset) {
            ++entry;
            continue;
        }
        session.graphs.clear();
        const Buffer staging = must(session.device.allocate(weights.raw_bytes));
        const Unpack unpack = must(Unpack::create(session.device, {weights.format}));
        const PackedWeights stack =
            PackedWeights::stack(storage.memory, weights.format, weights.count, start);
        for (int64_t i = 0; i < weights.count; i++) {
            must(unpack.encode(session.stream, {.w = raw_matrix(staging, weights.format,
                                                                weights.raw_bytes / weights.count, i),
                                                .packed = stack.expert(i)}));
        }
        must(session.stream.copy(bytes_of(storage.memory, start, weights.raw_bytes),
                                 bytes_of(staging, 0, weights.raw_bytes)));
        entry = storage.packed.erase(entry);
        must(session.stream.finish());
    }
}

void pack(Session &session, const std::set<const ggml_tensor *> &tensors) {
    session.graphs.clear();
    Script script(session, Script::Mode::build);
    std::vector<Pending<PackDesc>> packs;
    std::size_t largest = 0;
    for (const ggml_tensor *tensor : tensors) {
        script.begin("pack", {tensor});
        packs.push_back(script.op(PackDesc{format_of(tensor).value()}));
        largest = std::max(largest, ggml_nbytes(tensor));
    }
    const Buffer staging = must(session.device.allocate(largest));
    auto next = packs.begin();
    for (const ggml_tensor *tensor : tensors) {
        const Pack &op = next++->get();
        Storage &storage = storage_of(tensor);
        const Storage::Packed weights{format_of(tensor).value(), tensor->ne[2], ggml_nbytes(tensor)};
        const PackedWeights stack =
            PackedWeights::stack(storage.memory, weights.format, weights.count, offset_of(tensor));
        must(session.stream.copy(bytes_of(staging, 0, weights.raw_bytes),
                                 bytes_of(storage.memory, offset_of(tensor), weights.raw_bytes)));
        for (int64_t i = 0; i < weights.count; i++) {
            must(op.encode(session.stream, {.w = raw_matrix(staging, weights.format, tensor->nb[2], i),
                                            .packed = stack.expert(i)}));
        }
        storage.packed[offset_of(tensor)] = weights;
    }
    must(session.stream.finish());
}

/// Calls `work` on raw bytes of a buffer, in pieces that a view can hold. ggml has no way to hear of a
/// failure.
template <class Work> void on_bytes(Storage &storage, std::size_t offset, std::size_t size, Work work) {
    constexpr std::size_t piece = std::size_t{1} << 28;
    try {
        storage.card.with_session([&](Session &session) {
            make_raw(session, storage, offset, size);
            for (std::size_t done = 0; done < size; done += piece) {
                work(session.stream, bytes_of(storage.memory, offset + done, std::min(piece, size - done)),
                     done);
            }
        });
    } catch (const std::exception &failure) {
        GGML_ABORT("%s: %s", storage.card.name.c_str(), failure.what());
    }
}

void set_bytes(Storage &storage, std::size_t offset, std::size_t size, uint8_t value) {
    on_bytes(storage, offset, size, [&](Stream &stream, const Tensor &bytes, std::size_t) {
        if (bytes.offset % 4 == 0 && bytes.elements() % 4 == 0) {
            must(stream.fill(bytes, value * 0x01010101U));
        } else {
            must(stream.upload(bytes, std::vector(bytes.elements(), std::byte{value})));
        }
    });
}

void free_buffer(ggml_backend_buffer_t buffer) {
    const std::unique_ptr<Storage> storage(&storage_in(buffer));
    storage->card.with_session([](Session &session) {
        // Recordings and queued work keep their buffers alive.
        session.graphs.clear();
        if (const Status finished = session.stream.finish(); !finished) {
            GGML_LOG_ERROR("Trefoil: %s\n", finished.error().message.c_str());
        }
    });
}

constexpr ggml_backend_buffer_i buffer_interface{
    .free_buffer = free_buffer,
    .get_base = [](ggml_backend_buffer_t) { return std::bit_cast<void *>(base_address); },
    .memset_tensor =
        [](ggml_backend_buffer_t buffer, ggml_tensor *tensor, uint8_t value, std::size_t offset,
           std::size_t size) { set_bytes(storage_in(buffer), offset_of(tensor) + offset, size, value); },
    .set_tensor =
        [](ggml_backend_buffer_t buffer, ggml_tensor *tensor, const void *data, std::size_t offset,
           std::size_t size) {
            on_bytes(storage_in(buffer), offset_of(tensor) + offset, size,
                     [&](Stream &stream, const Tensor &to, std::size_t done) {
                         must(stream.upload(
                             to, std::span(static_cast<const std::byte *>(data) + done, to.elements())));
                     });
        },
    .get_tensor =
        [](ggml_backend_buffer_t buffer, const ggml_tensor *tensor, void *data, std::size_t offset,
           std::size_t size) {
            on_bytes(storage_in(buffer), offset_of(tensor) + offset, size,
                     [&](Stream &stream, const Tensor &from, std::size_t done) {
                         must(stream.download(
                             std::span(static_cast<std::byte *>(data) + done, from.elements()), from));
                     });
        },
    .clear = [](ggml_backend_buffer_t buffer,
                uint8_t value) { set_bytes(storage_in(buffer), 0, buffer->size, value); },
};

ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type, std::size_t size) {
    Card &card = card_of(type);
    try {
        Buffer memory =
            card.with_session([&](Session &session) { return must(session.device.allocate(size)); });
        return ggml_backend_buffer_init(type, buffer_interface, new Storage{card, std::move(memory)}, size);
    } catch (const std::exception &failure) {
        GGML_LOG_ERROR("%s: %s\n", card.name.c_str(), failure.what());
        return nullptr;
    }
}

std::size_t largest_buffer(ggml_backend_buffer_type_t type) {
    try {
        return card_of(type).with_session(
            [](Session &session) { return session.device.capabilities().max_allocation; });
    } catch (const std::exception &) {
        return SIZE_MAX; // The device cannot be opened, as allocate will say.
    }
}

bool is_in_weights(const ggml_tensor *tensor) {
    return tensor != nullptr && tensor->buffer->usage == GGML_BACKEND_BUFFER_USAGE_WEIGHTS;
}

} // namespace

ggml_backend_buffer_type buffer_type_of(Card &card) {
    return {.iface = {.get_name = [](ggml_backend_buffer_type_t type) { return card_of(type).name.c_str(); },
                      .alloc_buffer = allocate,
                      .get_alignment = [](ggml_backend_buffer_type_t) { return alignment; },
                      .get_max_size = largest_buffer,
                      .get_alloc_size =
                          [](ggml_backend_buffer_type_t, const ggml_tensor *tensor) {
                              return std::max(ggml_nbytes(tensor), packed_room(tensor).value_or(0));
                          }},
            .device = &card.device,
            .context = &card};
}

Storage &storage_of(const ggml_tensor *tensor) { return storage_in(tensor->buffer); }

std::size_t offset_of(const ggml_tensor *tensor) {
    return std::bit_cast<std::uintptr_t>(tensor->data) - base_address;
}

bool is_packed(const ggml_tensor *tensor) {
    return tensor->view_src == nullptr && is_in_weights(tensor) &&
           storage_of(tensor).packed.contains(offset_of(tensor));
}

void settle_weights(Session &session, std::span<const ggml_tensor *const> nodes) {
    std::set<const ggml_tensor *> wanted;
    const auto keep_raw = [&](const ggml_tensor *tensor) {
        if (is_in_weights(tensor)) {
            const ggml_tensor *whole = tensor->view_src != nullptr ? tensor->view_src : tensor;
            storage_of(whole).kept_raw.insert(offset_of(whole));
            make_raw(session, storage_of(whole), offset_of(whole), ggml_nbytes(whole));
        }
    };
    for (const ggml_tensor *node : nodes) {
        const bool reads_packed = (node->op == GGML_OP_MUL_MAT && ggml_is_contiguous_rows(node->src[1])) ||
                                  node->op == GGML_OP_MUL_MAT_ID ||
                                  (node->op == GGML_OP_GET_ROWS && node->src[0]->ne[2] == 1);
        if (reads_packed && is_in_weights(node->src[0]) && packed_room(node->src[0])) {
            wanted.insert(node->src[0]);
        } else {
            keep_raw(node->src[0]);
        }
        std::ranges::for_each(std::span(node->src).subspan(1), keep_raw);
        keep_raw(node);
    }
    std::erase_if(wanted, [](const ggml_tensor *tensor) {
        return is_packed(tensor) || storage_of(tensor).kept_raw.contains(offset_of(tensor));
    });
    if (!wanted.empty()) {
        pack(session, wanted);
    }
}

} // namespace trefoil::ggml
