#include "ops/row_split.h"

#include <algorithm>

namespace trefoil::detail {

RowSplit RowSplit::by_octets(const Capabilities &capabilities, int64_t width) {
    const int64_t octets = std::max<int64_t>(ceil_div(width, 8), 1);
    const int64_t team = std::min<int64_t>(power_of_two_above(octets), 32);
    return {width, threads_up_to(capabilities, 256), team, ceil_div(octets, team)};
}

RowSplit RowSplit::by_rows(const Capabilities &capabilities, int64_t width, int64_t thread_octets) {
    const int64_t team = threads_up_to(capabilities, power_of_two_above(ceil_div(width, 8 * thread_octets)));
    return {width, std::max<int64_t>(team, 128), team, 1};
}

RowSplit RowSplit::by_batches(const Capabilities &capabilities, int64_t width) {
    const int64_t threads = threads_up_to(capabilities, 256);
    return {width, threads, threads, ceil_div(width, 8 * batch_octets * threads)};
}

Constants RowSplit::constants() const {
    return Constants().set("WIDTH", width).set("TEAM", team).set("SEGMENTS", segments);
}

} // namespace trefoil::detail
