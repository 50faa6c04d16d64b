#pragma once

#include "ops/plan.h"

namespace trefoil::detail {

/// How TEAM and SEGMENTS of kernels/common/rows.h are chosen, and the grid that follows from them.
struct RowSplit {
    static constexpr int64_t batch_octets =
        4; ///< The most that kernels/common/row_batch.h holds in a thread.

    /// One octet for each thread.
    static RowSplit by_octets(const Capabilities &capabilities, int64_t width);
    /// A whole row for each team, as a reduction needs.
    static RowSplit by_rows(const Capabilities &capabilities, int64_t width, int64_t thread_octets = 2);
    /// A workgroup for each batch of a row.
    static RowSplit by_batches(const Capabilities &capabilities, int64_t width);

    [[nodiscard]] Constants constants() const;
    [[nodiscard]] int64_t groups(int64_t rows) const { return ceil_div(rows, threads / team) * segments; }

    int64_t width = 0;
    int64_t threads = 0;
    int64_t team = 0;
    int64_t segments = 0;
};

} // namespace trefoil::detail
