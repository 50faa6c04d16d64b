// The variants and launches of one or more linears of one x.
#pragma once

#include "ops/compiled_plan.h"
#include "ops/linear.h"
#include "ops/row_split.h"

namespace trefoil::detail {

class LinearPlan : public Plan {
  public:
    /// The descriptors are completed, and differ only in their weights and what follows the product. With
    /// `gating`, the first of two is a gate: its activations go to scratch, and multiply the second's result.
    LinearPlan(const Capabilities &capabilities, std::vector<LinearDesc> descs, bool gating);

    /// Its size is the rows of the first launch.
    [[nodiscard]] Call call_for(int64_t rows, const Tensor &x) const;
    /// One set of operands for each descriptor.
    void launch_rows(std::span<const LinearDesc::Args> args, int64_t rows, const Launcher &launcher) const;

  protected:
    std::vector<LinearDesc> descs_;
    std::vector<WeightLayout> layouts_;

  private:
    /// The linears that share a launch. Before it there may be one of kernels/linear/prepare.k.
    struct Stage {
        std::size_t first, count;
    };

    /// `count` rows of a call.
    struct Batch {
        std::span<const LinearDesc::Args> args;
        int64_t first, count;
    };

    [[nodiscard]] bool prepares(const ProductKernel &product, Stage stage) const;
    [[nodiscard]] KernelSpec prepare_kernel(Stage stage) const;
    [[nodiscard]] Constants constants_of(const ProductKernel &product, std::size_t index,
                                         bool prepared) const;
    [[nodiscard]] KernelSpec product_kernel(const ProductKernel &product, Stage stage) const;
    void add_variant(const ProductKernel &product);
    void plan_cuts(const Capabilities &capabilities, const Product &product);

    [[nodiscard]] int64_t first_rows(int64_t rows) const;
    void launch_part(const Batch &part, const Launcher &launcher) const;
    [[nodiscard]] Tensor prepare(Stage stage, const Batch &batch, const Launcher &launcher) const;
    void multiply(std::size_t index, const Tensor &x, const Batch &batch, const Launcher &launcher) const;
    void multiply_side_by_side(const Tensor &x, const Batch &batch, const Launcher &launcher) const;

    bool gating_;
    std::vector<Stage> stages_;
    std::vector<ProductKernel> kernels_; ///< By variant.
    std::vector<Cut> cuts_;              ///< By rising rows.

    int x_group_ = 0; ///< Product::x_group.
    bool always_prepared_ = false;
    DType copy_dtype_ = DType::f32; ///< Of the prepared x. Its int8 records count as f16.
    int64_t copy_width_ = 0;
    RowSplit prepare_split_;
    // Scratch holds the sums of split blocks, then the gate's activations and the prepared x for a batch of
    // rows.
    int64_t batch_rows_ = 0;
    int64_t opened_bytes_ = 0;
};

} // namespace trefoil::detail
