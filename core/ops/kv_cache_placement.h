// Which slot holds each token, for the layers of a KvCache that have one window.
#pragma once

#include "ops/kv_cache_storage.h"

namespace trefoil::detail {

/// Tokens `first` up to `end` of each sequence are about to be written, in a cache that holds `length`.
struct KvWrite {
    int64_t first;
    int64_t end;
    int64_t length;
};

/// Only fork, reserve and make_room take memory, and they change no token. So a cache calls them for all its
/// layers before it changes any.
class KvPlacement {
  public:
    virtual ~KvPlacement() = default;

    [[nodiscard]] virtual std::unique_ptr<KvPlacement> fork(Stream &stream, int64_t length) const = 0;
    virtual void reserve(Stream &stream, int64_t length, int64_t capacity) = 0;
    /// Takes the memory that claim needs. The write lies within the capacity.
    virtual void make_room(Stream & /*stream*/, const KvWrite & /*write*/) {}
    /// Gives those tokens slots that no other cache sees.
    virtual void claim(Stream & /*stream*/, const KvWrite & /*write*/) {}
    virtual void truncate(int64_t /*length*/) {}

    [[nodiscard]] virtual int64_t slot(int64_t sequence, int64_t token) const = 0;
    /// The first token that is still held.
    [[nodiscard]] virtual int64_t oldest() const { return 0; }
    [[nodiscard]] virtual const KvStorage &storage() const = 0;
    /// The first two axes that Attention sees in place of the slots.
    [[nodiscard]] virtual std::pair<int64_t, int64_t> outer_axes() const = 0;
    [[nodiscard]] virtual Tensor page_table() const { return {}; }
    [[nodiscard]] virtual int64_t growths() const { return storage().growths(); }
};

/// Each sequence has a run of `capacity` slots.
std::unique_ptr<KvPlacement> flat_placement(std::shared_ptr<const KvLayout> layout, int layers,
                                            int64_t capacity);

struct KvPaging {
    int64_t page;
    int64_t window; ///< Or 0.
    int64_t rollback;
};

/// Each sequence has pages of a pool, which forks share.
std::unique_ptr<KvPlacement> paged_placement(std::shared_ptr<const KvLayout> layout, int layers,
                                             int64_t capacity, const KvPaging &paging);

} // namespace trefoil::detail
