// What a planner produces, and how a variant is chosen from it. Nothing here touches a device.
#pragma once

#include "runtime/kernel.h"
#include "trefoil/op.h"

namespace trefoil::detail {

/// One way to run a descriptor. It is right at every size; `up_to` only says where it is preferred.
struct Variant {
    std::string name;
    std::vector<KernelSpec> kernels;
    int64_t up_to = INT64_MAX;
    bool needs_alignment = false;
    std::size_t scratch_bytes = 0;
};

/// What the choice of a variant depends on in one call. Each planner has its own measure of size.
struct Call {
    int64_t size = 0;
    bool aligned = true;
};

struct Plan {
    /// The first variant that suits a call.
    [[nodiscard]] std::size_t choose(const Call &call) const;
    [[nodiscard]] std::size_t find(std::string_view name) const;
    /// The variants that choose can return for `sizes`.
    [[nodiscard]] std::vector<std::size_t> ladder() const;

    [[nodiscard]] std::vector<std::string> names() const;
    [[nodiscard]] std::vector<std::string> ladder_names() const;
    [[nodiscard]] std::vector<std::string> sources(Api api, const Capabilities &capabilities,
                                                   std::string_view name) const;

    std::vector<Variant> variants;
    Range sizes;
    bool always_aligned = true;
    std::vector<std::byte> table; ///< Constant data that the kernels read from device memory.
};

/// Each op specialises this. A planner is a Plan with
///
///     static constexpr const char *name;
///     Planner(const Capabilities &, const Desc &);              checks the descriptor, lists the variants
///     Call check(const Desc::Args &, Operands &) const;         checks one call
///     void launch(const Desc::Args &, const Launcher &) const;  lists its launches
template <class Desc> class Planner;

/// How TEAM and SEGMENTS of kernels/common/rows.h are chosen, and the grid that follows from them.
struct RowSplit {
    /// One octet for each thread.
    static RowSplit by_octets(const Capabilities &capabilities, int64_t width);
    /// A whole row for each team, as a reduction needs.
    static RowSplit by_rows(const Capabilities &capabilities, int64_t width);

    [[nodiscard]] Constants constants() const;
    [[nodiscard]] int64_t groups(int64_t rows) const { return ceil_div(rows, threads / team) * segments; }

    int64_t width = 0;
    int64_t threads = 0;
    int64_t team = 0;
    int64_t segments = 0;
};

/// The largest workgroup up to `wanted`, which is a power of two, that the device allows.
int threads_up_to(const Capabilities &capabilities, int64_t wanted);

/// The least power of two that is at least `value`.
int64_t power_of_two_above(int64_t value);
/// The greatest that is at most `value`, or 0.
int64_t power_of_two_below(int64_t value);

/// Whether products in `compute` can run on the matrix unit.
bool has_matrix_unit(const Capabilities &capabilities, DType compute);

} // namespace trefoil::detail
