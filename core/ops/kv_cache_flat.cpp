#include "ops/kv_cache_placement.h"

namespace trefoil::detail {
namespace {

class FlatPlacement : public KvPlacement {
  public:
    explicit FlatPlacement(KvStorage storage) : storage_(std::move(storage)) {}

    [[nodiscard]] std::unique_ptr<KvPlacement> fork(Stream &stream, int64_t length) const override {
        return std::make_unique<FlatPlacement>(
            storage_.copied(stream, storage_.slots(), moves_to(capacity(), length)));
    }

    void reserve(Stream &stream, int64_t length, int64_t wanted) override {
        if (wanted > capacity()) {
            storage_.grow(stream, batch() * wanted, moves_to(wanted, length));
        }
    }

    [[nodiscard]] int64_t slot(int64_t sequence, int64_t token) const override {
        return sequence * capacity() + token;
    }
    [[nodiscard]] const KvStorage &storage() const override { return storage_; }
    [[nodiscard]] std::pair<int64_t, int64_t> outer_axes() const override { return {batch(), capacity()}; }

  private:
    [[nodiscard]] int64_t batch() const { return storage_.layout().batch; }
    [[nodiscard]] int64_t capacity() const { return storage_.slots() / batch(); }

    /// What takes the first `length` tokens to storage of another capacity.
    [[nodiscard]] std::vector<RowMove> moves_to(int64_t other, int64_t length) const {
        std::vector<RowMove> moves;
        for (int64_t sequence = 0; sequence < batch(); sequence++) {
            for (int64_t token = 0; token < length; token++) {
                moves.emplace_back(slot(sequence, token), sequence * other + token);
            }
        }
        return moves;
    }

    KvStorage storage_;
};

} // namespace

std::unique_ptr<KvPlacement> flat_placement(std::shared_ptr<const KvLayout> layout, int layers,
                                            int64_t capacity) {
    const int64_t slots = layout->batch * capacity;
    return std::make_unique<FlatPlacement>(KvStorage(std::move(layout), layers, slots));
}

} // namespace trefoil::detail
