// Linear and matmul on the matrix unit; turned_sums.h says how tiles are shared out.
//
// Each step's operands are fetched into registers during the step before, then put in one of STAGES stages
// of shared memory. With TILE_REGISTERS packed weights skip that: they are decoded straight into tiles.
#include "matmul/tiling.h"

#define W_DIRECT (PACKED && TILE_REGISTERS)
#define PITCH(extent, transposed) (((transposed) == 1 ? (extent) : STEP) / 8 + 1)
#define X_PITCH PITCH(BLOCK_M, X_TRANSPOSED)
#define W_PITCH PITCH(BLOCK_N, W_TRANSPOSED)
#define X_STAGE ((X_TRANSPOSED == 1 ? STEP : BLOCK_M) * X_PITCH)
#if W_DIRECT
#define STAGE X_STAGE
#else
#define STAGE (X_STAGE + (W_TRANSPOSED == 1 ? STEP : BLOCK_N) * W_PITCH)
#endif
#define SHARED(ARRAY)                                                                                        \
    ARRAY(u32x4, tiles, MAX_OF(STAGES * STAGE, SUMS_SPACE))                                                  \
    ARRAY(int, arrivals, 1)
DECLARE(SHARED)
#include "dialect/tile.h"
#include "matmul/block.h"
#include "matmul/turned_sums.h"

#define STEP_CHUNKS (STEP / 64)
#if W_DIRECT
#define W_ITEMS (TILES_N * STEP_CHUNKS)
#elif PACKED
#define W_SLOTS (BLOCK_N * 2)
#define W_ITEMS CEIL_DIV(W_SLOTS, THREADS)
#else
#define W_SLOTS STEP_OCTETS(BLOCK_N)
#define W_ITEMS CEIL_DIV(W_SLOTS, THREADS)
#endif

#if PACKED
STRUCT(Weights) {
    Chunk item[W_ITEMS];
};
#else
STRUCT(Weights) {
    Raw item[W_ITEMS];
};
#endif
STRUCT(Inputs) {
    Raw item[X_ITEMS];
};

#if PACKED
FN Weights fetch_weights(CTX, Block block, int step, bool inside) {
    Weights weights;
    EACH(i, W_ITEMS) {
#if W_DIRECT
        weights.item[i] = load_chunk(
            cursor_at(own_tile(PASS, block, FIRST_TILE_N + i / STEP_CHUNKS), step * STEP_CHUNKS, LANE),
            i % STEP_CHUNKS, SUBGROUPS_M == 1);
#else
        weights.item[i] = load_chunk(
            cursor_at(own_tile(PASS, block, SLOT(i, W_SLOTS) / 32), step, SLOT(i, W_SLOTS) % 32), 0, true);
#endif
    }
    return weights;
}

FN Inputs fetch_inputs(CTX, Block block, int step, bool inside) {
    Inputs inputs;
    EACH(i, X_ITEMS) { inputs.item[i] = fetch_x(PASS, block, step, i); }
    return inputs;
}

FN bool is_inside(CTX, Block block, int step) { return false; }
#else
FN Weights fetch_weights(CTX, Block block, int step, bool inside) {
    Weights weights;
    EACH(i, W_ITEMS) {
        Source source = w_source(PASS, block, step, i);
        weights.item[i] = fetch_octet(source.at, 0, inside ? 8 : source.width, W_TYPE);
    }
    return weights;
}

FN Inputs fetch_inputs(CTX, Block block, int step, bool inside) {
    Inputs inputs;
    EACH(i, X_ITEMS) {
        Source source = x_source(PASS, block, step, i);
        inputs.item[i] = fetch_octet(source.at, 0, inside ? 8 : source.width, X_TYPE);
    }
    return inputs;
}

// Whether every slot of a step lies inside both operands. One branch on this costs far less than a
// condition for each load.
FN bool is_inside(CTX, Block block, int step) {
    return X_OCTETS % THREADS == 0 && W_SLOTS % THREADS == 0 && block.row + BLOCK_M <= args.m &&
           block.column + BLOCK_N <= args.n && STEP * (step + 1) <= K;
}
#endif

