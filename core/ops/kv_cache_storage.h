// A KvCache's device memory: rows by slot, with no notion of tokens.
#pragma once

#include "ops/kv_encoding.h"
#include "runtime/stream_state.h"
#include "trefoil/kv_cache.h"
#include "trefoil/scatter.h"

namespace trefoil::detail {

enum class KvPart { k, v, k_scale, v_scale };

/// How rows are stored, and the kernels that write and move them. A cache and its forks share one.
struct KvLayout {
    struct Part {
        [[nodiscard]] int64_t stride() const { return words * 4 / static_cast<int64_t>(size_of(dtype)); }

        DType dtype;
        int64_t width; ///< Of one head of one slot.
        int64_t words; ///< The same, padded to whole words, which is how rows move.
    };

    /// `desc` has its `dim_v`.
    KvLayout(const Device &owner, const KvCacheDesc &desc);

    /// The most slots that the device's largest allocation and the ops' largest stride allow.
    [[nodiscard]] int64_t max_slots() const;

    std::shared_ptr<DeviceState> device;
    int64_t batch;
    int64_t kv_heads;
    std::vector<Part> parts;                              ///< By KvPart.
    std::map<std::pair<KvPart, DType>, Scatter> scatters; ///< For k and v, from each float type.
    Kernel mover;
};

struct RowMove {
    RowMove(int64_t from, int64_t to) : from(static_cast<int32_t>(from)), to(static_cast<int32_t>(to)) {}

    int32_t from;
    int32_t to;
};

/// The slots of some layers. Each part is laid out [layer, head, slot, width], so that the keys which one
/// workgroup reads follow each other. As many layers as fit share a buffer, and so a launch.
class KvStorage {
  public:
    KvStorage(std::shared_ptr<const KvLayout> layout, int layers, int64_t slots);

    [[nodiscard]] const KvLayout &layout() const { return *layout_; }
    [[nodiscard]] int64_t slots() const { return slots_; }
    [[nodiscard]] int64_t growths() const { return growths_; }
    /// [slots, Hkv, width], or for scales [slots, Hkv]. Absent if the format has no such part.
    [[nodiscard]] Tensor view(int layer, KvPart part) const;
    [[nodiscard]] bool holds(const Tensor &tensor) const;

    /// Other storage with that many slots, into which `moves` have been copied.
    [[nodiscard]] KvStorage copied(Stream &stream, int64_t slots, std::span<const RowMove> moves) const;
    /// Becomes such a copy. Recordings that use the old memory are refused from then on.
    void grow(Stream &stream, int64_t slots, std::span<const RowMove> moves);
    /// Moves rows in all layers. A move may overwrite the source of an earlier one only within a run of
    /// `chain`.
    void move(Stream &stream, std::span<const RowMove> moves, int64_t chain = short_chain) const {
        move_from(stream, *this, moves, chain);
    }
    /// Writes k [B, S, Hkv, D] and v to the B * S `slots`.
    void store(Stream &stream, int layer, const Tensor &k, const Tensor &v, const Tensor &slots) const;

  private:
    static constexpr int64_t short_chain = 8;

    void move_from(Stream &stream, const KvStorage &source, std::span<const RowMove> moves,
                   int64_t chain) const;
    /// The bytes of `layers` layers that lie in one slab.
    [[nodiscard]] Span span_of(std::size_t part, int64_t layer, int64_t layers) const;
    [[nodiscard]] int64_t layer_bytes(std::size_t part) const;

    std::shared_ptr<const KvLayout> layout_;
    int layers_;
    int64_t slots_;
    int64_t slab_layers_ = 0;
    std::vector<std::vector<Buffer>> slabs_; ///< By part.
    Buffer moves_;
    int64_t growths_ = 0;
};

/// Ints in device memory. Recordings that read them are refused once they have moved or been destroyed.
class DeviceInts {
  public:
    DeviceInts() = default;
    DeviceInts(DeviceInts &&) = default;
    ~DeviceInts() { retire(); }

    /// Makes room for `count`, and returns whether that took new memory and so lost the values.
    bool reserve(DeviceState &device, int64_t count);
    void upload(Stream &stream, int64_t first, std::span<const int32_t> values) const;
    void fill(Stream &stream, int64_t count, int32_t value) const;

    [[nodiscard]] Tensor view(const Dims &shape) const { return {buffer_, DType::i32, shape}; }
    [[nodiscard]] int64_t size() const { return size_; }
    [[nodiscard]] int64_t growths() const { return growths_; }

  private:
    void retire() const;

    Buffer buffer_;
    int64_t size_ = -1;
    int64_t growths_ = -1;
};

} // namespace trefoil::detail
