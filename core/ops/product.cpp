#include "ops/product.h"

#include <algorithm>
#include <cmath>

namespace trefoil::detail {
namespace {

// Microseconds, fitted along with the paces. An area counts the 1024s of a block's sums.
constexpr double wave_start = 0.41;
constexpr double ragged_wave = 2.5; ///< A last wave that is not full crowds the units that are free first.
constexpr double merge_start = 1.44;
constexpr double merge_read_per_area = 0.048;
constexpr double merge_write_per_area = 0.18; ///< For each workgroup on a unit.
constexpr double second_block_start = 2.0;
constexpr double pair_start = 1.5;

constexpr double least_gain_of_cut = 1.05; ///< Smaller ones are within the error of the estimates.

constexpr int64_t window_rows = 16;
constexpr int64_t most_splits = 16;
constexpr int64_t most_window_rows =
    4096; ///< Beyond it, the kernel for very many rows is always good enough.

double area_of(const ProductKernel &kernel) {
    return static_cast<double>(kernel.rows * kernel.weight_rows) / 1024;
}

/// For workgroups that each take so many steps.
double multiplying_time(const ProductKernel &kernel, int64_t groups, int64_t steps) {
    const int64_t unit_groups = ceil_div(groups, kernel.units);
    const auto waves = static_cast<double>(ceil_div(unit_groups, kernel.groups_per_unit));
    const double length = static_cast<double>(steps * kernel.step) / 1024;
    const bool ragged = waves > 1 && unit_groups % kernel.groups_per_unit != 0;
    return (ragged ? ragged_wave : 0) + waves * (wave_start + length * kernel.pace.waiting) +
           static_cast<double>(unit_groups) *
               (length * kernel.pace.busy + area_of(kernel) * kernel.pace.storing);
}

/// A pair stores a block while it multiplies the next.
double pair_time(const ProductKernel &kernel, int64_t blocks, int64_t steps) {
    const double multiplying = static_cast<double>(steps * kernel.step) / 1024 * kernel.pace.busy;
    const double storing = area_of(kernel) * kernel.pace.storing;
    return pair_start + multiplying + storing +
           static_cast<double>(ceil_div(blocks, kernel.units) - 1) * std::max(multiplying, storing);
}

Schedule timed(const ProductKernel &kernel, Schedule split, int64_t blocks, int64_t steps) {
    const int64_t groups = split.groups(blocks) - split.whole;
    const bool crosses = split.span % split.run != 0;
    const double share = static_cast<double>(groups) / static_cast<double>(kernel.units);
    split.microseconds =
        multiplying_time(kernel, split.whole, steps) + multiplying_time(kernel, groups, split.run) +
        merge_start + (crosses ? second_block_start : 0) +
        area_of(kernel) * (merge_read_per_area * static_cast<double>(ceil_div(steps, split.run)) +
                           merge_write_per_area * share);
    return split;
}

/// The blocks along m that an expert needs on average, if its rows scatter twice as widely as chance has it.
double expert_blocks(int64_t mean_rows, int64_t block_rows) {
    const auto mean = static_cast<double>(mean_rows);
    double blocks = 0;
    for (int64_t rows = 0; rows < 4 * mean_rows + 16; rows += block_rows) {
        blocks += 0.5 * std::erfc((static_cast<double>(rows) + 0.5 - mean) / (2 * std::sqrt(mean)));
    }
    return blocks;
}

double time_for(const ProductKernel &kernel, const Product &product, int64_t rows) {
    const int64_t blocks_m = product.experts == 0
                                 ? ceil_div(rows, kernel.rows)
                                 : std::llround(product.experts * expert_blocks(rows, kernel.rows));
    return kernel.schedule(blocks_m * kernel.blocks(1, product.outputs), product.packed->format.k)
        .microseconds;
}

} // namespace

Schedule ProductKernel::schedule(int64_t block_count, int64_t k, int64_t matrices) const {
    Schedule best{.whole = block_count};
    if (is_matvec()) {
        return best;
    }
    const int64_t steps = ceil_div(k, step);
    best.microseconds =
        is_pair ? pair_time(*this, block_count, steps) : multiplying_time(*this, block_count, steps);
    // Only the blocks after the last full wave are split.
    const int64_t rest = split_groups < matrices ? 0
                         : matrices > 1          ? block_count
                                                 : block_count % split_groups;
    if (rest * steps == 0 || rest > 2 * split_groups || rest * (steps + most_splits) > max_extent / 2) {
        return best;
    }
    const auto consider = [&](int64_t run, int64_t span) {
        const Schedule split = timed(*this, {block_count - rest, run, span}, block_count, steps);
        best = split.microseconds < best.microseconds ? split : best;
    };
    for (int64_t splits = 2; splits <= std::min({most_splits, steps, split_groups / rest}); splits++) {
        consider(ceil_div(steps, splits), round_up(steps, ceil_div(steps, splits)));
    }
    // Each matrix may end in a short run.
    consider(ceil_div(rest * steps, split_groups + 1 - matrices), steps);
    return best;
}

void prefer_fastest(std::span<ProductKernel> kernels, const Product &product) {
    const auto fastest = [&](int64_t rows) {
        return std::ranges::min_element(
            kernels, {}, [&](const ProductKernel &kernel) { return time_for(kernel, product, rows); });
    };
    const auto prefer = [&](auto kernel, Range rows) {
        if (kernel->windows.empty() || kernel->windows.back().max + 1 < rows.min) {
            kernel->windows.push_back(rows);
        }
        kernel->windows.back().max = rows.max;
    };
    if (kernels.empty()) {
        return;
    }
    for (ProductKernel &kernel : kernels) {
        kernel.up_to = -1;
    }
    const int64_t stride = product.experts == 0 ? window_rows : 4;
    const int64_t last = most_window_rows / (product.experts == 0 ? 1 : 16);
    for (int64_t rows = stride; rows <= last; rows += stride) {
        prefer(fastest(rows), {rows == stride ? 0 : rows - stride + 1, rows});
    }
    prefer(fastest(4 * last), {last + 1, INT64_MAX});
}

std::vector<Cut> cuts_for(std::span<const ProductKernel> kernels, const Product &product,
                          double launch_time) {
    std::vector<double> times(most_window_rows / window_rows + 1, 0);
    for (const ProductKernel &kernel : kernels) {
        for (const Range &window : kernel.windows) {
            for (int64_t rows = round_up(window.min, window_rows);
                 rows <= std::min(window.max, most_window_rows); rows += window_rows) {
                times[rows / window_rows] = time_for(kernel, product, rows);
            }
        }
    }
    std::vector<Cut> cuts;
    for (int64_t all = 2; all < std::ssize(times); all++) {
        const auto both = [&](int64_t first) { return times[first] + times[all - first] + launch_time; };
        int64_t first = all - 1;
        for (int64_t other = first - 1; 2 * other >= all; other--) {
            first = both(other) < both(first) ? other : first;
        }
        if (both(first) * least_gain_of_cut < times[all]) {
            cuts.push_back({{(all - 1) * window_rows + 1, all * window_rows}, first * window_rows});
        }
    }
    return cuts;
}

Constants plain_product_constants() {
    Constants constants;
    for (const char *name :
         {"ACTIVATION", "EARLY_IDS", "EXPERTS", "GATED", "HAS_GATE_BIAS", "HAS_NORM", "HAS_OPENED",
          "HAS_RESIDUAL", "IMAGES", "LATE_IDS", "MIXES", "RESULT_LAYOUT", "SORTED", "X_GROUP", "X_LAYOUT"}) {
        constants.set(name, 0);
    }
    return constants.set("PAIRS_PER_ROW", 1);
}

std::vector<ProductKernel> product_kernels(const Capabilities &capabilities, const Product &product) {
    std::vector<ProductKernel> kernels;
    if (product.packed->format.k > 0) {
        kernels = matvec_kernels(capabilities, product);
    }
    kernels.append_range(gemm_kernels(capabilities, product));
    return kernels;
}

} // namespace trefoil::detail
