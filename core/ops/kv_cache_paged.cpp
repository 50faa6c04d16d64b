// Pages, shared among forks until one writes. A window layer returns the pages that its window has left
// behind. Their entries stay in the device's table, where Attention never reads them.
#include <algorithm>
#include <deque>

#include "ops/kv_cache_placement.h"
#include "ops/plan.h"

namespace trefoil::detail {
namespace {

class PagePool {
  public:
    PagePool(KvStorage storage, int64_t page) : storage_(std::move(storage)), page_(page) { add_pages(); }

    [[nodiscard]] const KvStorage &storage() const { return storage_; }
    [[nodiscard]] int64_t size() const { return std::ssize(owners_); }
    [[nodiscard]] bool shared(int32_t page) const { return owners_[page] > 1; }

    /// Grows unless `count` pages are free, and then to `preferred` pages if that is more and the device
    /// allows.
    void ensure_free(Stream &stream, int64_t count, int64_t preferred = 0) {
        if (count <= std::ssize(free_)) {
            return;
        }
        const int64_t pages = std::max(size() - std::ssize(free_) + count,
                                       std::min(preferred, storage_.layout().max_slots() / page_));
        std::vector<RowMove> moves;
        for (int64_t slot = 0; slot < storage_.slots(); slot++) {
            if (owners_[slot / page_] > 0) {
                moves.emplace_back(slot, slot);
            }
        }
        storage_.grow(stream, pages * page_, moves);
        add_pages();
    }

    int32_t take() {
        const int32_t page = free_.back();
        free_.pop_back();
        add_owner(page);
        return page;
    }
    void add_owner(int32_t page) { owners_[page]++; }
    void release(int32_t page) {
        if (--owners_[page] == 0) {
            free_.push_back(page);
        }
    }

  private:
    void add_pages() {
        const int64_t pages = storage_.slots() / page_;
        free_.reserve(pages); // So that release never allocates.
        for (int64_t page = pages - 1; page >= size(); page--) {
            free_.push_back(static_cast<int32_t>(page));
        }
        owners_.resize(pages);
    }

    KvStorage storage_;
    int64_t page_;
    std::vector<int32_t> owners_; ///< How many each page has.
    std::vector<int32_t> free_;
};

/// The most pages that a sequence holds up to that capacity, while no step is longer than the rollback or 1.
int64_t pages_held(const KvPaging &paging, int64_t capacity) {
    const int64_t all = ceil_div(capacity, paging.page);
    const int64_t tokens = paging.window + std::max<int64_t>(paging.rollback, 1);
    return paging.window == 0 ? all : std::min(all, ceil_div(tokens - 1, paging.page) + 1);
}

/// A column is one entry of the table for each sequence. Those from first_ up to end() have pages.
class PagedPlacement : public KvPlacement {
  public:
    PagedPlacement(std::shared_ptr<PagePool> pool, const KvPaging &paging, int64_t columns)
        : pool_(std::move(pool)), paging_(paging), batch_(pool_->storage().layout().batch) {
        widen(columns);
    }
    PagedPlacement(const PagedPlacement &) = delete;
    PagedPlacement &operator=(const PagedPlacement &) = delete;
    ~PagedPlacement() override { release_from(first_); }

    [[nodiscard]] std::unique_ptr<KvPlacement> fork(Stream &stream, int64_t /*length*/) const override {
        auto other = std::make_unique<PagedPlacement>(pool_, paging_, width());
        other->oldest_ = oldest_;
        other->first_ = first_;
        other->pages_ = pages_;
        for (const int32_t page : pages_) {
            pool_->add_owner(page);
        }
        other->publish(stream, first_, end());
        return other;
    }

    void reserve(Stream &stream, int64_t length, int64_t capacity) override {
        pool_->ensure_free(stream, paging_.window == 0
                                       ? pages_needed({length, std::max(length, capacity), length})
                                       : batch_ * pages_held(paging_, capacity) - own_pages(first_, end()));
        if (widen(columns_for(capacity))) {
            publish(stream, first_, end());
        }
    }

    void make_room(Stream &stream, const KvWrite &write) override {
        // The pool doubles, but not far past what all its caches can hold.
        const int64_t most =
            power_of_two_above(pool_.use_count()) * batch_ * pages_held(paging_, width() * paging_.page);
        pool_->ensure_free(stream, pages_needed(write), std::min(2 * pool_->size(), most));
    }

    void claim(Stream &stream, const KvWrite &write) override {
        if (write.first == write.end) {
            return;
        }
        for (oldest_ = oldest_after(write); first_ < oldest_ / paging_.page; first_++) {
            for (int64_t sequence = 0; sequence < batch_; sequence++) {
                pool_->release(pages_.front());
                pages_.pop_front();
            }
        }
        const int64_t first = write.first / paging_.page;
        const int64_t last = columns_for(write.end);
        const int64_t first_new = end();
        const bool copied = unshare(stream, first, std::min(last, first_new), write.length);
        while (std::ssize(pages_) < (last - first_) * batch_) {
            pages_.push_back(pool_->take());
        }
        publish(stream, copied ? first : first_new, last);
    }

