#include "ops/kv_cache_storage.h"

#include <algorithm>
#include <ranges>

#include "cache/args.h"
#include "runtime/access.h"

namespace trefoil::detail {

TREFOIL_KERNEL_ARGS(MoveArgs, MOVE_ARGS);

namespace {

constexpr int move_threads = 128;
/// Longer lists go in pieces, so that moving rows needs no new memory and cannot fail for lack of it.
constexpr int64_t moves_at_once = 8192;

template <class T> T unwrap(Result<T> result) {
    if (!result) {
        throw Failure(std::move(result.error()));
    }
    if constexpr (!std::is_void_v<T>) {
        return std::move(*result);
    }
}

int64_t widest_words(const KvLayout &layout) {
    return std::ranges::max(layout.parts, {}, &KvLayout::Part::words).words;
}

/// The words of one part that a buffer can hold.
int64_t buffer_words(const KvLayout &layout) {
    return static_cast<int64_t>(std::min<uint64_t>(layout.device->capabilities.max_allocation, saturated) /
                                4);
}

} // namespace

KvLayout::KvLayout(const Device &owner, const KvCacheDesc &desc)
    : device(Access::state(owner).shared_from_this()), batch(desc.batch), kv_heads(desc.kv_heads) {
    const KvEncoding encoding("", desc.format, desc.dtype, DType::f16);
    for (const int64_t width : {encoding.width("dim", desc.dim), encoding.width("dim_v", desc.dim_v)}) {
        parts.push_back(
            {encoding.dtype(), width, ceil_div(width * static_cast<int64_t>(size_of(encoding.dtype())), 4)});
    }
    parts.resize(encoding.has_scales() ? 4 : 2, {DType::f32, 1, 1});
    require_countable("words in the heads of a token", kv_heads * widest_words(*this));

    for (const auto &[part, dim] : {std::pair{KvPart::k, desc.dim}, {KvPart::v, desc.dim_v}}) {
        for (const DType from : {DType::f32, DType::f16, DType::bf16}) {
            const ScatterDesc scatter{.width = dim,
                                      .dtype = from,
                                      .out_dtype = when(desc.format == KvFormat::floats, encoding.dtype()),
                                      .out_format = desc.format};
            scatters.emplace(std::pair{part, from}, unwrap(Scatter::create(owner, scatter)));
        }
    }
    mover = device->compile(kernel<MoveArgs>("cache/move.k", move_threads, {}));
}

int64_t KvLayout::max_slots() const {
    return std::min(buffer_words(*this) / kv_heads / widest_words(*this),
                    max_extent / std::max(parts[0].stride(), parts[1].stride()));
}

KvStorage::KvStorage(std::shared_ptr<const KvLayout> layout, int layers, int64_t slots)
    : layout_(std::move(layout)), layers_(layers), slots_(slots), slabs_(layout_->parts.size()) {
    if (slots > layout_->max_slots()) {
        fail(ErrorCode::out_of_memory, "this capacity takes ", slots,
             " rows in a layer; the most on this device is ", layout_->max_slots());
    }
    const int64_t slot_words = layout_->kv_heads * widest_words(*layout_);
    slab_layers_ = std::min(buffer_words(*layout_) / std::max<int64_t>(slots, 1), max_extent) / slot_words;
    slab_layers_ = std::max<int64_t>(slab_layers_, 1);
    for (std::size_t part = 0; part < slabs_.size(); part++) {
        for (int64_t first = 0; first < layers; first += slab_layers_) {
            slabs_[part].push_back(Access::buffer(
                layout_->device->allocate(std::min(slab_layers_, layers - first) * layer_bytes(part))));
        }
    }
    moves_ = Access::buffer(layout_->device->allocate(moves_at_once * sizeof(RowMove)));
}

int64_t KvStorage::layer_bytes(std::size_t part) const {
    return layout_->kv_heads * slots_ * layout_->parts[part].words * 4;
}

Span KvStorage::span_of(std::size_t part, int64_t layer, int64_t layers) const {
    return {{Access::memory(slabs_[part][layer / slab_layers_]).get(),
             static_cast<std::size_t>(layer % slab_layers_ * layer_bytes(part))},
            static_cast<std::size_t>(layers * layer_bytes(part))};
}

Tensor KvStorage::view(int layer, KvPart part) const {
    const auto index = static_cast<std::size_t>(part);
    if (index >= slabs_.size()) {
        return {};
    }
    const KvLayout::Part &form = layout_->parts[index];
    const Tensor rows(slabs_[index][layer / slab_layers_], form.dtype,
                      {slots_, layout_->kv_heads, form.width}, {form.stride(), slots_ * form.stride(), 1},
                      span_of(index, layer, 1).start.offset);
    return part == KvPart::k || part == KvPart::v ? rows : rows.select(2, 0);
}

bool KvStorage::holds(const Tensor &tensor) const {
    return std::ranges::any_of(slabs_ | std::views::join, [&](const Buffer &slab) {
        return Access::memory(slab).get() == tensor.memory;
    });
}

KvStorage KvStorage::copied(Stream &stream, int64_t slots, std::span<const RowMove> moves) const {
    KvStorage copy(layout_, layers_, slots);
    copy.move_from(stream, *this, moves, short_chain);
    return copy;
}

void KvStorage::grow(Stream &stream, int64_t slots, std::span<const RowMove> moves) {
    KvStorage grown = copied(stream, slots, moves);
    grown.growths_ = growths_ + 1;
    for (const Buffer &slab : slabs_ | std::views::join) {
        Access::memory(slab)->retired = true;
    }
    *this = std::move(grown);
}

void KvStorage::move_from(Stream &stream, const KvStorage &source, std::span<const RowMove> moves,
                          int64_t chain) const {
    StreamState &state = Access::state(stream);
    for (int64_t done = 0; done < std::ssize(moves); done += moves_at_once) {
        const auto piece = moves.subspan(done, std::min(moves_at_once, std::ssize(moves) - done));
        const Span list({Access::memory(moves_).get(), 0}, piece.size_bytes());
        state.upload(list, std::as_bytes(piece));
        const int64_t chains = ceil_div(done % chain + std::ssize(piece), chain);
        // A launch takes the layers that lie in one slab on both sides.
        for (int64_t layer = 0, count = 0; layer < layers_; layer += count) {
            count = std::min({layers_ - layer, slab_layers_ - layer % slab_layers_,
                              source.slab_layers_ - layer % source.slab_layers_});
            for (std::size_t part = 0; part < slabs_.size(); part++) {
                const MoveArgs args{.source = source.span_of(part, layer, count),
                                    .moves = list,
                                    .target = span_of(part, layer, count),
                                    .planes = count * layout_->kv_heads,
                                    .words = layout_->parts[part].words,
                                    .source_rows = source.slots_,
                                    .target_rows = slots_,
                                    .count = std::ssize(piece),
                                    .chain = chain,
                                    .chain_done = done % chain};
                state.dispatch(layout_->mover, chains * ceil_div(args.planes * args.words, move_threads),
                               Arguments(layout_->mover, args));
            }
        }
    }
}

void KvStorage::store(Stream &stream, int layer, const Tensor &k, const Tensor &v,
                      const Tensor &slots) const {
    const int64_t tokens = k.shape[1];
    for (const auto &[x, part, scale] :
         {std::tuple{k, KvPart::k, KvPart::k_scale}, {v, KvPart::v, KvPart::v_scale}}) {
        const Tensor joined = x.reshape({x.shape[0] * tokens, x.shape[2], x.shape[3]});
        // Sequences that do not follow each other in memory take a launch each.
        const bool together = joined.fault == nullptr;
        for (int64_t sequence = 0; sequence < (together ? 1 : x.shape[0]); sequence++) {
            unwrap(
                layout_->scatters.at({part, x.dtype})
                    .encode(stream, {.x = together ? joined : x.select(0, sequence),
                                     .indices = together ? slots : slots.slice(0, sequence * tokens, tokens),
                                     .out = view(layer, part),
                                     .scale = view(layer, scale)}));
        }
    }
}

bool DeviceInts::reserve(DeviceState &device, int64_t count) {
    if (count <= size_) {
        return false;
    }
    Buffer grown = Access::buffer(device.allocate(count * sizeof(int32_t)));
    retire();
    buffer_ = std::move(grown);
    size_ = count;
    growths_++;
    return true;
}

void DeviceInts::retire() const {
    if (const auto &memory = Access::memory(buffer_)) {
        memory->retired = true;
    }
}

void DeviceInts::upload(Stream &stream, int64_t first, std::span<const int32_t> values) const {
    Access::state(stream).upload(view({size_}).slice(0, first, std::ssize(values)), std::as_bytes(values));
}

void DeviceInts::fill(Stream &stream, int64_t count, int32_t value) const {
    Access::state(stream).fill(view({count}), static_cast<uint32_t>(value));
}

} // namespace trefoil::detail
