// The keys or the values of an attention problem, as a cache stores them.
#pragma once

#include "harness/cases/builder.h"
#include "trefoil/attention.h"

namespace trefoil::tools {

struct Cached {
    /// `shape` is [B, T, Hkv, D]. Random tokens for which `holds(sequence * T + token)` is false are NaN.
    Cached(Builder &b, const std::string &name, KvFormat format, DType dtype, const Shape &shape,
           const std::function<bool(int64_t)> &holds);

    /// One head of one token.
    [[nodiscard]] std::vector<double> row(int64_t index) const;
    [[nodiscard]] double row_bytes() const;
    /// The same tokens in a pool, at the pages that `table` [B, pages] names. All else there is NaN.
    [[nodiscard]] Cached in_pages(const Array &table, int64_t page, int64_t pool) const;
    /// A copy of `count` channels of each row, with the same scales.
    [[nodiscard]] Cached channels(int64_t first, int64_t count) const;
    /// The stored elements that hold so many channels.
    [[nodiscard]] int64_t elements(int64_t channels) const { return channels * stored->shape[3] / dim; }
    /// With other values in some rows, stored as a kernel should store them. `doubt` is that of expect_bytes.
    [[nodiscard]] Cached with_rows(const std::map<int64_t, std::vector<double>> &rows, double doubt) const;

    KvFormat format;
    int64_t dim;
    Input stored;
    Input doubtful; ///< If there is one, it is 1 where a byte of `stored` lies too near a tie to say.
    Input scales;   ///< [B, T, Hkv]
};

} // namespace trefoil::tools
