// What the float kernels on sm_90a's matrix unit share. A stage has 64 values of k, as panels of 64 rows: x's
// and then w's. x is operand A, so a subgroup has 16 rows of the block.
#include "dialect/tile.h"
#include "dialect/tile_wgmma.h"
#include "matmul/block.h"
#include "matmul/sums.h"
#include "matmul/wgmma_store.h"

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