FN void stage_step(CTX, int stage, Inputs inputs, Weights weights) {
    EACH(i, X_ITEMS) {
        int slot = X_SLOT(i);
        if (OWNS_SLOT(i, X_OCTETS)) {
            SMEM(tiles)
            [stage + slot + slot / (X_PITCH - 1)] =
                fetched_pairs(inputs.item[i], X_TYPE, X_LAYOUT < PLANES && IS_LOOSE(X_TYPE));
        }
    }
#if !W_DIRECT
    EACH(i, W_ITEMS) {
        int slot = SLOT(i, W_SLOTS);
        if (OWNS_SLOT(i, W_SLOTS)) {
#if PACKED
            EACH(f, 4) {
                u32x4 pairs = fragment_pairs(fragment_of(weights.item[i], f));
                EACH(j, 4) {
                    int line = stage + X_STAGE + (slot / 32 * 16 + fragment_row(slot % 32, 2 * j)) * W_PITCH;
                    SMEM_WORD(tiles, 4 * line + 8 * f + fragment_column(slot % 32, 2 * j) / 2) =
                        word_of(pairs, j);
                }
            }
#else
            int at = stage + X_STAGE + slot + slot / (W_PITCH - 1);
            SMEM(tiles)[at] = fetched_pairs(weights.item[i], W_TYPE, IS_LOOSE(W_TYPE));
#endif
        }
    }
#endif
}

// Where tile `tile` of a staged operand starts, at its `k`-th 16 values of k.
FN int tile_place(int tile, int k, int pitch, int transposed) {
    return transposed == 1 ? 16 * k * pitch + 2 * tile : 16 * tile * pitch + 2 * k;
}

FN Sums multiply_step(CTX, Sums sums, int stage, Weights weights) {
#if TILE_REGISTERS
    EACH(k, STEP / 16) {
#else
    NO_UNROLL for (int k = 0; k < STEP / 16; k++) {
#endif
        TileA a[TILES_N];
        EACH(n, TILES_N) {
#if W_DIRECT
            a[n] = tile_a_of(fragment_pairs(fragment_of(weights.item[n * STEP_CHUNKS + k / 4], k % 4)));
#else
            a[n] = tile_load_a(PASS, stage + X_STAGE + tile_place(FIRST_TILE_N + n, k, W_PITCH, W_TRANSPOSED),
                               W_PITCH, W_TRANSPOSED == 1);
#endif
        }
        EACH(m, TILES_M) {
            TileB b = tile_load_b(PASS, stage + tile_place(FIRST_TILE_M + m, k, X_PITCH, X_TRANSPOSED),
                                  X_PITCH, X_TRANSPOSED == 1);
            EACH(n, TILES_N) { sums.tile[m * TILES_N + n] = tile_mma(a[n], b, sums.tile[m * TILES_N + n]); }
        }
    }
    return sums;
}

FN Sums multiply(CTX, Block block, int first, int end) {
    Sums sums = zero_sums();
#if PACKED
    Weights weights = fetch_weights(PASS, block, first, false);
    wait_for_previous();
#else
    wait_for_previous();
    Weights weights = fetch_weights(PASS, block, first, false);
#endif
    Inputs inputs = fetch_inputs(PASS, block, first, false);
    NO_UNROLL for (int step = first; step < end; step++) {
        int stage = (step & (STAGES - 1)) * STAGE;
        if (STAGES == 1) {
            sync();
        }
        stage_step(PASS, stage, inputs, weights);
        Weights current = weights;
        // Before the barrier, or the compiler moves these loads down to where they are used.
        int next = min(step + 1, end - 1);
        if (is_inside(PASS, block, next)) {
            inputs = fetch_inputs(PASS, block, next, true);
            weights = fetch_weights(PASS, block, next, true);
        } else {
            inputs = fetch_inputs(PASS, block, next, false);
            weights = fetch_weights(PASS, block, next, false);
        }
        sync();
        sums = multiply_step(PASS, sums, stage, current);
    }
    sync();
    return sums;
}

#include "matmul/runs.h"
