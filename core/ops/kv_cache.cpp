// Each layer has a buffer of keys and one of values, laid out [batch, head, capacity, dim], so that the keys
// which one workgroup reads follow each other in memory.
#include "trefoil/kv_cache.h"

#include <algorithm>
#include <map>

#include "ops/operands.h"
#include "runtime/access.h"
#include "runtime/stream_state.h"
#include "trefoil/elementwise.h"

namespace trefoil {
namespace detail {
namespace {

constexpr int64_t max_tokens = 1 << 29;

template <class T> T unwrap(Result<T> result) {
    if (!result) {
        throw Failure(std::move(result.error()));
    }
    if constexpr (!std::is_void_v<T>) {
        return std::move(*result);
    }
}

} // namespace

struct KvCacheState {
    KvCacheState(const Device &owner, const KvCacheDesc &wanted)
        : device(Access::state(owner).shared_from_this()), desc(wanted) {
        desc.dim_v = desc.dim_v != 0 ? desc.dim_v : desc.dim;
        require_between("layers", desc.layers, 1, 1 << 16);
        require_between("batch", desc.batch, 1, 1 << 20);
        require_between("kv_heads", desc.kv_heads, 1, 1 << 16);
        require_between("dim", desc.dim, 1, 1 << 16);
        require_between("dim_v", desc.dim_v, 1, 1 << 16);
        require_float("dtype", desc.dtype);
        for (const DType from : {DType::f32, DType::f16, DType::bf16}) {
            copies.emplace(from, std::make_shared<Elementwise>(unwrap(
                                     Elementwise::create(owner, {.dtype = from, .out_dtype = desc.dtype}))));
        }
        storage = allocate(desc.capacity);
        lengths = new_lengths();
    }

    /// A fork.
    KvCacheState(const KvCacheState &from, Stream &stream)
        : device(from.device), desc(from.desc), copies(from.copies),
          storage(from.copied(stream, from.desc.capacity)), lengths(from.new_lengths()), length(from.length) {
    }

    [[nodiscard]] Buffer new_lengths() const {
        const std::vector<int32_t> values(desc.batch, static_cast<int32_t>(length));
        return Access::buffer(device->allocate_with(std::as_bytes(std::span(values))));
    }

    /// Keys have even indices and values odd ones.
    [[nodiscard]] int64_t dim_of(std::size_t index) const { return index % 2 == 0 ? desc.dim : desc.dim_v; }

    [[nodiscard]] Tensor view(const std::vector<Buffer> &buffers, std::size_t index, int64_t capacity) const {
        return Tensor(buffers[index], desc.dtype, {desc.batch, desc.kv_heads, capacity, dim_of(index)})
            .transpose(1, 2);
    }

    /// The most tokens for which one sequence's stride stays within what ops accept.
    [[nodiscard]] int64_t max_capacity() const {
        return std::min(max_tokens, max_extent / desc.kv_heads / std::max(desc.dim, desc.dim_v));
    }

    [[nodiscard]] std::vector<Buffer> allocate(int64_t capacity) const {
        require_between("capacity", capacity, 0, max_capacity());
        std::vector<Buffer> buffers(2LL * desc.layers);
        for (std::size_t index = 0; index < buffers.size(); index++) {
            buffers[index] = Access::buffer(device->allocate(capacity * desc.batch * desc.kv_heads *
                                                             dim_of(index) * size_of(desc.dtype)));
        }
        return buffers;
    }

    void check_stream(const Stream &stream) const {
        require(&Access::state(stream).device() == device.get(), "the stream is on another device");
        Access::state(stream).require_not_recording();
    }

    void copy(Stream &stream, const Tensor &from, const Tensor &to) const {
        unwrap(copies.at(from.dtype)->encode(stream, {.a = from, .out = to}));
    }

    /// New storage with the same rows.
    [[nodiscard]] std::vector<Buffer> copied(Stream &stream, int64_t capacity) const {
        std::vector<Buffer> buffers = allocate(capacity);
        for (std::size_t index = 0; index < buffers.size(); index++) {
            copy(stream, view(storage, index, desc.capacity).slice(1, 0, length),
                 view(buffers, index, capacity).slice(1, 0, length));
        }
        return buffers;
    }

    void reserve(Stream &stream, int64_t capacity) {
        if (capacity <= desc.capacity) {
            return;
        }
        std::vector<Buffer> grown = copied(stream, capacity);
        for (const Buffer &old : storage) {
            Access::memory(old)->retired = true;
        }
        storage = std::move(grown);
        desc.capacity = capacity;
    }

    void set_length(Stream &stream, int64_t tokens) {
        unwrap(stream.fill(Tensor(lengths, DType::i32, {desc.batch}), static_cast<uint32_t>(tokens)));
        length = tokens;
    }

    void extend(Stream &stream, int64_t tokens) {
        require_between("the number of new tokens", tokens, 0, max_capacity() - length);
        if (length + tokens > desc.capacity) {
            reserve(stream, std::clamp(2 * desc.capacity, length + tokens, max_capacity()));
        }
        set_length(stream, length + tokens);
    }

