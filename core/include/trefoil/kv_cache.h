#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "trefoil/kv_format.h"
#include "trefoil/op.h"

namespace trefoil {

namespace detail {
class KvCacheState;
}

struct KvCacheDesc {
    int layers = 1; ///< All layers and all sequences of the batch have one length.
    int batch = 1;
    int kv_heads = 0;
    int dim = 0;
    int dim_v = 0;              ///< 0 means `dim`.
    std::optional<DType> dtype; ///< For KvFormat::floats. Default: f16.
    KvFormat format = KvFormat::floats;
    int64_t capacity = 256; ///< Tokens that fit before the first growth.
    int page = 0;           ///< The tokens in a page, as Attention's `page`; 0 for flat storage.
    /// With `page`: for each layer the `window` of its Attention, or 0 if it sees all keys. A window layer
    /// lets go of older rows.
    std::vector<int> windows;
    /// How many tokens back from its greatest length a cache with window layers can be cut.
    int rollback = 0;
};

/// Key and value storage for engines that have none of their own. One thread uses it at a time.
///
/// Give keys(), values(), their scales, page_table() and lengths() to an Attention with `kv_len`. Lengths,
/// tables and slots live on the device, so one recording serves every step: call extend before each replay,
/// and let the recording write rows() at slots() with Rope or Scatter. Calls that take a stream cannot be
/// recorded. A call that is refused, or that lacks memory, leaves the contents as they were.
class KvCache {
  public:
    struct Span {
        int64_t first = 0;
        int64_t count = 0;
    };

    /// A layer by slot, as Rope and Scatter write it.
    struct Rows {
        Tensor k; ///< [slots, Hkv, D], as the format stores it.
        Tensor v;
        Tensor k_scale; ///< f32 [slots, Hkv] for int8 and fp8, or else absent.
        Tensor v_scale;
    };

    [[nodiscard]] static Result<KvCache> create(const Device &device, const KvCacheDesc &desc);

    KvCache(KvCache &&) = default;
    KvCache &operator=(KvCache &&) = default;

    /// Another handle on the same cache, for instance for a prefill and a decode stage.
    [[nodiscard]] KvCache share() const;
    /// A cache with the same tokens and capacity. No later call on one changes the tokens of the other.
    ///
    /// Flat storage is copied. Pages are shared until one side writes to them, and come from one pool: so one
    /// thread at a time uses or drops any of these caches, and their work on the device must be ordered, as
    /// it is on one stream.
    [[nodiscard]] Result<KvCache> fork(Stream &stream);

    /// extend and store in one, for a cache of one layer.
    [[nodiscard]] Status append(Stream &stream, const Tensor &k, const Tensor &v);
    /// Adds rows whose contents are yet to be written. A full cache doubles, or grows by less if memory is
    /// short.
    [[nodiscard]] Status extend(Stream &stream, int64_t tokens);
    /// Writes k [B, S, Hkv, D] and v [B, S, Hkv, Dv], of any float type, to a layer's last S rows.
    [[nodiscard]] Status store(Stream &stream, int layer, const Tensor &k, const Tensor &v);
    /// Keeps the first `length` tokens. Refused if a window layer has let go of rows in their window.
    [[nodiscard]] Status truncate(Stream &stream, int64_t length);
    /// Cuts the last `tail` tokens, except for `spans` of them, which move down in order. Spans count from
    /// the start of the tail, and each starts at or after the end of the one before. The tokens that stay
    /// where they are must be a length that truncate accepts.
    [[nodiscard]] Status keep(Stream &stream, int64_t tail, const std::vector<Span> &spans);
    /// Grows to hold `capacity` tokens.
    [[nodiscard]] Status reserve(Stream &stream, int64_t capacity);

    [[nodiscard]] int64_t length() const;
    [[nodiscard]] int64_t capacity() const;
    /// When this changes, views are void and recordings must be remade. It does so when this cache grows, and
    /// when a fork makes their pool grow.
    [[nodiscard]] int64_t generation() const;

    // Each view of a layer is absent if there is no such layer.
    [[nodiscard]] Tensor keys(int layer = 0) const; ///< [B, capacity, Hkv, D], or [P, page, Hkv, D]
    [[nodiscard]] Tensor values(int layer = 0) const;
    [[nodiscard]] Tensor key_scales(int layer = 0) const; ///< Absent except for int8 and fp8.
    [[nodiscard]] Tensor value_scales(int layer = 0) const;
    [[nodiscard]] Tensor page_table(int layer = 0) const; ///< i32 [B, pages]; absent for flat storage.
    [[nodiscard]] Tensor lengths() const;                 ///< i32 [B]

    [[nodiscard]] Rows rows(int layer = 0) const;
    /// i32 [B * S]: the slots of the S tokens that the last extend added to each sequence in turn. After
    /// fork, truncate or keep there are none, and a view from before holds -1, so that a replay writes
    /// nothing.
    [[nodiscard]] Tensor slots(int layer = 0) const;

  private:
    KvCache() = default;
    std::shared_ptr<detail::KvCacheState> state_;
};

} // namespace trefoil
