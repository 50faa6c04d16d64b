#include "ops/linear_plan.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "trefoil/projections.h"

namespace trefoil::detail {

TREFOIL_KERNEL_ARGS(PrepareArgs, PREPARE_ARGS);
TREFOIL_KERNEL_ARGS(SideBySideArgs, SIDE_BY_SIDE_ARGS);

namespace {

constexpr int64_t max_batch_bytes = int64_t{32} << 20;
constexpr int64_t batch_step = 128;    ///< Rows, so that only a call's last block is ragged.
constexpr int64_t converted_rows = 32; ///< Larger blocks read x so often that converting it first pays.
// Microseconds that a launch takes beyond the estimate of its kernel.
constexpr double dependent_launch_time = 1.0;
constexpr double plain_launch_time = 3.0;

bool channels_lie_apart(const LinearDesc &desc) { return desc.layout.value_or(Layout::nhwc) != Layout::nhwc; }

} // namespace

LinearPlan::LinearPlan(const Capabilities &capabilities, std::vector<LinearDesc> descs, bool gating)
    : descs_(std::move(descs)), gating_(gating) {
    const LinearDesc &shared = descs_[0];
    const int64_t k = shared.weights.k;
    bool permuted = false;
    x_group_ = shared.int8_activations && k > 0 ? 32 : 0;
    for (const LinearDesc &desc : descs_) {
        const WeightLayout &layout = layouts_.emplace_back(desc.weights);
        permuted = permuted || desc.weights.permuted;
        x_group_ = std::min(x_group_, static_cast<int>(layout.common_group()));
    }
    // Each permuted matrix has its own order of x.
    const std::size_t together = gating || permuted ? 1 : descs_.size();
    for (std::size_t first = 0; first < descs_.size(); first += together) {
        stages_.push_back({first, together});
    }

    copy_dtype_ = x_group_ > 0 ? DType::f16 : *shared.compute;
    copy_width_ = round_up(k, x_group_ > 0 ? 32 : 8);
    const int64_t thread_values = x_group_ > 0 ? copy_width_ / 4 : copy_width_;
    prepare_split_ = shared.norm_eps ? RowSplit::by_rows(capabilities, thread_values, 1)
                                     : RowSplit::by_octets(capabilities, thread_values);
    const int64_t opened_row_bytes = gating ? 4 * shared.weights.n : 0;
    const int64_t row_bytes = copy_width_ * static_cast<int64_t>(size_of(copy_dtype_)) + opened_row_bytes;
    const int64_t fitting_rows = ceil_div(max_batch_bytes, row_bytes + 1);
    batch_rows_ = std::clamp<int64_t>(
        shared.rows.max, 1, fitting_rows < batch_step ? fitting_rows : round_up(fitting_rows, batch_step));
    opened_bytes_ = round_up(batch_rows_ * opened_row_bytes, 16);

    // Matvec kernels take x at any alignment, so only the blocks count here.
    always_prepared_ =
        x_group_ > 0 || shared.norm_eps ||
        std::ranges::all_of(descs_, [](const LinearDesc &desc) { return desc.weights.permuted; });
    sizes = shared.rows;
    always_aligned = shared.aligned || always_prepared_ || channels_lie_apart(shared);

    Product product{.compute = k > 0 && x_group_ == 0 ? *shared.compute : DType::f32,
                    .packed = &*std::ranges::max_element(
                        layouts_, {}, [](const WeightLayout &layout) { return layout.chunk_words(); }),
                    .gated = shared.gated,
                    .may_be_aligned = k % 8 == 0 || always_prepared_ || channels_lie_apart(shared),
                    .surely_aligned = shared.aligned || x_group_ > 0,
                    .x_is_plain = always_prepared_ || !channels_lie_apart(shared),
                    .x_group = x_group_,
                    .normalises = shared.norm_eps.has_value(),
                    .permuted = permuted};
    for (std::size_t index = 0; index < together; index++) {
        product.outputs += round_up(descs_[index].weights.n, 16);
    }
    for (const ProductKernel &kernel : product_kernels(capabilities, product)) {
        add_variant(kernel);
    }
    plan_cuts(capabilities, product);
}

void LinearPlan::plan_cuts(const Capabilities &capabilities, const Product &product) {
    const auto launches = static_cast<double>(variants[choose({sizes.max, true})].kernels.size());
    const double launch_time = capabilities.dependent_launch ? dependent_launch_time : plain_launch_time;
    for (Cut cut : cuts_for(kernels_, product, launches * launch_time)) {
        cut.rows = {std::max(cut.rows.min, sizes.min), std::min(cut.rows.max, sizes.max)};
        if (cut.rows.min <= cut.rows.max) {
            cuts_.push_back(cut);
            part_sizes.insert(part_sizes.end(), {Range::exactly(cut.first),
                                                 {cut.rows.min - cut.first, cut.rows.max - cut.first}});
        }
    }
}

bool LinearPlan::prepares(const ProductKernel &product, Stage stage) const {
    const LinearDesc &desc = descs_[stage.first];
    const bool reads_often = product.tile_type && product.rows > converted_rows && !channels_lie_apart(desc);
    const bool converts = desc.dtype != desc.compute && (product.needs_plain_x || reads_often);
    // Matvec kernels normalise x as they stage it.
    return desc.weights.k > 0 && (x_group_ > 0 || (desc.weights.permuted && !product.gathers) || converts ||
                                  (desc.norm_eps && !product.is_matvec()));
}

KernelSpec LinearPlan::prepare_kernel(Stage stage) const {
    const LinearDesc &desc = descs_[stage.first];
    const Constants all = linear_constants(desc, layouts_[stage.first]);
    Constants constants = prepare_split_.constants();
    // Only what it needs, so that linears with the same x share this program.
    for (const char *name : {"X_TYPE", "X_LAYOUT", "IMAGES", "EPS", "W_K", "W_PERMUTED"}) {
        constants.set_word(name, all.all().at(name));
    }
    constants.set("W_TILE_BYTES", desc.weights.permuted ? layouts_[stage.first].tile_bytes() : 0)
        .set("HAS_NORM", desc.norm_eps.has_value())
        .set("X_GROUP", x_group_)
        .set("RESULT_LAYOUT", 0)
        .set("RESULT_TYPE", copy_dtype_);
    return kernel<PrepareArgs>("linear/prepare.k", prepare_split_.threads, constants);
}

Constants LinearPlan::constants_of(const ProductKernel &product, std::size_t index, bool prepared) const {
    const LinearDesc &desc = descs_[index];
    Constants constants = linear_constants(desc, layouts_[index]).with(product.constants);
    constants.set("HAS_NORM", desc.norm_eps && !prepared).set("HAS_OPENED", gating_ && index == 1);
    if (prepared) {
        constants.set("X_TYPE", copy_dtype_)
            .set("X_LAYOUT", 0)
            .set("X_WIDTH", copy_width_)
            .set("X_GROUP", x_group_);
    }
    if (gating_ && index == 0) {
        constants.set("RESULT_LAYOUT", 0);
    }
    return constants;
}

KernelSpec LinearPlan::product_kernel(const ProductKernel &product, Stage stage) const {
    const bool prepared = prepares(product, stage);
    if (stage.count == 1) {
        return product.spec<LinearArgs>(constants_of(product, stage.first, prepared));
    }
    KernelSpec spec =
        product.spec<SideBySideArgs>(Constants()
                                         .set("HAS_NORM", descs_[0].norm_eps && !prepared)
                                         .set("GROUP_PARTIAL_BYTES", product.group_partial_bytes()));
    spec.instance_file = std::exchange(spec.file, "linear/side_by_side.k");
    for (std::size_t part = 0; part < ProjectionsDesc::max_outputs; part++) {
        const bool has_bias = part < stage.count && descs_[part].bias;
        spec.constants.set(text("HAS_PART_", part), part < stage.count)
            .set(text("HAS_BIAS_", part), has_bias)
            .set_word(text("BIAS_OF_", part), has_bias ? text("bias_", part) : "x");
        if (part < stage.count) {
            spec.constants.set(text("INSTANCE_OF_", part),
                               spec.instance_with(constants_of(product, part, prepared)));
        }
    }
    return spec;
}

void LinearPlan::add_variant(const ProductKernel &product) {
    Variant variant = product.variant();
    int64_t copy_bytes = 0;
    for (const Stage stage : stages_) {
        if (prepares(product, stage)) {
            variant.kernels.push_back(prepare_kernel(stage));
            copy_bytes = batch_rows_ * copy_width_ * static_cast<int64_t>(size_of(copy_dtype_));
        }
        variant.kernels.push_back(product_kernel(product, stage));
    }
    variant.scratch_bytes += opened_bytes_ + copy_bytes;
    kernels_.push_back(product);
    variants.push_back(std::move(variant));
}

int64_t LinearPlan::first_rows(int64_t rows) const {
    const auto cut = std::ranges::lower_bound(cuts_, rows, {}, [](const Cut &each) { return each.rows.max; });
    return cut != cuts_.end() && rows >= cut->rows.min ? cut->first : rows;
}

Call LinearPlan::call_for(int64_t rows, const Tensor &x) const {
    const bool aligned =
        (always_prepared_ && !descs_[0].aligned) || channels_lie_apart(descs_[0]) || rows_aligned(x);
    return {aligned ? first_rows(rows) : rows, aligned};
}

void LinearPlan::launch_rows(std::span<const LinearDesc::Args> args, int64_t rows,
                             const Launcher &launcher) const {
    const int64_t first = call_for(rows, args[0].x).size;
    launch_part({args, 0, first}, launcher);
    if (first < rows) {
        launch_part({args, first, rows - first}, launcher.for_part(rows - first));
    }
}

void LinearPlan::launch_part(const Batch &part, const Launcher &launcher) const {
    const auto [args, start, rows] = part;
    // Rows go in batches of about the same size if they pass through scratch.
    const int64_t even = round_up(ceil_div(rows, ceil_div(rows, batch_rows_)), batch_step);
    const int64_t step = launcher.kernels.size() > 1 ? std::min(even, batch_rows_) : rows;
    for (int64_t first = start; first < start + rows; first += step) {
        const Batch batch{args, first, std::min(step, start + rows - first)};
        std::size_t next = 0;
        for (const Stage stage : stages_) {
            const Tensor x = prepares(kernels_[launcher.variant], stage)
                                 ? prepare(stage, batch, launcher.next(next++))
                                 : rows_of(args[0].x, first, batch.count);
            if (stage.count == 1) {
                multiply(stage.first, x, batch, launcher.next(next++));
            } else {
                multiply_side_by_side(x, batch, launcher.next(next++));
            }
        }
    }
}

Tensor LinearPlan::prepare(Stage stage, const Batch &batch, const Launcher &launcher) const {
    const LinearDesc::Args &args = batch.args[stage.first];
    const Tensor copy = launcher.scratch(copy_dtype_, {batch.count, copy_width_},
                                         kernels_[launcher.variant].partial_bytes() + opened_bytes_);
    launcher.launch(prepare_split_.groups(batch.count),
                    PrepareArgs{.x = rows_of(args.x, batch.first, batch.count),
                                .gamma = args.gamma,
                                .w = args.weights.bytes,
                                .result = copy,
                                .rows = batch.count,
                                .n = args.weights.format.n,
                                .x_stride = args.x.strides[0],
                                .result_stride = copy_width_,
                                .images = image_values(descs_[stage.first], args, batch.first)});
    return copy;
}

void LinearPlan::multiply(std::size_t index, const Tensor &x, const Batch &batch,
                          const Launcher &launcher) const {
    const LinearDesc::Args &args = batch.args[index];
    const WeightFormat &format = descs_[index].weights;
    const ProductKernel &product = kernels_[launcher.variant];
    const Tensor opened =
        gating_ ? launcher.scratch(DType::f32, {batch.count, format.n}, product.partial_bytes()) : Tensor();
    const Tensor result = gating_ && index == 0 ? opened : rows_of(args.out, batch.first, batch.count);
    const int64_t blocks = product.blocks(batch.count, format.n);
    const Schedule schedule = product.schedule(blocks, format.k);
    launcher.launch(schedule.groups(blocks),
                    LinearArgs{.x = x,
                               .gamma = args.gamma,
                               .w = args.weights.bytes,
                               .gate = args.gate.bytes,
                               .bias = args.bias,
                               .gate_bias = args.gate_bias,
                               .opened = opened,
                               .residual = rows_of(args.residual, batch.first, batch.count),
                               .result = result,
                               .partials = launcher.scratch(DType::u8, {product.partial_bytes()}),
                               .counters = launcher.stream.counters(),
                               .blocks = blocks,
                               .whole = schedule.whole,
                               .run = schedule.run,
                               .span = schedule.span,
                               .m = batch.count,
                               .n = format.n,
                               .x_stride = x.strides[0],
                               .residual_stride = args.residual.strides[0],
                               .result_stride = result.strides[0],
                               .images = image_values(descs_[index], args, batch.first)});
}

void LinearPlan::multiply_side_by_side(const Tensor &x, const Batch &batch, const Launcher &launcher) const {
    const ProductKernel &product = kernels_[launcher.variant];
    const int64_t k = descs_[0].weights.k;
    std::array<int64_t, ProjectionsDesc::max_outputs> blocks{};
    for (std::size_t part = 0; part < descs_.size(); part++) {
        blocks[part] = product.blocks(batch.count, descs_[part].weights.n);
    }
    const Schedule schedule =
        product.schedule(std::reduce(blocks.begin(), blocks.end()), k, std::ssize(descs_));
    SideBySideArgs all{.x = x,
                       .gamma = batch.args[0].gamma,
                       .partials = launcher.scratch(DType::u8, {product.partial_bytes()}),
                       .counters = launcher.stream.counters(),
                       .run = schedule.run,
                       .span = schedule.span,
                       .m = batch.count,
                       .x_stride = x.strides[0]};
    const std::array fields{std::tie(all.w_0, all.bias_0, all.result_0, all.values_0),
                            std::tie(all.w_1, all.bias_1, all.result_1, all.values_1),
                            std::tie(all.w_2, all.bias_2, all.result_2, all.values_2),
                            std::tie(all.w_3, all.bias_3, all.result_3, all.values_3)};
    int64_t groups = 0;
    for (std::size_t part = 0; part < descs_.size(); part++) {
        const LinearDesc::Args &args = batch.args[part];
        const auto &[w, bias, result, values] = fields[part];
        w = args.weights.bytes;
        bias = args.bias;
        result = args.out.slice(0, batch.first, batch.count);
        values = {groups, blocks[part], descs_[part].weights.n, args.out.strides[0]};
        groups += schedule.groups(blocks[part]);
    }
    launcher.launch(groups, all);
}

} // namespace trefoil::detail
