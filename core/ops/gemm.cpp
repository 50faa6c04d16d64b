#include "ops/product.h"

#include <algorithm>

#include "runtime/stream_state.h"

namespace trefoil::detail {
namespace {

struct MatrixBlock {
    const char *name;
    int subgroups_m, subgroups_n, tiles_m, tiles_n;
    int step;
    int groups_per_unit; ///< That keep a compute unit busy.
};

struct PortableBlock {
    const char *name;
    int rows, columns, threads;
};

// Weights that go straight to registers are decoded once for each subgroup, so those split n alone.
constexpr std::array<MatrixBlock, 3> direct_blocks{
    {{"small", 1, 4, 1, 1, 256, 3}, {"medium", 1, 4, 2, 2, 128, 2}, {"large", 1, 4, 4, 2, 128, 2}}};
constexpr std::array<MatrixBlock, 3> staged_blocks{
    {{"small", 2, 2, 1, 1, 64, 2}, {"medium", 2, 2, 2, 2, 64, 2}, {"large", 4, 2, 4, 4, 64, 1}}};
constexpr std::array<MatrixBlock, 2> wgmma_blocks{
    {{"small", 1, 4, 4, 1, 64, 3}, {"large", 1, 4, 8, 2, 64, 2}}};
constexpr std::array<PortableBlock, 2> portable_blocks{{{"small", 32, 64, 128}, {"large", 128, 128, 256}}};

constexpr int wgmma_stages = 6;
constexpr int least_run = 256;       ///< Fewer values of k are not worth a workgroup of their own.
constexpr int max_weight_words = 40; ///< Registers for one step's weights in a lane.

/// Whether weights are decoded straight into the matrix unit's registers.
bool is_direct(const Capabilities &capabilities, const Product &product) {
    return product.packed != nullptr && capabilities.tile_registers;
}

ProductKernel make_kernel(std::string name, const Product &product, int threads, int rows, int columns) {
    ProductKernel made{.name = std::move(name),
                       .file = "matmul/portable.k",
                       .threads = threads,
                       .rows = rows,
                       .outputs = columns / (product.gated ? 2 : 1),
                       .weight_rows = columns};
    made.constants.set("PACKED", product.packed != nullptr)
        .set("X_TRANSPOSED", product.x_transposed)
        .set("W_TRANSPOSED", product.w_transposed);
    return made;
}

ProductKernel tiled_kernel(const Capabilities &capabilities, const Product &product, const char *tier,
                           const MatrixBlock &block, bool aligned) {
    ProductKernel made =
        make_kernel(text(tier, "_", block.name, aligned ? "_aligned" : ""), product,
                    capabilities.subgroup_size * block.subgroups_m * block.subgroups_n,
                    16 * block.tiles_m * block.subgroups_m, 16 * block.tiles_n * block.subgroups_n);
    made.file = "matmul/matrix.k";
    made.needs_alignment = aligned;
    made.tile_type = product.compute;
    made.step = block.step;
    made.units = capabilities.compute_units;
    if (capabilities.workgroup_ordering && capabilities.subgroup_size <= 64 && product.experts_in_use == 0) {
        made.split_groups = std::min<int64_t>(block.groups_per_unit * made.units, counter_count);
    }
    made.constants.set("ALIGNED", aligned)
        .set("STEP", block.step)
        .set("SPLITS", made.split_groups > 0)
        .set("SUBGROUPS_M", block.subgroups_m)
        .set("SUBGROUPS_N", block.subgroups_n)
        .set("TILES_M", block.tiles_m)
        .set("TILES_N", block.tiles_n);
    return made;
}

/// Gives a subgroup a tile for the gate, and no more weights than its registers hold.
void fit_weights(MatrixBlock &block, const Product &product, bool direct) {
    const int least_n = product.gated ? 2 : 1;
    block.tiles_n = std::max(block.tiles_n, least_n);
    const auto too_many = [&] {
        return direct && block.tiles_n * block.step / 64 * product.packed->chunk_words() > max_weight_words;
    };
    while (block.step > 64 && (too_many() || product.packed->chunks() % (block.step / 64) != 0)) {
        block.step /= 2;
    }
    while (block.tiles_n > least_n && too_many()) {
        block.tiles_n /= 2;
    }
}

std::optional<ProductKernel> wgmma_kernel(const Capabilities &capabilities, const Product &product,
                                          MatrixBlock block) {
    fit_weights(block, product, true);
    ProductKernel made = tiled_kernel(capabilities, product, "wgmma", block, true);
    made.file = "linear/wgmma.k";
    const int words = block.tiles_n * product.packed->chunk_words();
    made.constants.set("STAGES", wgmma_stages).set("DEPTH", std::clamp(24 / words, 1, 4));
    const bool fits = made.threads <= capabilities.max_threads &&
                      128 * made.rows * wgmma_stages + 2048 <= capabilities.shared_bytes;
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
    return 16 +
           16 * std::max(2 * stage, block.subgroups_m * block.subgroups_n * 16 * (4 * block.tiles_n + 1));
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

ProductKernel portable_kernel(const Capabilities &capabilities, const Product &product, PortableBlock block) {
    const int shared = 16 * 4 * (block.rows + block.columns + 8);
    if (block.threads > capabilities.max_threads || shared > capabilities.shared_bytes) {
        block.rows /= 2;
        block.threads /= 2;
    }
    ProductKernel made =
        make_kernel(text("portable_", block.name), product, block.threads, block.rows, block.columns);
    made.constants.set("ALIGNED", false)
        .set("SPLITS", false)
        .set("BLOCK_M", block.rows)
        .set("BLOCK_N", block.columns);
    return made;
}

/// The most rows of x that are better left to a smaller block than `larger`. It takes over once it is over
/// half full and its blocks give most units 256 threads. Far fewer blocks do if it can split a layer's k.
int64_t rows_before(const ProductKernel &larger, const Capabilities &capabilities, const Product &product,
                    int64_t n) {
    const bool splits = larger.split_groups > 0 && product.packed != nullptr;
    const int64_t enough =
        splits ? ceil_div(capabilities.compute_units, 5)
               : ceil_div(capabilities.compute_units * 3LL * 256, 4LL * std::max(larger.threads, 128));
    const int64_t blocks_m = ceil_div(enough, larger.blocks(1, std::max<int64_t>(n, 1)));
    return std::max((blocks_m - 1) * larger.rows, larger.rows / 2);
}

} // namespace

Grid ProductKernel::grid(int64_t block_count, int64_t k) const {
    // Whole blocks need no merge. They are good enough if they fill the device and load its units evenly.
    const auto mostly = [](int64_t part, int64_t whole) { return 100 * part >= 85 * whole; };
    if (split_groups == 0 ||
        (mostly(block_count, split_groups) && mostly(block_count, round_up(block_count, units)))) {
        return {block_count};
    }
    const int64_t steps = std::max<int64_t>(ceil_div(k, step), 1);
    const int64_t even_splits = split_groups / block_count;
    const int64_t run =
        std::max(ceil_div(least_run, step), mostly(block_count * even_splits, split_groups)
                                                ? ceil_div(steps, even_splits)
                                                : ceil_div(block_count * steps, split_groups));
    if (steps * step <= least_run || block_count * steps > max_extent / 2) {
        return {block_count};
    }
    return {ceil_div(block_count * steps, run), run};
}

std::vector<ProductKernel> gemm_kernels(const Capabilities &capabilities, const Product &product, int64_t n) {
    std::vector<ProductKernel> kernels;
    const auto add = [&](std::optional<ProductKernel> made) {
        if (!made) {
            return;
        }
        if (!kernels.empty() && kernels.back().tile_type == made->tile_type &&
            kernels.back().needs_alignment == made->needs_alignment &&
            made->rows * made->outputs >= kernels.back().rows * kernels.back().outputs) {
            kernels.back().up_to = rows_before(*made, capabilities, product, n);
        }
        kernels.push_back(std::move(*made));
    };
    if (has_matrix_unit(capabilities, product.compute)) {
        const bool direct = is_direct(capabilities, product);
        const auto &blocks = direct ? direct_blocks : staged_blocks;
        if (product.may_be_aligned) {
            add(matrix_kernel(capabilities, product, blocks[0], true));
            add(matrix_kernel(capabilities, product, blocks[1], true));
            if (capabilities.wgmma && product.packed != nullptr && product.x_in_compute_type) {
                for (const MatrixBlock &block : wgmma_blocks) {
                    add(wgmma_kernel(capabilities, product, block));
                }
            }
            add(matrix_kernel(capabilities, product, blocks[2], true));
        }
        // Unaligned loads of both operands need more registers than the large block leaves.
        add(matrix_kernel(capabilities, product, direct ? blocks[2] : blocks[1], false));
    }
    for (const PortableBlock &block : portable_blocks) {
        add(portable_kernel(capabilities, product, block));
    }
    return kernels;
}

} // namespace trefoil::detail
