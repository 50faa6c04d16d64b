#include "ops/product.h"

#include <algorithm>
#include <cmath>

#include "runtime/stream_state.h"

namespace trefoil::detail {
namespace {

struct MatrixBlock {
    int subgroups_m, subgroups_n, tiles_m, tiles_n;
    int step;
    int groups_per_unit; ///< That keep a compute unit busy.
    Pace pace;
    int stages = 2;
    double least_fill = 0; ///< If not 0, ProductKernel::least_blocks for each compute unit.
};

struct PortableBlock {
    const char *name;
    int rows, columns, threads;
    int groups_per_unit; ///< That keep a compute unit busy.
    Pace pace;
};

// Weights that go straight to registers are decoded once for each subgroup, so those split n alone. Their
// blocks grow by 16 rows at a time, or else one more row of x could cost far more than its share.
constexpr std::array<MatrixBlock, 5> direct_blocks{{{1, 4, 1, 1, 256, 3, {2.6, 1.04}},
                                                    {1, 4, 2, 2, 128, 3, {4.7, 2.25}},
                                                    {1, 4, 3, 2, 128, 2, {5.1, 2.87}},
                                                    {1, 4, 4, 2, 128, 2, {5.1, 3.89}},
                                                    {1, 4, 5, 2, 128, 2, {5.3, 5.24}}}};
constexpr MatrixBlock block_below_wgmma{1, 4, 1, 1, 256, 3, {1.57, 0.96}};
constexpr std::array<MatrixBlock, 9> wgmma_blocks{{{1, 4, 2, 1, 64, 3, {2.77, 1.16}},
                                                   {1, 4, 3, 1, 64, 3, {2.96, 1.28}},
                                                   {1, 4, 4, 1, 64, 3, {3.03, 1.61}},
                                                   {1, 4, 5, 1, 64, 3, {3.12, 1.92}},
                                                   {1, 4, 6, 1, 64, 3, {3.25, 2.3}},
                                                   {1, 4, 4, 2, 64, 3, {6.26, 2.12}},
                                                   {1, 4, 5, 2, 64, 3, {6.65, 2.63}},
                                                   {1, 4, 6, 2, 64, 3, {7.76, 3.55}},
                                                   {1, 4, 8, 2, 64, 2, {6.85, 3.61}}}};
constexpr std::array<MatrixBlock, 3> staged_blocks{{{2, 2, 1, 1, 64, 4, {2.5, 2, 0.3}},
                                                    {2, 2, 2, 2, 64, 2, {3.5, 3.3, 0.3}},
                                                    {4, 2, 4, 4, 64, 1, {14, 5.8, 0.21}}}};
constexpr MatrixBlock staged_unaligned_block{2, 2, 2, 2, 64, 2, {10, 3.8, 0.3}};
constexpr MatrixBlock wgmma_float_block{4, 1, 1, 8, 64, 2, {2.5, 4.4, 0.075}, 4, 0.2};
constexpr std::array<MatrixBlock, 2> wgmma_unaligned_blocks{
    {{8, 1, 1, 4, 64, 2, {3.1, 7.7, 0.085}, 2, 0.5}, {8, 1, 1, 8, 64, 1, {4, 10.7, 0.11}, 2, 0.55}}};
constexpr std::array<MatrixBlock, 3> pair_blocks{{{8, 1, 1, 8, 64, 1, {0, 3.9, 0.09}, 8, 0.2},
                                                  {16, 1, 1, 8, 64, 1, {0, 6.2, 0.06}, 6, 0.2},
                                                  {16, 1, 1, 16, 64, 1, {0, 10, 0.055}, 4, 0.26}}};
constexpr std::array<PortableBlock, 2> portable_blocks{
    {{"small", 32, 64, 128, 4, {70, 13}}, {"large", 128, 128, 256, 2, {10, 110, 0.12}}}};

/// Twice the sums in a thread, which only PTX's compiler keeps in registers well.
constexpr PortableBlock tall_block{"tall", 256, 128, 256, 1, {10, 185, 0.12}};

constexpr int64_t most_thin_rows = 4;
constexpr int thin_values = 32;    ///< Of w, that a thread has in flight.
constexpr double load_wait = 0.8;  ///< Microseconds.
constexpr double kib_time = 0.043; ///< Microseconds, at one compute unit's share of the bandwidth.

constexpr double least_portable_fill = 0.4; ///< As MatrixBlock::least_fill, where k can be split.
constexpr int wgmma_stages = 6;
constexpr int64_t pair_spare_bytes = 20 * 1024; ///< Of shared memory, beside the stages.
constexpr double step_wait = 0.2;               ///< Microseconds.
constexpr int max_weight_words = 40;            ///< Registers for one step's weights in a lane.

/// Whether weights are decoded straight into the matrix unit's registers.
bool is_direct(const Capabilities &capabilities, const Product &product) {
    return product.packed != nullptr && capabilities.tile_registers;
}

ProductKernel make_kernel(const Capabilities &capabilities, std::string name, const Product &product,
                          int threads, int rows, int columns) {
    ProductKernel made{.name = std::move(name),
                       .file = "matmul/portable.k",
                       .threads = threads,
                       .rows = rows,
                       .outputs = columns / (product.gated ? 2 : 1),
                       .weight_rows = columns};
    // Enough to give most units 256 threads.
    made.least_blocks = ceil_div(capabilities.compute_units * 3LL * 256, 4LL * std::max(threads, 128));
    made.constants.set("PACKED", product.packed != nullptr)
        .set("X_TRANSPOSED", product.x_transposed)
        .set("W_TRANSPOSED", product.w_transposed);
    return made;
}

/// Lets a kernel split k, if the device can merge the parts.
void allow_splits(ProductKernel &made, const Capabilities &capabilities, const Product &product) {
    if (capabilities.workgroup_ordering && !capabilities.batch_invariant && product.experts_in_use == 0) {
        made.split_groups = std::min<int64_t>(made.groups_per_unit * made.units, counter_count);
    }
}

ProductKernel tiled_kernel(const Capabilities &capabilities, const Product &product, const char *tier,
                           const MatrixBlock &block, bool aligned) {
    const int rows = 16 * block.tiles_m * block.subgroups_m;
    const int columns = 16 * block.tiles_n * block.subgroups_n;
    ProductKernel made =
        make_kernel(capabilities, text(tier, "_", rows, "x", columns, aligned ? "_aligned" : ""), product,
                    capabilities.subgroup_size * block.subgroups_m * block.subgroups_n, rows, columns);
    made.file = "matmul/matrix.k";
    made.needs_alignment = aligned;
    made.tile_type = product.compute;
    made.step = block.step;
    made.units = capabilities.compute_units;
    made.groups_per_unit = block.groups_per_unit;
    made.pace = block.pace;
    if (capabilities.subgroup_size <= 64) {
        allow_splits(made, capabilities, product);
    }
    // Far fewer blocks do if it can split a layer's k.
    if (const double fill = made.split_groups > 0 && product.packed != nullptr ? 0.2 : block.least_fill;
        fill > 0) {
        made.least_blocks = std::llround(std::ceil(fill * capabilities.compute_units));
    }
    made.bounds_registers = is_direct(capabilities, product) && aligned;
    made.constants.set("ALIGNED", aligned)
        .set("STEP", block.step)
        .set("STAGES", block.stages)
        .set("SPLITS", made.split_groups > 0)
        .set("SUBGROUPS_M", block.subgroups_m)
        .set("SUBGROUPS_N", block.subgroups_n)
        .set("TILES_M", block.tiles_m)
        .set("TILES_N", block.tiles_n);
    return made;
}

/// Gives a subgroup a tile for the gate, and no more weights than its registers hold.
void fit_weights(MatrixBlock &block, const Product &product, bool direct) {
    const MatrixBlock measured = block;
    const int least_n = product.gated ? 2 : 1;
    block.tiles_n = std::max(block.tiles_n, least_n);
    const auto too_many = [&] {
        return direct && block.tiles_n * block.step / 64 * product.packed->chunk_words() > max_weight_words;
    };
    while (block.step > 64 && (too_many() || (direct && product.packed->chunks() % (block.step / 64) != 0))) {
        block.step /= 2;
    }
    while (block.tiles_n > least_n && too_many()) {
        block.tiles_n /= 2;
    }
    const double wider = std::pow(1.0 * block.tiles_n / measured.tiles_n, 0.65);
    block.pace.waiting =
        wider * (block.pace.waiting + step_wait * (1024.0 / block.step - 1024.0 / measured.step));
    block.pace.busy *= wider;
}

/// Weights that are packed go through registers, and take no lines of a stage.
std::optional<ProductKernel> wgmma_kernel(const Capabilities &capabilities, const Product &product,
                                          MatrixBlock block, bool aligned) {
    const bool packed = product.packed != nullptr;
    if (packed) {
        fit_weights(block, product, true);
        block.stages = wgmma_stages;
    }
    ProductKernel made = tiled_kernel(capabilities, product, "wgmma", block, aligned);
    made.file = packed ? "linear/wgmma.k" : "matmul/wgmma.k";
    made.bounds_registers = true;
    made.needs_plain_x = true;
    if (packed) {
        const int words = block.tiles_n * product.packed->chunk_words();
        made.constants.set("DEPTH", std::clamp((block.tiles_m * block.tiles_n <= 5 ? 36 : 24) / words, 1, 6));
    }
    const int64_t lines = made.rows + (packed ? 0 : made.weight_rows);
    const bool fits = made.threads <= capabilities.max_threads &&
                      128 * lines * block.stages + 2048 <= capabilities.shared_bytes;
    return fits ? std::optional(made) : std::nullopt;
}

/// Each workgroup has half of the block's subgroups, and a warpgroup that loads.
std::optional<ProductKernel> pair_kernel(const Capabilities &capabilities, const Product &product,
                                         const MatrixBlock &block) {
    ProductKernel made = tiled_kernel(capabilities, product, "wgmma", block, true);
    made.file = "matmul/wgmma_pair.k";
    made.is_pair = true;
    made.threads = made.threads / 2 + 128;
    made.units = std::max<int64_t>(made.units / 2, 1);
    made.split_groups = 0;
    made.constants.set("SPLITS", false);
    const int64_t shared = 128 * (made.rows / 2 + made.weight_rows) * block.stages + pair_spare_bytes;
    const bool fits = made.threads <= capabilities.max_threads && shared <= capabilities.shared_bytes;
    return fits ? std::optional(made) : std::nullopt;
}

/// Mirrors the shared array of matrix.k.
int shared_bytes(const MatrixBlock &block, const Product &product, bool direct) {
    const int step = block.step;
    const auto staged = [&](int extent, bool transposed) {
        return transposed ? step * (extent / 8 + 1) : extent * (step / 8 + 1);
    };
    const int stage = staged(16 * block.tiles_m * block.subgroups_m, product.x_transposed) +
                      (direct ? 0 : staged(16 * block.tiles_n * block.subgroups_n, product.w_transposed));
    return 16 + 16 * std::max(block.stages * stage,
                              block.subgroups_m * block.subgroups_n * 16 * (4 * block.tiles_n + 1));
}

/// Shrinks a block until it fits the device's registers and shared memory, if it ever does.
std::optional<ProductKernel> matrix_kernel(const Capabilities &capabilities, const Product &product,
                                           MatrixBlock block, bool aligned) {
    const int lanes = capabilities.subgroup_size;
    const bool direct = is_direct(capabilities, product);
    const int least_n = product.gated ? 2 : 1;
    // 128 registers of sums in a lane; 64 for narrow subgroups, whose code is otherwise slow to compile.
    const int max_tiles = lanes >= 32 ? lanes / 2 : lanes / 4;
    fit_weights(block, product, direct);
    while (true) {
        const int threads = lanes * block.subgroups_m * block.subgroups_n;
        const bool too_wide = threads > capabilities.max_threads;
        const bool too_much_shared = shared_bytes(block, product, direct) > capabilities.shared_bytes;
        if (!too_wide && !too_much_shared && block.tiles_m * block.tiles_n <= max_tiles) {
            return tiled_kernel(capabilities, product, "matrix", block, aligned);
        }
        if (too_much_shared && block.subgroups_m > 2) {
            block.subgroups_m /= 2;
            block.groups_per_unit *= 2;
        } else if (too_much_shared && block.stages > 1 && product.packed == nullptr) {
            block.stages = 1; // Long steps gain more than a second barrier costs.
        } else if (too_much_shared && block.step > (product.packed != nullptr ? 64 : 32)) {
            block.step /= 2;
        } else if (!too_wide && block.tiles_n > std::max(least_n, block.tiles_m)) {
            block.tiles_n /= 2;
        } else if (!too_wide && block.tiles_m > 1) {
            block.tiles_m /= 2;
        } else if (block.subgroups_m * block.subgroups_n > 1) {
            (block.subgroups_n > 1 ? block.subgroups_n : block.subgroups_m) /= 2;
        } else {
            return std::nullopt;
        }
    }
}

ProductKernel portable_kernel(const Capabilities &capabilities, const Product &product, PortableBlock block,
                              bool aligned) {
    if (product.x_group > 0) {
        block.rows = std::min(block.rows, 64); // Each sum has an integer beside it.
    }
    const int shared = 16 * 4 * (block.rows + block.columns + 8) + 16;
    if (block.threads > capabilities.max_threads || shared > capabilities.shared_bytes) {
        block.rows /= 2;
        block.threads /= 2;
    }
    ProductKernel made = make_kernel(capabilities, text("portable_", block.name, aligned ? "_aligned" : ""),
                                     product, block.threads, block.rows, block.columns);
    made.needs_alignment = aligned;
    made.step = product.x_group > 0 ? product.x_group : 16;
    made.units = capabilities.compute_units;
    made.groups_per_unit = block.groups_per_unit;
    made.pace = block.pace;
    if (block.rows != tall_block.rows) {
        allow_splits(made, capabilities, product);
    }
    if (made.split_groups > 0) {
        made.least_blocks = std::llround(std::ceil(least_portable_fill * capabilities.compute_units));
    }
    made.constants.set("ALIGNED", aligned)
        .set("STAGES", aligned && 2 * shared <= capabilities.shared_bytes ? 2 : 1)
        .set("UNROLLED", block.rows == tall_block.rows ? 16
                         : aligned                     ? 8
                                                       : 4)
        .set("SPLITS", made.split_groups > 0)
        .set("BLOCK_M", block.rows)
        .set("BLOCK_N", block.columns);
    return made;
}

/// Only its estimated time chooses it. Its pace is not fitted, but follows from the memory's speed.
ProductKernel thin_kernel(const Capabilities &capabilities, const Product &product) {
    const int threads = threads_up_to(capabilities, 256);
    const int rows = static_cast<int>(power_of_two_above(std::min(product.few_rows, most_thin_rows)));
    const int columns = product.w_transposed ? 128 : threads / 8;
    ProductKernel made = make_kernel(capabilities, "thin_aligned", product, threads, rows, columns);
    made.file = "matmul/thin.k";
    made.up_to = -1;
    made.needs_alignment = true;
    made.step = thin_values * threads / columns;
    made.units = capabilities.compute_units;
    made.groups_per_unit = 2;
    made.pace = {load_wait * 1024 / static_cast<double>(made.step),
                 kib_time * columns * static_cast<double>(size_of(product.compute))};
    allow_splits(made, capabilities, product);
    made.constants.set("ALIGNED", true)
        .set("STEP", made.step)
        .set("SPLITS", made.split_groups > 0)
        .set("BLOCK_M", rows)
        .set("BLOCK_N", columns);
    return made;
}

/// The most rows of x that are better left to a smaller block than `larger`. It takes over once it is over
/// half full and has enough blocks.
int64_t rows_before(const ProductKernel &larger, const Product &product) {
    const int64_t blocks_m =
        ceil_div(larger.least_blocks,
                 larger.blocks(1, std::max<int64_t>(product.outputs * std::max(product.experts, 1), 1)));
    return std::max((blocks_m - 1) * larger.rows, larger.rows / 2);
}

} // namespace

std::vector<ProductKernel> gemm_kernels(const Capabilities &capabilities, const Product &product) {
    std::vector<ProductKernel> kernels;
    const auto add = [&](std::optional<ProductKernel> made) {
        if (!made || std::ranges::contains(kernels, made->name, &ProductKernel::name)) {
            return;
        }
        if (!kernels.empty() && kernels.back().tile_type == made->tile_type &&
            kernels.back().needs_alignment == made->needs_alignment &&
            made->rows * made->outputs >= kernels.back().rows * kernels.back().outputs) {
            kernels.back().up_to = rows_before(*made, product);
        }
        kernels.push_back(std::move(*made));
    };
    if (has_matrix_unit(capabilities, product.compute)) {
        const bool direct = is_direct(capabilities, product);
        const auto add_aligned = [&](std::span<const MatrixBlock> blocks) {
            for (const MatrixBlock &block : blocks) {
                add(matrix_kernel(capabilities, product, block, true));
            }
        };
        if (product.may_be_aligned && !direct) {
            if (capabilities.wgmma && product.packed == nullptr && product.x_is_plain) {
                add_aligned({staged_blocks.data(), 1});
                add(wgmma_kernel(capabilities, product, wgmma_float_block, true));
                for (const MatrixBlock &block : pair_blocks) {
                    add(pair_kernel(capabilities, product, block));
                }
            }
            if (kernels.size() <= 1) {
                add_aligned(staged_blocks);
            }
        } else if (product.may_be_aligned) {
            if (capabilities.wgmma && product.x_is_plain) {
                add_aligned({&block_below_wgmma, 1});
                for (const MatrixBlock &block : wgmma_blocks) {
                    add(wgmma_kernel(capabilities, product, block, true));
                }
            }
            if (kernels.size() <= 1) {
                add_aligned(direct_blocks);
            }
            prefer_fastest(kernels, product);
        }
        // Unaligned loads of both operands need more registers than the large block leaves.
        add(matrix_kernel(capabilities, product, direct ? direct_blocks[3] : staged_unaligned_block, false));
        if (capabilities.wgmma && product.packed == nullptr) {
            for (const MatrixBlock &block : wgmma_unaligned_blocks) {
                add(wgmma_kernel(capabilities, product, block, false));
            }
        }
    }
    if (product.few_rows > 0 && !product.x_transposed) {
        add(thin_kernel(capabilities, product));
    }
    for (const PortableBlock &block : portable_blocks) {
        add(portable_kernel(capabilities, product, block, false));
    }
    if (product.may_be_aligned && product.x_group == 0 && !has_matrix_unit(capabilities, product.compute)) {
        ProductKernel large = portable_kernel(capabilities, product, portable_blocks.back(), true);
        const ProductKernel tall = portable_kernel(capabilities, product, tall_block, true);
        const bool has_tall =
            capabilities.ptx > 0 && product.packed == nullptr && tall.rows == tall_block.rows;
        large.up_to = has_tall ? rows_before(tall, product) : INT64_MAX;
        if (has_tall) {
            kernels.insert(kernels.end() - 1, {large, tall});
        } else {
            kernels.insert(kernels.end() - 1, large);
        }
    }
    return kernels;
}

} // namespace trefoil::detail