    void truncate(int64_t length) override {
        release_from(std::max(columns_for(length), first_));
        if (length == 0) {
            first_ = oldest_ = 0;
        }
    }

    [[nodiscard]] int64_t slot(int64_t sequence, int64_t token) const override {
        return pages_[index_of(token / paging_.page) + sequence] * paging_.page + token % paging_.page;
    }
    [[nodiscard]] int64_t oldest() const override { return oldest_; }
    [[nodiscard]] const KvStorage &storage() const override { return pool_->storage(); }
    [[nodiscard]] std::pair<int64_t, int64_t> outer_axes() const override {
        return {pool_->size(), paging_.page};
    }
    [[nodiscard]] Tensor page_table() const override { return table_.view({batch_, width()}); }
    [[nodiscard]] int64_t growths() const override { return storage().growths() + table_.growths(); }

  private:
    [[nodiscard]] int64_t columns_for(int64_t tokens) const { return ceil_div(tokens, paging_.page); }
    [[nodiscard]] int64_t width() const { return table_.size() / batch_; }
    [[nodiscard]] int64_t end() const { return first_ + std::ssize(pages_) / batch_; }
    [[nodiscard]] int64_t index_of(int64_t column) const { return (column - first_) * batch_; }

    bool widen(int64_t columns) { return table_.reserve(*storage().layout().device, batch_ * columns); }

    /// A window layer holds the window before the new tokens, and the one before the rollback.
    [[nodiscard]] int64_t oldest_after(const KvWrite &write) const {
        const bool slides = paging_.window > 0 && write.end > write.length;
        return slides
                   ? std::max(oldest_, std::min(write.length, write.end - paging_.rollback) - paging_.window)
                   : oldest_;
    }

    /// How many pages of these columns no other cache holds.
    [[nodiscard]] int64_t own_pages(int64_t first, int64_t last) const {
        return std::count_if(pages_.begin() + index_of(first),
                             pages_.begin() + index_of(std::min(last, end())),
                             [&](int32_t page) { return !pool_->shared(page); });
    }

    /// What claim takes from the pool, less what it returns first.
    [[nodiscard]] int64_t pages_needed(const KvWrite &write) const {
        if (write.first == write.end) {
            return 0;
        }
        const int64_t first = write.first / paging_.page;
        const int64_t last = columns_for(write.end);
        return (last - first) * batch_ - own_pages(first, last) -
               own_pages(first_, oldest_after(write) / paging_.page);
    }

    /// Replaces the shared pages of these columns by copies, and returns whether there were any.
    bool unshare(Stream &stream, int64_t first, int64_t last, int64_t length) {
        std::vector<RowMove> moves;
        for (int64_t index = index_of(first); index < index_of(last); index++) {
            if (const int32_t page = pages_[index]; pool_->shared(page)) {
                pages_[index] = pool_->take();
                pool_->release(page);
                const int64_t rows =
                    std::min(paging_.page, length - (first_ + index / batch_) * paging_.page);
                for (int64_t row = 0; row < rows; row++) {
                    moves.emplace_back(page * paging_.page + row, pages_[index] * paging_.page + row);
                }
            }
        }
        storage().move(stream, moves);
        return !moves.empty();
    }

    void release_from(int64_t column) {
        for (; std::ssize(pages_) > index_of(column); pages_.pop_back()) {
            pool_->release(pages_.back());
        }
    }

    /// Writes these columns to the device's table.
    void publish(Stream &stream, int64_t first, int64_t last) const {
        std::vector<int32_t> entries(std::max<int64_t>(last - first, 0));
        for (int64_t sequence = 0; sequence < batch_ && !entries.empty(); sequence++) {
            for (int64_t column = first; column < last; column++) {
                entries[column - first] = pages_[index_of(column) + sequence];
            }
            table_.upload(stream, sequence * width() + first, entries);
        }
    }

    std::shared_ptr<PagePool> pool_;
    KvPaging paging_;
    int64_t batch_;
    int64_t oldest_ = 0;
    int64_t first_ = 0;
    std::deque<int32_t> pages_; ///< Column by column.
    DeviceInts table_;
};

} // namespace

std::unique_ptr<KvPlacement> paged_placement(std::shared_ptr<const KvLayout> layout, int layers,
                                             int64_t capacity, const KvPaging &paging) {
    const int64_t slots = layout->batch * pages_held(paging, capacity) * paging.page;
    return std::make_unique<PagedPlacement>(
        std::make_shared<PagePool>(KvStorage(std::move(layout), layers, slots), paging.page), paging,
        ceil_div(capacity, paging.page));
}

} // namespace trefoil::detail
