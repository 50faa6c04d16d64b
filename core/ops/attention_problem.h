// What an attention descriptor and its operands must be, and what kernels are told about them.
#pragma once

#include "attention/args.h"
#include "ops/plan.h"
#include "ops/rotation.h"
#include "trefoil/attention.h"

namespace trefoil::detail {

TREFOIL_KERNEL_ARGS(AttentionArgs, ATTENTION_ARGS);

class AttentionProblem {
  public:
    explicit AttentionProblem(const AttentionDesc &given);

    [[nodiscard]] int group_heads() const { return desc.heads / desc.kv_heads; }
    [[nodiscard]] bool always_aligned() const { return desc.aligned || cache.has_blocks(); }
    [[nodiscard]] Constants constants(bool with_rotation) const;

    /// The call's size is its rows for one KV head of one sequence.
    Call check(const AttentionDesc::Args &args, Operands &operands) const;
    /// All but the scratch, and how the work is shared out.
    [[nodiscard]] AttentionArgs arguments(const AttentionDesc::Args &args, const Span &table) const;

    AttentionDesc desc; ///< With its defaults filled in.
    KvEncoding cache;
    std::optional<Rotation> rotation;

  private:
    [[nodiscard]] int64_t sequences(const AttentionDesc::Args &args) const;
    /// B and Sq, as q, the mask and the results have them.
    [[nodiscard]] Dims query_axes(const AttentionDesc::Args &args) const;
    [[nodiscard]] int64_t keys_in(const AttentionDesc::Args &args) const;
    void check_cache(const AttentionDesc::Args &args, Operands &operands) const;
    void check_rotation(const AttentionDesc::Args &args, Operands &operands) const;

    int64_t k_width_;
    int64_t v_width_;
};

} // namespace trefoil::detail
