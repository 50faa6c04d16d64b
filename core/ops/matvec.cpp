#include "ops/product.h"

#include <algorithm>

namespace trefoil::detail {
namespace {

struct Rung {
    bool matrix;
    int rows, up_to;
};

constexpr std::array<Rung, 4> rungs{{{true, 1, 1}, {true, 4, 4}, {false, 1, 1}, {false, 4, 12}}};

constexpr int ring_words = 36; ///< Registers in a lane for weights in flight.
/// For each row. More would leave room for fewer workgroups on a compute unit.
constexpr int slab_bytes = 24 * 1024;

ProductKernel matvec_kernel(const Capabilities &capabilities, const Product &product, Rung rung) {
    const WeightLayout &layout = *product.packed;
    const int matrices = product.gated ? 2 : 1;

    // Each crew needs shared memory for its sums, its threads' part in a norm, and a chunk of x.
    const int chunk_bytes = rung.rows * 64 * (rung.matrix ? 2 : 4);
    const int crew_bytes = 4 * (rung.rows * 16 * (capabilities.subgroup_size == 0 ? 4 : 1) + 32);
    const int spare_bytes = capabilities.shared_bytes - 64 * rung.rows;
    const int64_t fitting_crews = power_of_two_below(spare_bytes / (crew_bytes + chunk_bytes));
    const int most_crews = threads_up_to(capabilities, std::min<int64_t>(512, 32 * fitting_crews)) / 32;

    // Each workgroup stages all of x, so it takes two tiles or more once that leaves most units a workgroup.
    // But one row is cheap to stage, and workgroups that start early spread more evenly when they are small.
    // The fewer tiles a unit has, the more slices of k it needs to keep loads in flight.
    const int64_t tiles_per_unit =
        ceil_div(layout.tiles() * matrices * std::max(product.experts_in_use, 1), capabilities.compute_units);
    const bool small_groups = capabilities.dependent_launch && rung.rows == 1;
    const int least_tiles = tiles_per_unit >= 2 && !small_groups ? 2 : matrices;
    const int most_slices = tiles_per_unit <= 2 || small_groups || rung.rows > 1 ? 8 : 4;
    const int64_t wanted_slices =
        std::clamp<int64_t>(64 / power_of_two_above(tiles_per_unit), 1, most_slices);
    const auto slices = static_cast<int>(
        std::min({wanted_slices, power_of_two_above(layout.chunks()), int64_t{most_crews / least_tiles}}));
    const int tiles = std::max(least_tiles, std::min(8, most_crews) / slices);
    const int crews = slices * tiles;
    const int threads = 32 * crews;

    const int64_t fitting = std::min(slab_bytes * rung.rows, spare_bytes - crews * crew_bytes) / chunk_bytes;
    // Powers of two divide the usual k, and keep each chunk's metadata at a constant offset.
    const int64_t ring = power_of_two_below(ring_words / layout.chunk_words());
    const int64_t depth =
        std::max<int64_t>(1, std::min({ring, ceil_div(layout.chunks(), slices), fitting / slices}));
    const int64_t slab =
        layout.chunks() <= fitting ? layout.chunks() : fitting / (slices * depth) * slices * depth;

    ProductKernel made{.name = text("matvec_", rung.matrix ? "matrix_" : "portable_", rung.rows),
                       .file = "linear/matvec.k",
                       .threads = threads,
                       .rows = rung.rows,
                       .outputs = 16 * tiles / matrices,
                       .tile_type = when(rung.matrix, product.compute)};
    made.constants.set("ROWS", rung.rows)
        .set("TILES", tiles)
        .set("DEPTH", depth)
        .set("SLAB", slab)
        .set("SPLITS", false)
        .set("PACKED", true);
    return made;
}

} // namespace

std::vector<ProductKernel> matvec_kernels(const Capabilities &capabilities, const Product &product) {
    const bool matrix = has_matrix_unit(capabilities, product.compute) && capabilities.tile_registers;
    std::vector<ProductKernel> kernels;
    for (const Rung &rung : rungs) {
        if (matrix || !rung.matrix) {
            kernels.push_back(matvec_kernel(capabilities, product, rung));
            // Past the matrix tier's last matvec come its blocks, not this.
            kernels.back().up_to = matrix && !rung.matrix ? 0 : rung.up_to;
        }
    }
    return kernels;
}

} // namespace trefoil::detail