    /// Rows that move pass through `staging`, since their old and new places may overlap.
    void keep(Stream &stream, int64_t tail, const std::vector<KvCache::Span> &spans) {
        require_between("tail", tail, 0, length);
        const int64_t start = length - tail;
        int64_t settled = 0; // Rows of the tail that stay where they are.
        int64_t moved = 0;
        int64_t end = 0;
        std::vector<KvCache::Span> moves;
        for (const KvCache::Span &span : spans) {
            require_between("the start of a span", span.first, end, tail);
            require_between("the count of a span", span.count, 0, tail - span.first);
            end = span.first + span.count;
            if (span.first == settled && moved == 0) {
                settled = end;
            } else {
                moves.push_back(span);
                moved += span.count;
            }
        }
        const std::size_t bytes =
            moved * desc.batch * desc.kv_heads * std::max(desc.dim, desc.dim_v) * size_of(desc.dtype);
        if (bytes > staging.size()) {
            staging = Access::buffer(device->allocate(bytes));
        }
        for (std::size_t index = 0; index < storage.size() && moved > 0; index++) {
            const Tensor rows = view(storage, index, desc.capacity);
            const Tensor staged =
                Tensor(staging, desc.dtype, {desc.batch, desc.kv_heads, moved, dim_of(index)})
                    .transpose(1, 2);
            int64_t next = 0;
            for (const auto &[first, count] : moves) {
                copy(stream, rows.slice(1, start + first, count), staged.slice(1, next, count));
                next += count;
            }
            copy(stream, staged, rows.slice(1, start + settled, moved));
        }
        set_length(stream, start + settled + moved);
    }

    /// Returns the number of tokens.
    [[nodiscard]] int64_t check_rows(const Tensor &k, const Tensor &v) const {
        Operands operands(*device);
        operands.input("k", k, k.dtype, {desc.batch, any, desc.kv_heads, desc.dim}, LastAxis::strided);
        operands.input("v", v, v.dtype, {desc.batch, k.shape[1], desc.kv_heads, desc.dim_v},
                       LastAxis::strided);
        require_float("k", k.dtype);
        require_float("v", v.dtype);
        for (const Buffer &buffer : storage) {
            const Memory *memory = Access::memory(buffer).get();
            require(k.memory != memory && v.memory != memory,
                    "k and v must not be views of the cache itself");
        }
        return k.shape[1];
    }

    void store(Stream &stream, int layer, const Tensor &k, const Tensor &v) const {
        std::size_t index = 2LL * layer;
        for (const Tensor *rows : {&k, &v}) {
            const Tensor tail =
                view(storage, index++, desc.capacity).slice(1, length - k.shape[1], k.shape[1]);
            copy(stream, *rows, tail);
        }
    }

    [[nodiscard]] Tensor layer_view(int layer, int side) const {
        return layer >= 0 && layer < desc.layers ? view(storage, 2LL * layer + side, desc.capacity)
                                                 : Tensor();
    }

    std::shared_ptr<DeviceState> device;
    KvCacheDesc desc;
    /// By the type copied from. Forks share them.
    std::map<DType, std::shared_ptr<const Elementwise>> copies;
    std::vector<Buffer> storage;
    Buffer lengths;
    int64_t length = 0;
    Buffer staging;
};

} // namespace detail

using detail::guarded;
using detail::live;

Result<KvCache> KvCache::create(const Device &device, const KvCacheDesc &desc) {
    return guarded("kv cache", [&] {
        KvCache cache;
        cache.state_ = std::make_shared<detail::KvCacheState>(device, desc);
        return cache;
    });
}

KvCache KvCache::share() const {
    KvCache other;
    other.state_ = state_;
    return other;
}

Result<KvCache> KvCache::fork(Stream &stream) const {
    return guarded("kv cache", [&] {
        live(state_).check_stream(stream);
        KvCache other;
        other.state_ = std::make_shared<detail::KvCacheState>(*state_, stream);
        return other;
    });
}

Status KvCache::append(Stream &stream, const Tensor &k, const Tensor &v) {
    return guarded("kv cache", [&] {
        live(state_).check_stream(stream);
        detail::require(state_->desc.layers == 1, "append is for one layer, but there are ",
                        state_->desc.layers, "; use extend and store");
        state_->extend(stream, state_->check_rows(k, v));
        state_->store(stream, 0, k, v);
    });
}

Status KvCache::extend(Stream &stream, int64_t tokens) {
    return guarded("kv cache", [&] {
        live(state_).check_stream(stream);
        state_->extend(stream, tokens);
    });
}

Status KvCache::store(Stream &stream, int layer, const Tensor &k, const Tensor &v) {
    return guarded("kv cache", [&] {
        live(state_).check_stream(stream);
        detail::require_between("layer", layer, 0, state_->desc.layers - 1);
        detail::require_between("the number of tokens", state_->check_rows(k, v), 0, state_->length);
        state_->store(stream, layer, k, v);
    });
}

Status KvCache::truncate(Stream &stream, int64_t length) {
    return guarded("kv cache", [&] {
        live(state_).check_stream(stream);
        detail::require_between("length", length, 0, state_->length);
        state_->set_length(stream, length);
    });
}

Status KvCache::keep(Stream &stream, int64_t tail, const std::vector<Span> &spans) {
    return guarded("kv cache", [&] {
        live(state_).check_stream(stream);
        state_->keep(stream, tail, spans);
    });
}

Status KvCache::reserve(Stream &stream, int64_t capacity) {
    return guarded("kv cache", [&] {
        live(state_).check_stream(stream);
        state_->reserve(stream, capacity);
    });
}

int64_t KvCache::length() const { return state_->length; }
int64_t KvCache::capacity() const { return state_->desc.capacity; }
Tensor KvCache::keys(int layer) const { return state_->layer_view(layer, 0); }
Tensor KvCache::values(int layer) const { return state_->layer_view(layer, 1); }
Tensor KvCache::lengths() const { return {state_->lengths, DType::i32, {state_->desc.batch}}; }

} // namespace trefoil
