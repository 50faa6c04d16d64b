#include "trefoil/attention.h"

#include <algorithm>
#include <bit>

#include "ops/attention_kernels.h"
#include "ops/attention_problem.h"
#include "ops/planner.h"

namespace trefoil {
namespace detail {
namespace {

constexpr int helper_threads = 128; ///< Of survey.k and merge.k.
constexpr int launch_merge_team = 4;
/// Up to so many rows merge faster in their last split than in another launch; half as many if that starts
/// early.
constexpr int inline_rows = 8;
constexpr int64_t most_sections = 32;
constexpr int survey_batch = 4; ///< Loads in flight. wgmma.k's producer has registers for only one.
/// Workgroups that survey their own keys repeat each other's work. Up to so many keys for each that fills the
/// device, that is still faster than another launch.
constexpr int64_t own_survey_keys = 1024;
/// It bounds the scratch. With more, units read the mask as they go.
constexpr int64_t most_surveyed_units = 16384;
constexpr int64_t findings_bytes = 8 * most_sections * most_surveyed_units;

} // namespace

template <> class Planner<AttentionDesc> : public Plan {
  public:
    static constexpr const char *name = "attention";

    Planner(const Capabilities &capabilities, const AttentionDesc &desc)
        : capabilities_(capabilities), problem_(desc), kernels_(attention_kernels(capabilities, problem_)) {
        sizes = {desc.ragged ? 0 : saturating_product(desc.queries.min, problem_.group_heads()),
                 saturating_product(desc.queries.max, problem_.group_heads())};
        always_aligned = problem_.always_aligned();
        if (problem_.rotation) {
            table = problem_.rotation->table();
        }
        for (const AttentionKernel &block : kernels_) {
            variants.push_back(variant_of(block));
        }
    }

    Call check(const AttentionDesc::Args &args, Operands &operands) const {
        return problem_.check(args, operands);
    }

    void launch(const AttentionDesc::Args &args, const Launcher &launcher) const {
        const AttentionDesc &desc = problem_.desc;
        const AttentionKernel &block = kernels_[launcher.variant];
        AttentionArgs values = problem_.arguments(args, launcher.table);
        const int64_t batch = values.batch;
        const int64_t rows = values.queries * problem_.group_heads();
        if (batch == 0 || rows == 0) {
            return;
        }
        const int64_t units =
            desc.kv_heads * (desc.ragged ? rows / block.rows + batch : batch * ceil_div(rows, block.rows));
        const int64_t rest = capabilities_.batch_invariant ? 0 : units % filling_groups(block);
        values.splits = rest == 0 ? 1
                                  : std::max<int64_t>(1, std::min(filling_groups(block) / rest,
                                                                  ceil_div(values.keys, block.min_run)));
        values.whole = values.splits > 1 ? units - rest : units;
        values.items = values.whole + (units - values.whole) * values.splits;
        // The device's own scheduler is better at sequences of unknown lengths.
        const bool persists = block.persistent && !desc.ragged && (batch == 1 || !desc.kv_len);
        values.groups = persists ? std::min(values.items, filling_groups(block)) : values.items;
        values.partials = launcher.scratch(DType::u8, {partial_bytes(block)});
        values.counters = launcher.stream.counters();
        values.merges_inline = may_merge(block) && !desc.ragged &&
                               rows <= (capabilities_.dependent_launch ? inline_rows / 2 : inline_rows) &&
                               rest <= counter_count;
        if (values.mask_width == 0) {
            // Kernels load from a mask before they know whether they want the value.
            values.mask = values.partials;
            values.mask_strides = {};
        }

        if (surveys(block)) {
            values.findings = launcher.scratch(DType::u8, {findings_bytes}, partial_bytes(block));
            const int64_t surveyed = units / (values.mask_strides[1] == 0 ? desc.kv_heads : 1);
            const bool pays = block.survey == Survey::launch ||
                              units * values.keys > filling_groups(block) * own_survey_keys;
            if (pays && !capabilities_.batch_invariant && surveyed <= most_surveyed_units &&
                values.keys > 0) {
                values.sections = std::min(most_sections, ceil_div(values.keys, block.keys));
                launcher.next(2).launch(surveyed * values.sections, values);
            }
        }
        launcher.launch(values.groups, values);
        if (values.splits > 1 && values.merges_inline == 0) {
            launcher.next().launch(rest * merge_groups(block), values);
        }
    }

  private:
    [[nodiscard]] bool surveys(const AttentionKernel &block) const {
        return block.survey != Survey::own && problem_.desc.mask;
    }

    [[nodiscard]] bool may_merge(const AttentionKernel &block) const {
        return capabilities_.workgroup_ordering && block.rows <= 16 && problem_.desc.dim_v <= 256;
    }

    /// The threads that share the splits of one octet.
    [[nodiscard]] int64_t merge_team(int64_t wanted) const {
        return std::clamp<int64_t>(power_of_two_below(wanted), 1, std::max(capabilities_.subgroup_size, 1));
    }

    [[nodiscard]] int64_t merge_groups(const AttentionKernel &block) const {
        return ceil_div(block.rows * ceil_div(problem_.desc.dim_v, 8) * merge_team(launch_merge_team),
                        helper_threads);
    }

    /// Its kernels are attention itself, then merge.k, then survey.k if it needs that.
    [[nodiscard]] Variant variant_of(const AttentionKernel &block) const {
        Constants constants = block.constants;
        constants.set("ROWS", block.rows)
            .set("KEYS", block.keys)
            .set("KEY_BITS", std::countr_zero(static_cast<unsigned>(block.keys)))
            .set("RUN_STEP", block.run_step)
            .set("MIN_RUN", block.min_run)
            .set("ALIGNED", block.needs_alignment)
            .set("SURVEY_LAUNCH", surveys(block))
            .set("SURVEYS_ITSELF", block.survey != Survey::launch)
            .set("SURVEY_BATCH", block.survey == Survey::launch ? 1 : survey_batch)
            .set("MAY_MERGE", may_merge(block))
            .set("MERGE_BATCH", block.groups_per_unit > 1 ? 8 : 4)
            .set("MERGE_TEAM", merge_team(block.threads / (std::min(problem_.group_heads(), block.rows) *
                                                           ceil_div(problem_.desc.dim_v, 8))))
            .set("MERGE_GROUPS", merge_groups(block));
        Variant variant{
            block.name,
            {kernel<AttentionArgs>(block.file, block.threads, problem_.constants(true).with(constants))},
            block.up_to,
            block.needs_alignment,
            static_cast<std::size_t>(partial_bytes(block) + (surveys(block) ? findings_bytes : 0))};
        variant.kernels[0].tile_type = block.tile_type;
        if (block.spreads) {
            variant.kernels[0].groups_per_unit = block.groups_per_unit;
            variant.kernels[0].spreads = true;
        }
        constants = problem_.constants(false)
                        .with(constants)
                        .set("MAY_MERGE", false)
                        .set("SURVEY_BATCH", survey_batch)
                        .set("MERGE_TEAM", merge_team(launch_merge_team));
        variant.kernels.push_back(kernel<AttentionArgs>("attention/merge.k", helper_threads, constants));
        if (surveys(block)) {
            variant.kernels.push_back(kernel<AttentionArgs>("attention/survey.k", helper_threads, constants));
        }
        return variant;
    }

    [[nodiscard]] int64_t filling_groups(const AttentionKernel &block) const {
        return int64_t{block.groups_per_unit} * capabilities_.compute_units;
    }

    /// The splits of all units fill the device at most once, which bounds the scratch.
    [[nodiscard]] int64_t partial_bytes(const AttentionKernel &block) const {
        return filling_groups(block) * block.rows * (2 * ceil_div(problem_.desc.dim_v, 8) + 1) * 16;
    }

    Capabilities capabilities_;
    AttentionProblem problem_;
    std::vector<AttentionKernel> kernels_; ///< By variant.
};

} // namespace detail

template class Op<AttentionDesc>;

} // namespace trefoil
