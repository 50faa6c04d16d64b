// Matmul on sm_90a's asynchronous matrix unit. Both operands flow, as they lie, through a ring of STAGES
// stages in shared memory, 64 values of k each. x is operand A, so a subgroup has 16 rows of the block.
#include "matmul/tiling.h"

#define X_STAGE (8 * BLOCK_M)
#define STAGE (X_STAGE + 8 * BLOCK_N)
#define PANEL (8 * 64)
#define SHARED(ARRAY)                                                                                        \
    ARRAY(u32x4, tiles, STAGES * STAGE + 64)                                                                 \
    ARRAY(int, arrivals, 1)
DECLARE(SHARED)
#include "dialect/tile.h"
#include "dialect/tile_wgmma.h"
#include "matmul/block.h"
#include "matmul/sums.h"

// A step's products may still run when the next step starts, so two stages are not being filled.
#define AHEAD (STAGES - 2)

FN int stage_of(CTX, int step) { return first_swizzle_place(PASS) + to_int(to_u32(step) % STAGES) * STAGE; }

// `extent` of an operand's `rows`, from `first` on. Rows past it give sums that are never stored.
FN void request_operand(CTX, int place, ptr operand, int stride, int first, int rows, int extent,
                        int transposed, int step) {
    int octets = transposed == 1 ? extent / 8 : 8;
    int octet = THREAD % octets;
    EACH(i, 8 * extent / THREADS) {
        int line = THREAD / octets + i * (THREADS / octets);
        int row = transposed == 1 ? first + 8 * octet : first + line;
        int k = STEP * step + (transposed == 1 ? line : 8 * octet);
        ptr from =
            skip(advance(operand, transposed == 1 ? k : row, stride, 2), 2 * (transposed == 1 ? row : k));
        if (row < rows) {
            copy_async(PASS, place + octet / 8 * PANEL + swizzled(line, octet % 8), k < K ? from : operand,
                       k < K);
        }
    }
}

FN void request_step(CTX, Block block, int step, int end) {
    if (step < end) {
        int place = stage_of(PASS, step);
        request_operand(PASS, place, block.x, args.x_stride, block.row, args.m, BLOCK_M, X_TRANSPOSED, step);
        request_operand(PASS, place + X_STAGE, block.w, args.w_stride, block.column, args.n, BLOCK_N,
                        W_TRANSPOSED, step);
    }
    commit_copies();
}

FN Sums multiply(CTX, Block block, int first, int end) {
    Sums sums = zero_sums();
    wait_for_previous();
    EACH(i, AHEAD) { request_step(PASS, block, first + i, end); }
    EACH(t, TILES_N) { PIN_TILE(sums.tile[t]); }
    NO_UNROLL for (int step = first; step < end; step++) {
        await_copies(AHEAD - 1);
        sync();
        u64 x =
            operand_at(PASS, stage_of(PASS, step) + uniform_int(THREAD / 128) * PANEL, X_TRANSPOSED * PANEL);
        u64 w = operand_at(PASS, stage_of(PASS, step) + X_STAGE, W_TRANSPOSED * PANEL);
        begin_products();
        EACH(k, 4) {
            start_product<TILES_N, W_TRANSPOSED, X_TRANSPOSED>(
                sums.tile, 1, moved(x, k * (X_TRANSPOSED == 1 ? 8 * 16 : 2)),
                moved(w, k * (W_TRANSPOSED == 1 ? 8 * 16 : 2)), true);
        }
        commit_products();
        request_step(PASS, block, step + AHEAD, end);
        await_products(1);
    }
    await_products(0);
    EACH(t, TILES_N) { PIN_TILE(sums.tile[t]); }
    sync();
    return sums;
}

// Four tiles at a time pass through shared memory, so that a lane has an octet and eight lanes a whole line.
#define PASS_PITCH 18
FN void store_sums(CTX, Block block, Sums sums) {
    int scratch = SUBGROUP * 16 * PASS_PITCH;
    NO_UNROLL for (int pass = 0; pass < TILES_N / 4; pass++) {
        EACH(n, 4) { tile_store(PASS, sums.tile[n], scratch + 4 * n, PASS_PITCH, false); }
        SHIFT_DOWN(sums.tile, TILES_N, 4);
        subgroup_sync();
        EACH(i, 4) {
            int row = 4 * i + LANE / 8;
            Octet own = stored_octet(PASS, scratch + row * PASS_PITCH + LANE % 8 * 2);
            store_block_octet(PASS, block, block.row + 16 * SUBGROUP + row,
                              block.column / 8 + 8 * pass + LANE % 8, own, own, zero_raw());
        }
        subgroup_sync();
    }
}

#include "matmul/runs.h"
