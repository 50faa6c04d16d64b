// The kernels that multiply x by weights, and the block sizes that suit a device.
#pragma once

#include <span>

#include "ops/plan.h"
#include "ops/weight_layout.h"

namespace trefoil::detail {

struct Product {
    DType compute = DType::f32;
    const WeightLayout *packed =
        nullptr;          ///< Of several, the one that takes most registers. Or else w is floats.
    int64_t outputs = 0;  ///< For each row of x.
    int64_t few_rows = 0; ///< If floats may be multiplied by only a few rows, the most that x has.
    bool gated = false;
    bool x_transposed = false;
    bool w_transposed = false;
    bool may_be_aligned = true;
    bool surely_aligned = false; ///< The rows of x are, as a matvec gets them.
    bool x_is_plain = false;     ///< x is rows in the compute type, or will be for a kernel that needs that.
    int x_group = 0;             ///< With x in int8, the values of k that are summed as integers: 16 or 32.
    bool normalises = false;     ///< A matvec applies a norm to x.
    bool permuted = false;       ///< Some weights want x in another order.
    int experts = 0;             ///< If there are any, sizes count the mean rows of one.
    int experts_in_use = 0;      ///< For each token of a mixture of experts, whose blocks are never split.
    bool mixes = false;          ///< A token's experts are summed, in a matvec if they fit.
};

/// The microseconds that a workgroup takes for 1024 values of k: `waiting`, plus `busy` for each workgroup on
/// its compute unit. They were fitted on an H100, for packed weights to q4_0, and only their ratios matter.
struct Pace {
    double waiting = 0;
    double busy = 0;
    double storing = 0.053; ///< For 1024 sums of each workgroup on the unit.
};

/// The arguments of kernels/matmul/runs.h, and the time that they should take.
struct Schedule {
    [[nodiscard]] int64_t groups(int64_t blocks) const {
        return run == 0 ? blocks : whole + ceil_div((blocks - whole) * span, run);
    }

    int64_t whole = 0;
    int64_t run = 0;
    int64_t span = 0;
    double microseconds = 0;
};

struct ProductKernel {
    template <class Args> [[nodiscard]] KernelSpec spec(const Constants &problem) const {
        KernelSpec made = kernel<Args>(file, threads, problem.with(constants));
        made.tile_type = tile_type;
        made.groups_per_unit = bounds_registers ? static_cast<int>(groups_per_unit) : 1;
        made.spreads = bounds_registers && split_groups > 0;
        made.tensor_maps = is_pair ? 2 : 0;
        made.constants.set("TENSOR_MAPS", made.tensor_maps);
        return made;
    }
    /// With no kernels yet.
    [[nodiscard]] Variant variant() const {
        return {name, {}, up_to, needs_alignment, static_cast<std::size_t>(partial_bytes()), windows};
    }

    [[nodiscard]] bool is_matvec() const { return weight_rows == 0; }
    [[nodiscard]] int64_t blocks(int64_t m, int64_t n) const {
        return ceil_div(m, rows) * ceil_div(n, outputs);
    }
    /// The fastest way to share out so many blocks, which belong to that many matrices. Those of several are
    /// either all whole or all split.
    [[nodiscard]] Schedule schedule(int64_t block_count, int64_t k, int64_t matrices = 1) const;
    /// The scratch for the sums of blocks that are split along k.
    [[nodiscard]] int64_t group_partial_bytes() const { return 2 * rows * weight_rows * 4; }
    [[nodiscard]] int64_t partial_bytes() const { return split_groups * group_partial_bytes(); }

    std::string name;
    const char *file = nullptr;
    int threads = 0;
    int64_t rows = 0;           ///< Of x, in a workgroup.
    int64_t outputs = 0;        ///< Of each row, in a workgroup.
    int64_t up_to = INT64_MAX;  ///< The most rows of x for which it is preferred.
    std::vector<Range> windows; ///< As in Variant.
    bool needs_alignment = false;
    bool needs_plain_x = false; ///< As Product::x_is_plain says.
    std::optional<DType> tile_type;
    Constants constants;

    int64_t groups_per_unit = 1;   ///< That keep a compute unit busy.
    bool bounds_registers = false; ///< So that those fit.
    bool gathers = false;          ///< A matvec that puts x in the order of permuted weights itself.
    bool is_pair = false;          ///< Two workgroups share a block, and stay for more.
    int mixed = 1;                 ///< The experts that a workgroup of a matvec sums.

    int64_t weight_rows = 0; ///< In a block, the gate's included.
    int64_t step = 0;        ///< Values of k.
    int64_t units = 0;       ///< Of the device.
    Pace pace;
    int64_t least_blocks = 0; ///< From which it beats a kernel with smaller ones.
    int64_t split_groups = 0; ///< The workgroups that fill the device; 0 if the kernel cannot split k.
};

/// Gives each kernel the windows of rows in which it should be the fastest.
void prefer_fastest(std::span<ProductKernel> kernels, const Product &product);

/// So many rows are faster in two launches, because the `first` of them just fill some waves of workgroups.
struct Cut {
    Range rows;
    int64_t first = 0;
};

/// For kernels that have been through prefer_fastest, and a launch that takes so many microseconds more.
std::vector<Cut> cuts_for(std::span<const ProductKernel> kernels, const Product &product, double launch_time);

/// Switches off all that a product kernel can do before and after its sums.
Constants plain_product_constants();

// Each lists the matrix tier, if it can run, before the portable tier, and small blocks before large ones.

/// kernels/linear/matvec.k, for packed weights and a few rows.
std::vector<ProductKernel> matvec_kernels(const Capabilities &capabilities, const Product &product);
/// kernels/matmul/.
std::vector<ProductKernel> gemm_kernels(const Capabilities &capabilities, const Product &product);
/// Both.
std::vector<ProductKernel> product_kernels(const Capabilities &capabilities, const Product &product);

} // namespace trefoil::detail
