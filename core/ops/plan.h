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
    std::vector<Range> windows; ///< Of further sizes at which it is preferred.
};

/// What the choice of a variant depends on in one call. Each planner has its own measure of size.
struct Call {
    int64_t size = 0;
    bool aligned = true;
    std::optional<std::size_t> fastest; ///< Of Plan::contenders, if the size alone cannot tell.
};

/// A variant that was measured to be the fastest for some calls. It goes before the plan's own choice.
struct Preference {
    Range sizes;
    bool aligned = true;
    std::size_t variant = 0;
};

struct Plan {
    /// The preferred variant for a call, or else the one that it names, or else the first that suits it.
    [[nodiscard]] std::size_t choose(const Call &call, std::span<const Preference> preferences = {}) const;
    [[nodiscard]] std::size_t find(std::string_view name) const;
    /// The variant for all calls, if the device is batch-invariant.
    [[nodiscard]] std::optional<std::size_t> only_variant(const Capabilities &capabilities) const;
    /// The variants that choose can return for `sizes` and `part_sizes`, and the contenders.
    [[nodiscard]] std::vector<std::size_t> ladder(std::span<const Preference> preferences = {}) const;

    [[nodiscard]] std::vector<std::string> names() const;
    [[nodiscard]] std::vector<std::string> ladder_names(const Capabilities &capabilities) const;
    [[nodiscard]] std::vector<std::string> sources(Api api, const Capabilities &capabilities,
                                                   std::string_view name) const;

    std::vector<Variant> variants;
    Range sizes;
    std::vector<Range> part_sizes;       ///< Of the parts that a call may be cut into.
    std::vector<std::size_t> contenders; ///< Variants that a call may name as its fastest.
    int64_t middling_size = 64;          ///< Its variant is tolerable at any other.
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

/// The largest workgroup up to `wanted`, which is a power of two, that the device allows.
int threads_up_to(const Capabilities &capabilities, int64_t wanted);

/// The least power of two that is at least `value`.
int64_t power_of_two_above(int64_t value);
/// The greatest that is at most `value`, or 0.
int64_t power_of_two_below(int64_t value);

/// Whether products in `compute` can run on the matrix unit.
bool has_matrix_unit(const Capabilities &capabilities, DType compute);

} // namespace trefoil::detail
