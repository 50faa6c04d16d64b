// What the float kernels on sm_90a's matrix unit share. A stage has 64 values of k, as panels of 64 rows: x's
// and then w's. x is operand A, so a subgroup has 16 rows of the block.
#include "dialect/tile.h"
#include "dialect/tile_wgmma.h"
#include "matmul/block.h"
#include "matmul/sums.h"

#define PANEL (8 * 64)

FN int stage_of(CTX, u32 step) { return first_swizzle_place(PASS) + to_int(step % STAGES) * STAGE; }

FN void start_step(CTX, TileC * sums, u32 step) {
    u64 x = operand_at(PASS, stage_of(PASS, step) + uniform_int(THREAD / 128) * PANEL, X_TRANSPOSED * PANEL);
    u64 w = operand_at(PASS, stage_of(PASS, step) + X_STAGE, W_TRANSPOSED * PANEL);
    begin_products();
    EACH(k, 4) {
        start_product<TILES_N, W_TRANSPOSED, X_TRANSPOSED>(
            sums, 1, moved(x, k * (X_TRANSPOSED == 1 ? 8 * 16 : 2)),
            moved(w, k * (W_TRANSPOSED == 1 ? 8 * 16 : 2)), true);
    }
    commit_products();
}

// 16 rows of 32 sums, from `scratch`.
FN void store_turned(CTX, Block block, int scratch, int column) {
    int first_row = block.row + 16 * SUBGROUP;
    if (stores_values(PASS, block)) {
        EACH(row, 16) {
            float own = bits_float(SMEM_WORD(tiles, 4 * (scratch + row * TURNING_PITCH) + LANE));
            store_block_value(PASS, block, first_row + row, column + LANE, own, own);
        }
    } else {
        EACH(i, 2) {
            int row = 8 * i + LANE / 4;
            Octet own = stored_octet(PASS, scratch + row * TURNING_PITCH + LANE % 4 * 2);
            store_block_octet(PASS, block, first_row + row, column / 8 + LANE % 4, own, own, zero_raw());
        }
    }
}

// Two tiles at a time are turned in shared memory, at TURNING_PLACE.
FN void store_sums(CTX, Block block, Sums sums) {
    int scratch = TURNING_PLACE + SUBGROUP * 16 * TURNING_PITCH;
    NO_UNROLL for (int pass = 0; pass < TILES_N / 4; pass++) {
        EACH(pair, 2) {
            EACH(n, 2) { tile_store(PASS, sums.tile[2 * pair + n], scratch + 4 * n, TURNING_PITCH, false); }
            subgroup_sync();
            store_turned(PASS, block, scratch, block.column + 64 * pass + 32 * pair);
            subgroup_sync();
        }
        SHIFT_DOWN(sums.tile, TILES_N, 4);
    }
}
