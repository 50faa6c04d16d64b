// Matmul on sm_90a's asynchronous matrix unit. Both operands flow through a ring of STAGES stages in shared
// memory: as they lie if they are ALIGNED, and else by way of registers.
#include "matmul/tiling.h"

#define X_STAGE (8 * BLOCK_M)
#define STAGE (X_STAGE + 8 * BLOCK_N)
#define TURNING_PITCH 9
#define TURNING_PLACE 0
#define SHARED(ARRAY)                                                                                        \
    ARRAY(u32x4, tiles, STAGES * STAGE + 64)                                                                 \
    ARRAY(int, arrivals, 1)
DECLARE(SHARED)
#include "matmul/wgmma_step.h"

#define W_ITEMS (STEP_OCTETS(BLOCK_N) / THREADS)

// Of the thread's i-th octet, in an operand's part of a stage.
FN int octet_place(int octets, int i) {
    int octet = THREAD % octets;
    return octet / 8 * PANEL + swizzled(THREAD / octets + i * (THREADS / octets), octet % 8);
}
#define X_PLACE(step, i) (stage_of(PASS, step) + octet_place(LINE_OCTETS(BLOCK_M, X_TRANSPOSED), i))
#define W_PLACE(step, i) (stage_of(PASS, step) + X_STAGE + octet_place(LINE_OCTETS(BLOCK_N, W_TRANSPOSED), i))

#if ALIGNED
// A step's products may still run when the next step starts, so two stages are not being filled.
#define AHEAD (STAGES - 2)

FN void request_octet(CTX, int place, Source source) {
    copy_async(PASS, place, source.width > 0 ? source.at : args.x, source.width > 0);
}

FN void request_step(CTX, Block block, int step, int end) {
    if (step < end) {
        EACH(i, X_ITEMS) { request_octet(PASS, X_PLACE(step, i), x_source(PASS, block, step, i)); }
        EACH(i, W_ITEMS) { request_octet(PASS, W_PLACE(step, i), w_source(PASS, block, step, i)); }
    }
    commit_copies();
}

FN void start_steps(CTX, Block block, TileC * sums, int first, int end) {
    EACH(i, AHEAD) { request_step(PASS, block, first + i, end); }
    NO_UNROLL for (int step = first; step < end; step++) {
        await_copies(AHEAD - 1);
        sync();
        start_step(PASS, sums, step);
        request_step(PASS, block, step + AHEAD, end);
        await_products(1);
    }
}
#else
STRUCT(Fetched) {
    Raw x[X_ITEMS];
    Raw w[W_ITEMS];
};

// Whether no line ends in a step. Then the tests for that fall away.
FN bool is_inner(CTX, Block block, int step) {
    return STEP * step + STEP <= K && (X_TRANSPOSED == 0 || block.row + BLOCK_M <= args.m) &&
           (W_TRANSPOSED == 0 || block.column + BLOCK_N <= args.n);
}

// A line that is missing from an inner step gives sums that are never stored, so any other will do.
FN Raw fetch_from(Source source, ptr other, bool inner, int type) {
    return fetch_octet(inner && source.width == 0 ? other : source.at, 0, inner ? 8 : source.width, type);
}

FN Fetched fetch_step(CTX, Block block, int step, bool inner) {
    Fetched fetched;
    EACH(i, X_ITEMS) { fetched.x[i] = fetch_from(x_source(PASS, block, step, i), block.x, inner, X_TYPE); }
    EACH(i, W_ITEMS) { fetched.w[i] = fetch_from(w_source(PASS, block, step, i), block.w, inner, W_TYPE); }
    return fetched;
}

FN void stage_step(CTX, Fetched fetched, int step) {
    EACH(i, X_ITEMS) {
        SMEM(tiles)[X_PLACE(step, i)] = fetched_pairs(fetched.x[i], X_TYPE, IS_LOOSE(X_TYPE));
    }
    EACH(i, W_ITEMS) {
        SMEM(tiles)[W_PLACE(step, i)] = fetched_pairs(fetched.w[i], W_TYPE, IS_LOOSE(W_TYPE));
    }
    show_to_matrix_unit();
}

FN void start_staged(CTX, TileC * sums, int step) {
    await_products(0);
    sync();
    start_step(PASS, sums, step);
}

FN void start_steps(CTX, Block block, TileC * sums, int first, int end) {
    int step = first;
    Fetched fetched;
    if (is_inner(PASS, block, step)) {
        fetched = fetch_step(PASS, block, step, true);
        NO_UNROLL while (step + 1 < end && is_inner(PASS, block, step + 1)) {
            stage_step(PASS, fetched, step);
            fetched = fetch_step(PASS, block, step + 1, true);
            start_staged(PASS, sums, step++);
        }
    } else {
        fetched = fetch_step(PASS, block, step, false);
    }
    NO_UNROLL while (step < end) {
        stage_step(PASS, fetched, step);
        if (step + 1 < end) {
            fetched = fetch_step(PASS, block, step + 1, false);
        }
        start_staged(PASS, sums, step++);
    }
}
#endif

FN Sums multiply(CTX, Block block, int first, int end) {
    Sums sums = zero_sums();
    wait_for_previous();
    EACH(t, TILES_N) { PIN_TILE(sums.tile[t]); }
    start_steps(PASS, block, sums.tile, first, end);
    await_products(0);
    EACH(t, TILES_N) { PIN_TILE(sums.tile[t]); }
    sync();
    return sums;
}

#include "matmul/runs.h"
