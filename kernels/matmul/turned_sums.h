// A block's sums as tiles, and their way to the result. Weights are operand A and x is operand B, so a tile
// has outputs as rows. Subgroups form a grid of SUBGROUPS_M by SUBGROUPS_N, each with TILES_M by TILES_N
// tiles. `tiles` must hold SUMS_SPACE.
#include "matmul/sums.h"

#define OUTPUT_TILES (TILES_N / MATRICES)
#define FIRST_TILE_M (SUBGROUP / SUBGROUPS_N * TILES_M)
#define FIRST_TILE_N (SUBGROUP % SUBGROUPS_N * TILES_N)

#if PACKED
// Tile `tile` of the block's weights. A subgroup's tiles are its outputs' weights, then their gates.
FN WeightTile own_tile(CTX, Block block, int tile) {
    int own = tile % TILES_N;
    return block_tile(PASS, block, tile / TILES_N * OUTPUT_TILES + own % OUTPUT_TILES, own >= OUTPUT_TILES);
}
#endif

// Sums are turned in shared memory, 16 rows of x at a time, so that a lane has neighbouring outputs.
#define ROW_OCTETS (2 * OUTPUT_TILES)
#define BATCH MAX_OF(1, MIN_OF(OUTPUT_TILES, 16 * ROW_OCTETS / LANES))
#define VALUE_BATCH 2
// Neighbouring lanes write neighbouring memory.
#define ITEM_ROW(item) (RESULT_LAYOUT < PLANES ? (item) / ROW_OCTETS : (item) % 16)
#define ITEM_OCTET(item) (RESULT_LAYOUT < PLANES ? (item) % ROW_OCTETS : (item) / 16)
FN void store_rows(CTX, Block block, int first_row, int scratch) {
    int first_index = block.column / 8 + SUBGROUP % SUBGROUPS_N * ROW_OCTETS;
    NO_UNROLL for (int first = LANE; first < 16 * ROW_OCTETS; first += BATCH * LANES) {
        Raw residuals[BATCH];
        EACH(i, BATCH) {
            int item = first + i * LANES;
            residuals[i] = load_residual(PASS, first_row + ITEM_ROW(item), first_index + ITEM_OCTET(item));
        }
        EACH(i, BATCH) {
            int item = first + i * LANES;
            int at = scratch + ITEM_ROW(item) * SUMS_PITCH + 2 * ITEM_OCTET(item);
            store_block_octet(PASS, block, first_row + ITEM_ROW(item), first_index + ITEM_OCTET(item),
                              stored_octet(PASS, at), stored_octet(PASS, at + GATED * 2 * ROW_OCTETS),
                              residuals[i]);
        }
    }
}

FN void store_row_values(CTX, Block block, int first_row, int scratch) {
    int first_column = block.column + 8 * (SUBGROUP % SUBGROUPS_N * ROW_OCTETS);
    NO_UNROLL for (int first = LANE; first < 128 * ROW_OCTETS; first += VALUE_BATCH * LANES) {
        EACH(i, VALUE_BATCH) {
            int row = (first + i * LANES) / (8 * ROW_OCTETS);
            int column = (first + i * LANES) % (8 * ROW_OCTETS);
            int at = 4 * (scratch + row * SUMS_PITCH) + column;
            store_block_value(PASS, block, first_row + row, first_column + column,
                              bits_float(SMEM_WORD(tiles, at)),
                              bits_float(SMEM_WORD(tiles, at + GATED * 8 * ROW_OCTETS)));
        }
    }
}

FN void store_sums(CTX, Block block, Sums sums) {
    int scratch = SUBGROUP * 16 * SUMS_PITCH;
    NO_UNROLL for (int pass = 0; pass < TILES_M; pass++) {
        EACH(n, TILES_N) { tile_store(PASS, sums.tile[n], scratch + 4 * n, SUMS_PITCH, true); }
        SHIFT_DOWN(sums.tile, TILES_M * TILES_N, TILES_N);
        subgroup_sync();
        if (stores_values(PASS, block)) {
            store_row_values(PASS, block, block.row + 16 * (FIRST_TILE_M + pass), scratch);
        } else {
            store_rows(PASS, block, block.row + 16 * (FIRST_TILE_M + pass), scratch);
        }
        subgroup_sync();
    }
}
