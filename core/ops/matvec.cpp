#include "ops/product.h"

#include <algorithm>
#include <numeric>

namespace trefoil::detail {
namespace {

struct Rung {
    bool matrix;
    int rows, up_to;
    int row_blocks = 1; ///< That its workgroups leave room for.
};

// For each compute unit. A layer this small is faster in a matvec of 8 rows than in blocks, and one far
// smaller even if it is read again for each 8.
constexpr int64_t small_layer_weights = 140 * 1024;
constexpr int64_t reread_weights = 68 * 1024;
constexpr int64_t reread_tiles = 3;

// What a compute unit should hold at once. The more crews share its registers, the fewer each has for
// weights.
constexpr int unit_crews = 24;
constexpr int roomy_unit_crews = 16;
constexpr int crowded_words = 36;
constexpr int roomy_words = 64;
constexpr int unit_slab_bytes = 64 * 1024;
constexpr int least_slab_bytes = 14 * 1024; ///< With all else that the most crews need.
constexpr int table_bytes = 1024;

/// The names are those of kernels/linear/matvec.k.
struct Shape {
    int64_t mixed = 1;
    int64_t output_tiles = 1;
    int64_t tiles = 1;       ///< With the gate's and all mixed experts'.
    int64_t unit_groups = 1; ///< The workgroups that the busiest compute unit gets.
    int64_t slices = 1;
    int64_t depth = 1;
    int64_t slab = 0;
    bool overlaps = false;
};

/// Whether decoding takes so long that loads should be in flight meanwhile, at the price of a second round's
/// registers.
bool decodes_slowly(const WeightLayout &layout, Rung rung) {
    const bool plain_integers =
        layout.code == Code::integer && layout.bits % 4 == 0 && layout.planes.size() == 1;
    return !layout.format.raw && (!rung.matrix || (layout.bits < 8 && !plain_integers));
}

/// Each workgroup stages all of x, so it takes several tiles as long as that loads the units evenly. Small
/// workgroups fill the gaps between launches best, but a norm or a gather is worth doing only once on each
/// unit.
Shape share_tiles(const Capabilities &capabilities, const Product &product, Rung rung, int64_t mixed) {
    const int64_t matrices = mixed * (product.gated ? 2 : 1);
    const int64_t launches = rung.row_blocks * std::max(product.experts_in_use, 1) / mixed;
    const auto shape_for = [&](int64_t outputs) {
        const int64_t groups = ceil_div(product.outputs, 16 * outputs) * launches;
        return Shape{.mixed = mixed,
                     .output_tiles = outputs,
                     .tiles = outputs * matrices,
                     .unit_groups = std::max<int64_t>(ceil_div(groups, capabilities.compute_units), 1)};
    };
    Shape best = shape_for(1);
    const int64_t most_tiles = std::min<int64_t>(unit_crews, capabilities.max_threads / 32);
    const Shape single = shape_for(best.unit_groups);
    const bool single_fits = rung.matrix && single.tiles <= most_tiles;
    if (product.normalises && single_fits) {
        return single;
    }
    const auto cost = [&](const Shape &shape) { return shape.unit_groups * (10 * shape.tiles + rung.rows); };
    for (const Shape &shape : {shape_for(2), shape_for(4)}) {
        if (cost(shape) < cost(best) && shape.tiles <= (shape.unit_groups >= 3 ? 4 : 2)) {
            best = shape;
        }
    }
    // Slow decoding or a gather leaves no spare cycles for staging, and early launches fill the gaps of
    // larger workgroups.
    const bool gathers = product.permuted && rung.rows == 1;
    if (const Shape larger = shape_for(3); capabilities.dependent_launch && rung.matrix && rung.rows == 1 &&
                                           (gathers || decodes_slowly(*product.packed, rung)) &&
                                           matrices == 1 && larger.unit_groups >= 2 &&
                                           cost(larger) < cost(best)) {
        return larger;
    }
    return gathers && single_fits ? single : best;
}

/// Whether kernels/linear/matvec_matrix.h gets IQ4_NL's values from shared memory. PTX has a faster way.
bool looks_up(const Capabilities &capabilities, const Product &product, Rung rung) {
    return rung.matrix && capabilities.ptx == 0 && product.packed->code == Code::iq4_table;
}

/// The shared memory for a row of x that is gathered for permuted weights. 0 if it is not, or would take too
/// much.
int64_t natural_bytes(const Capabilities &capabilities, const Product &product, Rung rung) {
    const int64_t bytes = round_up(product.packed->format.k, 8) * (rung.matrix ? 2 : 4);
    const bool fits = bytes <= std::min(capabilities.shared_bytes - least_slab_bytes, unit_slab_bytes);
    return product.permuted && rung.rows == 1 && product.x_group == 0 && fits ? bytes : 0;
}

/// Empty if a workgroup cannot hold that many experts.
std::optional<Shape> shape_of(const Capabilities &capabilities, const Product &product, Rung rung,
                              int64_t mixed) {
    const WeightLayout &layout = *product.packed;
    Shape shape = share_tiles(capabilities, product, rung, mixed);
    const int64_t unit_tiles = shape.unit_groups * shape.tiles;
    // Two rounds of a wide format do not fit beside a full unit of crews. Fewer crews with one deep round are
    // faster.
    const bool too_wide = rung.matrix && decodes_slowly(layout, rung) &&
                          4 * layout.chunk_words(true) >= crowded_words &&
                          unit_tiles > roomy_unit_crews / 4 && unit_tiles <= roomy_unit_crews;
    shape.overlaps = decodes_slowly(layout, rung) && !too_wide;
    const bool few_tiles = rung.rows == 1 && unit_tiles <= roomy_unit_crews / 4;
    const int64_t crews_wanted = few_tiles || too_wide ? roomy_unit_crews : unit_crews;
    const int64_t most_crews =
        std::min(capabilities.max_threads / 32, rung.matrix ? unit_crews : roomy_unit_crews);
    shape.slices =
        power_of_two_below(std::min({unit_tiles > unit_crews ? 2 : crews_wanted / unit_tiles,
                                     std::max<int64_t>(layout.chunks() - 1, 1), most_crews / shape.tiles}));

    // Each crew needs shared memory for its sums, its threads' part in a norm, and chunks of x.
    const int64_t staged_rows = rung.rows * mixed;
    const int64_t chunk_bytes = staged_rows * 64 * (rung.matrix || product.x_group > 0 ? 2 : 4);
    const int64_t crew_bytes = 4 * (rung.rows * 16 * (capabilities.subgroup_size == 0 ? 4 : 1) + 64);
    const int64_t natural = natural_bytes(capabilities, product, rung);
    // A workgroup is whole subgroups.
    const int64_t subgroup_crews = std::max(capabilities.subgroup_size / 32, 1);
    const int64_t least_slices = subgroup_crews / std::gcd(subgroup_crews, shape.tiles);
    if (least_slices * shape.tiles > most_crews) {
        return std::nullopt;
    }
    for (shape.slices = std::max(shape.slices, least_slices); shape.slices >= least_slices;
         shape.slices /= 2) {
        const int64_t crews = shape.slices * shape.tiles;
        const int64_t fitting =
            (capabilities.shared_bytes - table_bytes - natural - 128 * staged_rows - crews * crew_bytes) /
            chunk_bytes;
        // A thread gathers at most two octets for a slab, since it holds their columns in registers.
        const int64_t wanted =
            std::min({fitting, unit_slab_bytes / std::min<int64_t>(shape.unit_groups, 4) / chunk_bytes,
                      natural > 0 ? 8 * crews : fitting});
        // Powers of two divide the usual k, and keep metadata at constant offsets.
        const bool roomy = rung.matrix && shape.unit_groups * crews <= roomy_unit_crews;
        const int words = roomy ? roomy_words : crowded_words;
        shape.depth = std::clamp<int64_t>(
            power_of_two_below(words / (shape.overlaps ? 2 : 1) / layout.chunk_words(rung.matrix)), 1,
            std::min<int64_t>(4, ceil_div(layout.chunks(), shape.slices)));
        if (layout.chunks() <= wanted) {
            shape.slab = layout.chunks();
            return shape;
        }
        shape.depth =
            std::min(shape.depth, power_of_two_below(std::max<int64_t>(fitting, 0) / 2 / shape.slices));
        if (const int64_t round = shape.slices * shape.depth; round > 0) {
            shape.slab = std::min(std::max<int64_t>(wanted / 2 / round, 1) * round, layout.chunks());
            return shape;
        }
    }
    return std::nullopt;
}

ProductKernel matvec_kernel(const Capabilities &capabilities, const Product &product, Rung rung) {
    std::optional<Shape> shape;
    if (product.mixes && rung.rows == 1) {
        shape = shape_of(capabilities, product, rung, product.experts_in_use);
    }
    const auto [mixed, output_tiles, tiles, unit_groups, slices, depth, slab, overlaps] =
        shape ? *shape : shape_of(capabilities, product, rung, 1).value();
    const int64_t crews = tiles * slices;
    ProductKernel made{.name = text("matvec_", rung.matrix ? "matrix_" : "portable_", rung.rows),
                       .file = "linear/matvec.k",
                       .threads = static_cast<int>(32 * crews),
                       .rows = rung.rows,
                       .outputs = 16 * output_tiles,
                       .tile_type = when(rung.matrix, product.compute),
                       .groups_per_unit = std::clamp<int64_t>(unit_crews / crews, 1, unit_groups),
                       .bounds_registers = rung.matrix,
                       .gathers = natural_bytes(capabilities, product, rung) > 0,
                       .mixed = static_cast<int>(mixed)};
    made.constants.set("ROWS", rung.rows)
        .set("OUTPUT_TILES", output_tiles)
        .set("MIXED", mixed)
        .set("ROW_TEAM", power_of_two_below(made.threads / (rung.rows * mixed)))
        .set("DEPTH", depth)
        .set("SLAB", slab)
        .set("MAY_GATHER", made.gathers)
        .set("OVERLAPS", overlaps)
        .set("ALIGNED", product.surely_aligned)
        .set("SHARED_TABLE", looks_up(capabilities, product, rung))
        .set("SPLITS", false)
        .set("PACKED", true);
    return made;
}

} // namespace

std::vector<ProductKernel> matvec_kernels(const Capabilities &capabilities, const Product &product) {
    const bool matrix = has_matrix_unit(capabilities, product.compute) && capabilities.tile_registers;
    // Past the matrix tier's last matvec come its blocks, not the portable tier.
    std::vector<Rung> rungs{{false, 1, matrix ? 0 : 1}, {false, 4, matrix ? 0 : 12}};
    if (matrix) {
        const int64_t tiles = std::max<int64_t>(ceil_div(product.outputs, 16) * (product.gated ? 2 : 1), 1);
        const int64_t weights = 16 * tiles * product.packed->format.k;
        const int64_t units = capabilities.compute_units;
        const auto reads = static_cast<int>(
            std::clamp<int64_t>(std::min(reread_weights * units / weights, reread_tiles * units / tiles),
                                weights > small_layer_weights * units  ? 0
                                : weights > reread_weights * units / 2 ? 1
                                                                       : 2,
                                8));
        rungs.insert(rungs.begin(),
                     {{true, 1, 1}, {true, 4, 4}, {true, 8, 8 * reads, std::clamp(reads, 1, 4)}});
    }
    std::vector<ProductKernel> kernels;
    for (const Rung &rung : rungs) {
        kernels.push_back(matvec_kernel(capabilities, product, rung));
        kernels.back().up_to = rung.up_to;
    }
    return kernels;
}

} // namespace trefoil::detail
