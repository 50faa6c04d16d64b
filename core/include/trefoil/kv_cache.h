#pragma once

#include <memory>
#include <vector>

#include "trefoil/op.h"

namespace trefoil {

namespace detail {
struct KvCacheState;
}

struct KvCacheDesc {
    int layers = 1; ///< All layers and all sequences of the batch have one length.
    int batch = 1;
    int kv_heads = 0;
    int dim = 0;
    int dim_v = 0; ///< 0 means `dim`.
    DType dtype = DType::f16;
    int64_t capacity = 256; ///< Tokens that fit before the first growth.
};

/// Key and value storage for engines that have none of their own. One thread uses it at a time.
///
/// Give keys(), values() and lengths() to an Attention with `kv_len`. The length lives on the device
/// too, so one recording serves every step: call extend before each replay, and let the recording
/// write the new rows (Rope with `cache_dtype`, or Scatter). Calls that take a stream cannot be recorded.
class KvCache {
  public:
    struct Span {
        int64_t first = 0;
        int64_t count = 0;
    };

    [[nodiscard]] static Result<KvCache> create(const Device &device, const KvCacheDesc &desc);

    KvCache(KvCache &&) = default;
    KvCache &operator=(KvCache &&) = default;

    /// Another handle on the same cache, for instance for a prefill and a decode stage.
    [[nodiscard]] KvCache share() const;
    /// An independent cache with a copy of the rows, and the same capacity.
    [[nodiscard]] Result<KvCache> fork(Stream &stream) const;

    /// extend and store in one, for a cache of one layer.
    [[nodiscard]] Status append(Stream &stream, const Tensor &k, const Tensor &v);
    /// Adds rows whose contents are yet to be written. A full cache at least doubles.
    [[nodiscard]] Status extend(Stream &stream, int64_t tokens);
    /// Writes k [B, S, Hkv, D] and v [B, S, Hkv, Dv], of any float type, to a layer's last S rows.
    [[nodiscard]] Status store(Stream &stream, int layer, const Tensor &k, const Tensor &v);
    /// Keeps the first `length` tokens.
    [[nodiscard]] Status truncate(Stream &stream, int64_t length);
    /// Cuts the last `tail` tokens, except for `spans` of them, which move down in order. Spans count from
    /// the start of the tail, and each starts at or after the end of the one before.
    [[nodiscard]] Status keep(Stream &stream, int64_t tail, const std::vector<Span> &spans);
    /// Grows to hold `capacity` tokens. A cache that cannot grow keeps its contents.
    [[nodiscard]] Status reserve(Stream &stream, int64_t capacity);

    [[nodiscard]] int64_t length() const;
    /// When this changes, views from keys() and values() are void and recordings must be remade.
    [[nodiscard]] int64_t capacity() const;

    [[nodiscard]] Tensor keys(int layer = 0) const;   ///< [B, capacity, Hkv, D]
    [[nodiscard]] Tensor values(int layer = 0) const; ///< [B, capacity, Hkv, Dv]
    [[nodiscard]] Tensor lengths() const;             ///< i32 [B]

  private:
    KvCache() = default;
    std::shared_ptr<detail::KvCacheState> state_;
};

} // namespace trefoil
