#include "trefoil/kv_cache.h"

#include "ops/kv_cache_state.h"
#include "runtime/access.h"

namespace trefoil {
namespace {

using detail::KvCacheState;
using detail::KvPart;

template <class Body>
auto on_stream(const std::shared_ptr<KvCacheState> &state, const Stream &stream, Body body) {
    return detail::guarded("kv cache", [&] {
        detail::live(state).check_stream(stream);
        return body();
    });
}

} // namespace

Result<KvCache> KvCache::create(const Device &device, const KvCacheDesc &desc) {
    return detail::guarded("kv cache", [&] {
        KvCache cache;
        cache.state_ = std::make_shared<KvCacheState>(device, desc);
        return cache;
    });
}

KvCache KvCache::share() const {
    KvCache other;
    other.state_ = state_;
    return other;
}

Result<KvCache> KvCache::fork(Stream &stream) {
    return on_stream(state_, stream, [&] {
        KvCache other;
        other.state_ = std::make_shared<KvCacheState>(*state_, stream);
        return other;
    });
}

Status KvCache::append(Stream &stream, const Tensor &k, const Tensor &v) {
    return on_stream(state_, stream, [&] { state_->append(stream, k, v); });
}

Status KvCache::extend(Stream &stream, int64_t tokens) {
    return on_stream(state_, stream, [&] { state_->extend(stream, tokens); });
}

Status KvCache::store(Stream &stream, int layer, const Tensor &k, const Tensor &v) {
    return on_stream(state_, stream, [&] { state_->store(stream, layer, k, v); });
}

Status KvCache::truncate(Stream &stream, int64_t length) {
    return on_stream(state_, stream, [&] { state_->truncate(stream, length); });
}

Status KvCache::keep(Stream &stream, int64_t tail, const std::vector<Span> &spans) {
    return on_stream(state_, stream, [&] { state_->keep(stream, tail, spans); });
}

Status KvCache::reserve(Stream &stream, int64_t capacity) {
    return on_stream(state_, stream, [&] { state_->reserve(stream, capacity); });
}

int64_t KvCache::length() const { return state_->length(); }
int64_t KvCache::capacity() const { return state_->capacity(); }
int64_t KvCache::generation() const { return state_->generation(); }
Tensor KvCache::keys(int layer) const { return state_->by_token(layer, KvPart::k); }
Tensor KvCache::values(int layer) const { return state_->by_token(layer, KvPart::v); }
Tensor KvCache::key_scales(int layer) const { return state_->by_token(layer, KvPart::k_scale); }
Tensor KvCache::value_scales(int layer) const { return state_->by_token(layer, KvPart::v_scale); }
Tensor KvCache::page_table(int layer) const { return state_->page_table(layer); }
Tensor KvCache::lengths() const { return state_->lengths(); }
Tensor KvCache::slots(int layer) const { return state_->slots(layer); }

KvCache::Rows KvCache::rows(int layer) const {
    return {state_->by_slot(layer, KvPart::k), state_->by_slot(layer, KvPart::v),
            state_->by_slot(layer, KvPart::k_scale), state_->by_slot(layer, KvPart::v_scale)};
}

} // namespace trefoil
