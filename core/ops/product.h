// The kernels that multiply x by weights, and the block sizes that suit a device.
#pragma once

#include "ops/plan.h"
#include "ops/weight_layout.h"

namespace trefoil::detail {

struct Product {
    DType compute = DType::f32;
    const WeightLayout *packed = nullptr; ///< Or else w is a float tensor.
    bool gated = false;
    bool x_transposed = false;
    bool w_transposed = false;
    bool may_be_aligned = true;
    bool x_in_compute_type = false;
    int experts_in_use = 0; ///< For each token of a mixture of experts, whose blocks are never split.
};

/// A launch's grid, and `run` of kernels/matmul/runs.h.
struct Grid {
    int64_t groups = 0;
    int64_t run = 0;
};

struct ProductKernel {
    template <class Args> [[nodiscard]] KernelSpec spec(Constants problem) const {
        for (const auto &[constant, value] : constants.all()) {
            problem.set_word(constant, value);
        }
        KernelSpec made = kernel<Args>(file, threads, std::move(problem));
        made.tile_type = tile_type;
        return made;
    }

    [[nodiscard]] int64_t blocks(int64_t m, int64_t n) const {
        return ceil_div(m, rows) * ceil_div(n, outputs);
    }
    [[nodiscard]] Grid grid(int64_t block_count, int64_t k) const;
    /// The scratch for the sums of blocks that are split along k.
    [[nodiscard]] int64_t partial_bytes() const { return 2 * split_groups * rows * weight_rows * 4; }

    std::string name;
    const char *file = nullptr;
    int threads = 0;
    int64_t rows = 0;          ///< Of x, in a workgroup.
    int64_t outputs = 0;       ///< Of each row, in a workgroup.
    int64_t up_to = INT64_MAX; ///< The most rows of x for which it is preferred.
    bool needs_alignment = false;
    std::optional<DType> tile_type;
    Constants constants;

    int64_t weight_rows = 0;  ///< In a workgroup, the gate's included.
    int64_t step = 0;         ///< Values of k.
    int64_t units = 0;        ///< Of the device.
    int64_t split_groups = 0; ///< The workgroups that fill the device; 0 if the kernel cannot split k.
};

// Both list the matrix tier, if it can run, before the portable tier, and small blocks before large ones.

/// kernels/linear/matvec.k, for packed weights and a few rows.
std::vector<ProductKernel> matvec_kernels(const Capabilities &capabilities, const Product &product);
/// kernels/matmul/. `up_to` holds for rows of `n` outputs.
std::vector<ProductKernel> gemm_kernels(const Capabilities &capabilities, const Product &product, int64_t n);

} // namespace trefoil::detail
