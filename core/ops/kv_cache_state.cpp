#include "ops/kv_cache_state.h"

#include <algorithm>
#include <ranges>

#include "runtime/access.h"

namespace trefoil::detail {
namespace {

constexpr int64_t max_tokens = 1 << 29;

/// The descriptor, checked and with its defaults filled in.
KvCacheDesc completed(KvCacheDesc desc) {
    desc.dim_v = desc.dim_v != 0 ? desc.dim_v : desc.dim;
    require_between("layers", desc.layers, 1, 1 << 16);
    require_between("batch", desc.batch, 1, 1 << 20);
    require_between("kv_heads", desc.kv_heads, 1, 1 << 16);
    require_between("dim", desc.dim, 1, 1 << 16);
    require_between("dim_v", desc.dim_v, 1, 1 << 16);
    require_between("page", desc.page, 0, max_tokens);
    require_between("rollback", desc.rollback, 0, INT32_MAX);
    require(desc.windows.empty() || std::ssize(desc.windows) == desc.layers, "windows has ",
            desc.windows.size(), " values, but there are ", desc.layers, " layers");
    desc.windows.resize(desc.layers);
    for (const int window : desc.windows) {
        require_between("a window", window, 0, INT32_MAX);
        require(window == 0 || desc.page > 0, "windows need page");
    }
    return desc;
}

} // namespace

KvCacheState::KvCacheState(const Device &device, const KvCacheDesc &desc) : desc_(completed(desc)) {
    require_between("capacity", desc.capacity, 0, max_capacity());
    desc_.capacity = round_up(desc.capacity, step());
    layout_ = std::make_shared<KvLayout>(device, desc_);
    std::map<int, Place> next; // By window.
    for (const int window : desc_.windows) {
        const auto [entry, added] = next.try_emplace(window, Place{groups_.size(), 0});
        if (added) {
            const auto layers = static_cast<int>(std::ranges::count(desc_.windows, window));
            add_group(window, desc.page == 0 ? flat_placement(layout_, layers, desc_.capacity)
                                             : paged_placement(layout_, layers, desc_.capacity,
                                                               {desc.page, window, desc.rollback}));
        }
        places_.push_back(entry->second);
        entry->second.layer++;
    }
    lengths_ =
        Access::buffer(layout_->device->allocate_with(std::vector<std::byte>(desc.batch * sizeof(int32_t))));
}

KvCacheState::KvCacheState(KvCacheState &from, Stream &stream)
    : desc_(from.desc_), layout_(from.layout_), places_(from.places_),
      lengths_(Access::buffer(layout_->device->allocate(from.lengths_.size()))) {
    for (const Group &group : from.groups_) {
        add_group(group.window, group.placement->fork(stream, from.length_));
    }
    set_length(stream, from.length_);
    from.void_slots(stream);
}

void KvCacheState::add_group(int window, std::unique_ptr<KvPlacement> placement) {
    reserve_slots(groups_.emplace_back(Group{window, std::move(placement), {}}));
}

/// Room for any step that fits without growth, so that the slots move only when something else does.
bool KvCacheState::reserve_slots(Group &group) const {
    return group.new_slots.reserve(
        *layout_->device, std::min(desc_.batch * desc_.capacity, group.placement->storage().slots()));
}

int64_t KvCacheState::max_capacity() const { return max_tokens / step() * step(); }

void KvCacheState::check_stream(const Stream &stream) const {
    require(&Access::state(stream).device() == layout_->device.get(), "the stream is on another device");
    Access::state(stream).require_not_recording();
}

int64_t KvCacheState::check_rows(const Tensor &k, const Tensor &v) const {
    Operands operands(*layout_->device);
    operands.input("k", k, k.dtype, {desc_.batch, any, desc_.kv_heads, desc_.dim});
    operands.input("v", v, v.dtype, {desc_.batch, k.shape[1], desc_.kv_heads, desc_.dim_v});
    require_float("k", k.dtype);
    require_float("v", v.dtype);
    require_countable("heads in all tokens", k.elements() / desc_.dim);
    for (const Group &group : groups_) {
        const KvStorage &storage = group.placement->storage();
        require(!storage.holds(k) && !storage.holds(v), "k and v must not be views of the cache itself");
    }
    return k.shape[1];
}

void KvCacheState::check_rollback(const char *name, int64_t staying) const {
    for (const Group &group : groups_) {
        const int64_t oldest = group.placement->oldest();
        require(oldest == 0 || staying >= oldest + group.window, name, " leaves ", staying,
                " tokens in place, which is past the rollback: with a window of ", group.window,
                " the least is ", oldest + group.window);
    }
}

void KvCacheState::reserve(Stream &stream, int64_t capacity) {
    require_between("capacity", capacity, 0, max_capacity());
    capacity = round_up(capacity, step());
    for (const Group &group : groups_) {
        group.placement->reserve(stream, length_, capacity);
        upload_slots(stream, *group.placement, new_tokens_, group.new_slots); // Flat storage renumbers them.
    }
    desc_.capacity = std::max(desc_.capacity, capacity);
    make_room(stream, {length_, length_, length_});
}

/// Doubles the capacity, or comes as near to that as memory allows.
void KvCacheState::grow(Stream &stream, int64_t needed) {
    for (int64_t spare = std::clamp(2 * desc_.capacity, needed, max_capacity()) - needed;; spare /= 4) {
        try {
            reserve(stream, needed + spare);
            return;
        } catch (const Failure &failure) {
            if (spare == 0 || failure.error.code != ErrorCode::out_of_memory) {
                throw;
            }
        }
    }
}

void KvCacheState::append(Stream &stream, const Tensor &k, const Tensor &v) {
    require(desc_.layers == 1, "append is for one layer, but there are ", desc_.layers,
            "; use extend and store");
    extend(stream, check_rows(k, v));
    store(stream, 0, k, v);
}

void KvCacheState::extend(Stream &stream, int64_t tokens) {
    require_between("the number of new tokens", tokens, 0, max_capacity() - length_);
    const KvWrite write{length_, length_ + tokens, length_};
    if (write.end > desc_.capacity) {
        grow(stream, write.end);
    }
    claim(stream, write);
    if (tokens < new_tokens_) {
        void_slots(stream);
    }
    set_length(stream, write.end);
    new_tokens_ = tokens;
    for (const Group &group : groups_) {
        upload_slots(stream, *group.placement, tokens, group.new_slots);
    }
}

void KvCacheState::store(Stream &stream, int layer, const Tensor &k, const Tensor &v) {
    require_between("layer", layer, 0, desc_.layers - 1);
    const Group &group = *group_of(layer);
    KvPlacement &placement = *group.placement;
    const int64_t tokens = check_rows(k, v);
    require_between("the number of tokens", tokens, 0, length_ - placement.oldest());
    if (tokens == 0) {
        return;
    }
    if (tokens != new_tokens_) {
        const KvWrite write{length_ - tokens, length_, length_};
        stored_slots_.reserve(*layout_->device, desc_.batch * tokens);
        placement.make_room(stream, write);
        placement.claim(stream, write);
        upload_slots(stream, placement, tokens, stored_slots_);
    }
    const DeviceInts &slots = tokens == new_tokens_ ? group.new_slots : stored_slots_;
    placement.storage().store(stream, places_[layer].layer, k, v, slots.view({desc_.batch * tokens}));
}

void KvCacheState::truncate(Stream &stream, int64_t length) {
    require_between("length", length, 0, length_);
    if (length > 0) {
        check_rollback("length", length);
    }
    cut(stream, length);
}

void KvCacheState::keep(Stream &stream, int64_t tail, const std::vector<KvCache::Span> &spans) {
    require_between("tail", tail, 0, length_);
    const int64_t start = length_ - tail;
    int64_t staying = start;
    std::vector<int64_t> moving;
    int64_t end = 0;
    for (const KvCache::Span &span : spans) {
        require_between("the start of a span", span.first, end, tail);
        require_between("the count of a span", span.count, 0, tail - span.first);
        end = span.first + span.count;
        if (start + span.first == staying) {
            staying += span.count;
        } else {
            moving.append_range(std::views::iota(start + span.first, start + end));
        }
    }
    const KvWrite write{staying, staying + std::ssize(moving), length_};
    if (write.end > 0) {
        check_rollback("tail", staying);
    }
    claim(stream, write);
    for (const Group &group : groups_) {
        std::vector<RowMove> moves;
        for (int64_t sequence = 0; sequence < desc_.batch; sequence++) {
            for (int64_t i = 0; i < std::ssize(moving); i++) {
                moves.emplace_back(group.placement->slot(sequence, moving[i]),
                                   group.placement->slot(sequence, staying + i));
            }
        }
        group.placement->storage().move(stream, moves, std::ssize(moving));
    }
    cut(stream, write.end);
}

void KvCacheState::make_room(Stream &stream, const KvWrite &write) {
    for (Group &group : groups_) {
        group.placement->make_room(stream, write);
        if (reserve_slots(group)) {
            upload_slots(stream, *group.placement, new_tokens_, group.new_slots);
        }
    }
}

void KvCacheState::claim(Stream &stream, const KvWrite &write) {
    make_room(stream, write);
    for (const Group &group : groups_) {
        group.placement->claim(stream, write);
    }
}

void KvCacheState::cut(Stream &stream, int64_t length) {
    void_slots(stream);
    for (const Group &group : groups_) {
        group.placement->truncate(length);
    }
    set_length(stream, length);
}

void KvCacheState::upload_slots(Stream &stream, const KvPlacement &placement, int64_t tokens,
                                const DeviceInts &to) const {
    std::vector<int32_t> slots(desc_.batch * tokens);
    for (int64_t i = 0; i < std::ssize(slots); i++) {
        slots[i] = static_cast<int32_t>(placement.slot(i / tokens, length_ - tokens + i % tokens));
    }
    to.upload(stream, 0, slots);
}

/// Their pages may come to be another cache's.
void KvCacheState::void_slots(Stream &stream) {
    for (const Group &group : groups_) {
        group.new_slots.fill(stream, desc_.batch * new_tokens_, -1);
    }
    new_tokens_ = 0;
}

void KvCacheState::set_length(Stream &stream, int64_t length) {
    Access::state(stream).fill(lengths(), static_cast<uint32_t>(length));
    length_ = length;
}

int64_t KvCacheState::generation() const {
    int64_t growths = 0;
    for (const Group &group : groups_) {
        growths += group.placement->growths() + group.new_slots.growths();
    }
    return growths;
}

const KvCacheState::Group *KvCacheState::group_of(int layer) const {
    return layer >= 0 && layer < desc_.layers ? &groups_[places_[layer].group] : nullptr;
}

Tensor KvCacheState::by_slot(int layer, KvPart part) const {
    const Group *group = group_of(layer);
    return group != nullptr ? group->placement->storage().view(places_[layer].layer, part) : Tensor();
}

Tensor KvCacheState::by_token(int layer, KvPart part) const {
    const Tensor rows = by_slot(layer, part);
    if (!rows) {
        return {};
    }
    const auto [outer, inner] = group_of(layer)->placement->outer_axes();
    return rows.reshape(rows.rank() == 2 ? Dims{outer, inner, desc_.kv_heads}
                                         : Dims{outer, inner, desc_.kv_heads, rows.shape[2]});
}

Tensor KvCacheState::page_table(int layer) const {
    const Group *group = group_of(layer);
    return group != nullptr ? group->placement->page_table() : Tensor();
}

Tensor KvCacheState::slots(int layer) const {
    const Group *group = group_of(layer);
    return group != nullptr ? group->new_slots.view({desc_.batch * new_tokens_}) : Tensor();
}

} // namespace trefoil::detail
