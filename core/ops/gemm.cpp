#include "ops/product.h"

namespace trefoil::detail {
namespace {

struct MatrixBlock {
    const char *name;
    int subgroups_m, subgroups_n, tiles_m, tiles_n;
};

struct PortableBlock {
    const char *name;
    int rows, columns, threads;
};

// Weights that go straight to registers are decoded once for each subgroup, so those split n alone.
constexpr std::array<MatrixBlock, 3> direct_blocks{
    {{"small", 1, 4, 2, 1}, {"medium", 1, 4, 4, 1}, {"large", 1, 4, 4, 2}}};
constexpr std::array<MatrixBlock, 3> staged_blocks{
    {{"small", 2, 2, 1, 1}, {"medium", 2, 2, 2, 2}, {"large", 2, 4, 4, 2}}};
constexpr std::array<PortableBlock, 2> portable_blocks{{{"small", 32, 64, 128}, {"large", 128, 128, 256}}};

constexpr int max_sums = 64;         ///< Accumulator registers in a lane.
constexpr int max_weight_words = 40; ///< Registers for one step's weights in a lane.

ProductKernel make_kernel(std::string name, const Product &product, int threads, int rows, int columns) {
    ProductKernel made{.name = std::move(name),
                       .file = "matmul/portable.k",
                       .threads = threads,
                       .rows = rows,
                       .outputs = columns / (product.gated ? 2 : 1)};
    made.constants.set("PACKED", product.packed != nullptr)
        .set("X_TRANSPOSED", product.x_transposed)
        .set("W_TRANSPOSED", product.w_transposed);
    return made;
}

/// Mirrors the shared array of matrix.k.
int shared_bytes(const MatrixBlock &block, int step, const Product &product, bool direct) {
    const auto staged = [&](int extent, bool transposed) {
        return transposed ? step * (extent / 8 + 1) : extent * (step / 8 + 1);
    };
    const int stage = staged(16 * block.tiles_m * block.subgroups_m, product.x_transposed) +
                      (direct ? 0 : staged(16 * block.tiles_n * block.subgroups_n, product.w_transposed));
    return 16 * std::max(2 * stage, block.subgroups_m * block.subgroups_n * 16 * (4 * block.tiles_n + 1));
}

/// Shrinks a block until it fits the device's registers and shared memory, if it ever does.
std::optional<ProductKernel> matrix_kernel(const Capabilities &capabilities, const Product &product,
                                           MatrixBlock block, bool aligned) {
    const int lanes = capabilities.subgroup_size;
    const bool direct = product.packed != nullptr && capabilities.tile_registers;
    const int least_n = product.gated ? 2 : 1;
    block.tiles_n = std::max(block.tiles_n, least_n);
    while (direct && block.tiles_n > least_n &&
           block.tiles_n * product.packed->chunk_words() > max_weight_words) {
        block.tiles_n /= 2;
    }
    int step = 64;
    while (true) {
        const int threads = lanes * block.subgroups_m * block.subgroups_n;
        const bool too_wide = threads > capabilities.max_threads;
        const bool too_much_shared = shared_bytes(block, step, product, direct) > capabilities.shared_bytes;
        if (!too_wide && !too_much_shared && block.tiles_m * block.tiles_n * 256 / lanes <= max_sums) {
            ProductKernel made =
                make_kernel(text("matrix_", block.name, aligned ? "_aligned" : ""), product, threads,
                            16 * block.tiles_m * block.subgroups_m, 16 * block.tiles_n * block.subgroups_n);
            made.file = "matmul/matrix.k";
            made.needs_alignment = aligned;
            made.tile_type = product.compute;
            made.constants.set("ALIGNED", aligned)
                .set("STEP", step)
                .set("SUBGROUPS_M", block.subgroups_m)
                .set("SUBGROUPS_N", block.subgroups_n)
                .set("TILES_M", block.tiles_m)
                .set("TILES_N", block.tiles_n);
            return made;
        }
        if (too_much_shared && product.packed == nullptr && step > 32) {
            step /= 2;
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
    made.constants.set("ALIGNED", false).set("BLOCK_M", block.rows).set("BLOCK_N", block.columns);
    return made;
}

} // namespace

std::vector<ProductKernel> gemm_kernels(const Capabilities &capabilities, const Product &product, int64_t n) {
    std::vector<ProductKernel> kernels;
    const auto add = [&](std::optional<ProductKernel> made) {
        if (!made) {
            return;
        }
        if (!kernels.empty() && kernels.back().tile_type == made->tile_type &&
            kernels.back().needs_alignment == made->needs_alignment) {
            // A larger block takes over once it is over half full and gives most units 256 threads.
            const int64_t enough =
                ceil_div(capabilities.compute_units * 3LL * 256, 4LL * std::max(made->threads, 128));
            const int64_t blocks_m = ceil_div(enough, made->groups(1, std::max<int64_t>(n, 1)));
            kernels.back().up_to = std::max((blocks_m - 1) * made->rows, made->rows / 2);
        }
        kernels.push_back(std::move(*made));
    };
    if (has_matrix_unit(capabilities, product.compute)) {
        const auto &blocks =
            product.packed != nullptr && capabilities.tile_registers ? direct_blocks : staged_blocks;
        if (product.may_be_aligned) {
            for (const MatrixBlock &block : blocks) {
                add(matrix_kernel(capabilities, product, block, true));
            }
        }
        // Unaligned loads need more registers than the large block leaves.
        add(matrix_kernel(capabilities, product, blocks[1], false));
    }
    for (const PortableBlock &block : portable_blocks) {
        add(portable_kernel(capabilities, product, block));
    }
    return kernels;
}

} // namespace trefoil::detail
