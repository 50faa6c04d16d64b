// What a KvCache handle points to: the tokens' count, and the rules of each call.
#pragma once

#include "ops/kv_cache_placement.h"

namespace trefoil::detail {

class KvCacheState {
  public:
    KvCacheState(const Device &device, const KvCacheDesc &desc);
    /// A fork.
    KvCacheState(KvCacheState &from, Stream &stream);

    void check_stream(const Stream &stream) const;
    void append(Stream &stream, const Tensor &k, const Tensor &v);
    void extend(Stream &stream, int64_t tokens);
    void store(Stream &stream, int layer, const Tensor &k, const Tensor &v);
    void truncate(Stream &stream, int64_t length);
    void keep(Stream &stream, int64_t tail, const std::vector<KvCache::Span> &spans);
    void reserve(Stream &stream, int64_t capacity);

    [[nodiscard]] int64_t length() const { return length_; }
    [[nodiscard]] int64_t capacity() const { return desc_.capacity; }
    [[nodiscard]] int64_t generation() const;
    [[nodiscard]] Tensor lengths() const { return {lengths_, DType::i32, {desc_.batch}}; }
    [[nodiscard]] Tensor by_slot(int layer, KvPart part) const;
    [[nodiscard]] Tensor by_token(int layer, KvPart part) const;
    [[nodiscard]] Tensor page_table(int layer) const;
    [[nodiscard]] Tensor slots(int layer) const;

  private:
    /// The layers that have one window. They share their slots.
    struct Group {
        int window;
        std::unique_ptr<KvPlacement> placement;
        DeviceInts new_slots;
    };
    struct Place {
        std::size_t group;
        int layer; ///< Within it.
    };

    [[nodiscard]] const Group *group_of(int layer) const;
    /// Capacities are multiples of this.
    [[nodiscard]] int64_t step() const { return desc_.page > 0 ? desc_.page : 1; }
    [[nodiscard]] int64_t max_capacity() const;
    void add_group(int window, std::unique_ptr<KvPlacement> placement);
    /// Returns whether the slots have moved, and so must be written again.
    bool reserve_slots(Group &group) const;
    void grow(Stream &stream, int64_t needed);

    /// Returns the number of tokens.
    [[nodiscard]] int64_t check_rows(const Tensor &k, const Tensor &v) const;
    /// Refuses to cut the cache to `staying` tokens unless their window is held.
    void check_rollback(const char *name, int64_t staying) const;
    void make_room(Stream &stream, const KvWrite &write);
    /// Gives a write its slots in all layers, or changes no token.
    void claim(Stream &stream, const KvWrite &write);
    void cut(Stream &stream, int64_t length);
    void upload_slots(Stream &stream, const KvPlacement &placement, int64_t tokens,
                      const DeviceInts &to) const;
    void void_slots(Stream &stream);
    void set_length(Stream &stream, int64_t length);

    KvCacheDesc desc_;
    std::shared_ptr<const KvLayout> layout_;
    std::vector<Place> places_; ///< By layer.
    std::vector<Group> groups_;
    int64_t length_ = 0;
    int64_t new_tokens_ = 0; ///< Those that each group's new_slots name.
    Buffer lengths_;
    DeviceInts stored_slots_; ///< For a store to other tokens than those.
};

} // namespace trefoil::detail
