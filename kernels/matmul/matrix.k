// Linear and matmul on the matrix unit. Weights are operand A and x is operand B, so a C tile has outputs
// as rows. Subgroups form a grid of SUBGROUPS_M by SUBGROUPS_N, each with TILES_M by TILES_N tiles.
//
// Each step's operands are fetched into registers during the step before, then put in one of two stages
// of shared memory. With TILE_REGISTERS packed weights skip that: they are decoded straight into tiles.
#define BLOCK_M (16 * TILES_M * SUBGROUPS_M)
#define BLOCK_N (16 * TILES_N * SUBGROUPS_N)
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
#define SUMS_PITCH (4 * TILES_N + 1)
#define SHARED(ARRAY) ARRAY(u32x4, tiles, MAX_OF(2 * STAGE, SUBGROUPS_M * SUBGROUPS_N * 16 * SUMS_PITCH))
DECLARE(SHARED)
#include "dialect/tile.h"
#include "matmul/epilogue.h"

#include "matmul/block.h"

#define OUTPUT_TILES (TILES_N / MATRICES)
#define FIRST_TILE_M (SUBGROUP / SUBGROUPS_N * TILES_M)
#define FIRST_TILE_N (SUBGROUP % SUBGROUPS_N * TILES_N)

#if W_DIRECT
#define W_ITEMS TILES_N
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

// A subgroup's tiles are its outputs' weights, then their gates.
FN Chunk fetch_chunk(CTX, Block block, int tile, int step, int lane) {
    int own = tile % TILES_N;
    ptr start =
        block_tile(PASS, block, tile / TILES_N * OUTPUT_TILES + own % OUTPUT_TILES, own >= OUTPUT_TILES);
    return load_chunk(cursor_at(start, step, lane), 0, SUBGROUPS_M == 1);
}
#else
STRUCT(Weights) {
    Raw item[W_ITEMS];
};
#endif
STRUCT(Inputs) {
    Raw item[X_ITEMS];
};
STRUCT(Sums) {
    TileC tile[TILES_M * TILES_N];
};

FN Weights fetch_weights(CTX, Block block, int step) {
    Weights weights;
    EACH(i, W_ITEMS) {
#if W_DIRECT
        weights.item[i] = fetch_chunk(PASS, block, FIRST_TILE_N + i, step, LANE);
#elif PACKED
        weights.item[i] = fetch_chunk(PASS, block, SLOT(i, W_SLOTS) / 32, step, SLOT(i, W_SLOTS) % 32);
#else
        weights.item[i] = fetch_w(PASS, block, step, SLOT(i, W_SLOTS));
#endif
    }
    return weights;
}

FN Inputs fetch_inputs(CTX, Block block, int step) {
    Inputs inputs;
    EACH(i, X_ITEMS) { inputs.item[i] = fetch_x(PASS, block, step, SLOT(i, X_OCTETS)); }
    return inputs;
}

FN void stage_step(CTX, int stage, Inputs inputs, Weights weights) {
    EACH(i, X_ITEMS) {
        int slot = SLOT(i, X_OCTETS);
        if (OWNS_SLOT(i, X_OCTETS)) {
            SMEM(tiles)[stage + slot + slot / (X_PITCH - 1)] = to_pairs(inputs.item[i], X_TYPE, TILE_TYPE);
        }
    }
#if !W_DIRECT
    EACH(i, W_ITEMS) {
        int slot = SLOT(i, W_SLOTS);
        if (OWNS_SLOT(i, W_SLOTS)) {
#if PACKED
            EACH(f, 4) {
                u32x4 pairs = fragment_pairs(weights.item[i].fragment[f]);
                EACH(j, 4) {
                    int line = stage + X_STAGE + (slot / 32 * 16 + fragment_row(slot % 32, 2 * j)) * W_PITCH;
                    SMEM_WORD(tiles, 4 * line + 8 * f + fragment_column(slot % 32, 2 * j) / 2) =
                        word_of(pairs, j);
                }
            }
#else
            SMEM(tiles)
            [stage + X_STAGE + slot + slot / (W_PITCH - 1)] = to_pairs(weights.item[i], W_TYPE, TILE_TYPE);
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
            a[n] = tile_a_of(fragment_pairs(weights.item[n].fragment[k]));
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

// Sums are turned in shared memory, 16 rows of x at a time, so that a lane has neighbouring outputs.
#define ROW_OCTETS (2 * OUTPUT_TILES)
#define BATCH MAX_OF(1, MIN_OF(OUTPUT_TILES, 16 * ROW_OCTETS / LANES))
FN void store_rows(CTX, Block block, int first_row, int scratch) {
    int first_index = block.column / 8 + SUBGROUP % SUBGROUPS_N * ROW_OCTETS;
    NO_UNROLL for (int first = LANE; first < 16 * ROW_OCTETS; first += BATCH * LANES) {
        Raw residuals[BATCH];
        EACH(i, BATCH) {
            int item = first + i * LANES;
            residuals[i] =
                load_residual(PASS, first_row + item / ROW_OCTETS, first_index + item % ROW_OCTETS);
        }
        EACH(i, BATCH) {
            int item = first + i * LANES;
            int at = scratch + item / ROW_OCTETS * SUMS_PITCH + 2 * (item % ROW_OCTETS);
            store_output_octet(PASS, block.result, first_row + item / ROW_OCTETS,
                               first_index + item % ROW_OCTETS, stored_octet(PASS, at),
                               stored_octet(PASS, at + GATED * 2 * ROW_OCTETS), residuals[i]);
        }
    }
}

FN void store_sums(CTX, Block block, Sums sums) {
    int scratch = SUBGROUP * 16 * SUMS_PITCH;
    NO_UNROLL for (int pass = 0; pass < TILES_M; pass++) {
        EACH(n, TILES_N) { tile_store(PASS, sums.tile[n], scratch + 4 * n, SUMS_PITCH, true); }
        SHIFT_DOWN(sums.tile, TILES_M * TILES_N, TILES_N);
        subgroup_sync();
        store_rows(PASS, block, block.row + 16 * (FIRST_TILE_M + pass), scratch);
        subgroup_sync();
    }
}

KERNEL {
    Block block = locate_block(PASS);
    Sums sums;
    EACH(i, TILES_M * TILES_N) { sums.tile[i] = tile_filled(0.0f); }

    int steps = CEIL_DIV(K, STEP);
    Inputs inputs = fetch_inputs(PASS, block, 0);
    Weights weights = fetch_weights(PASS, block, 0);
    NO_UNROLL for (int step = 0; step < steps; step++) {
        int stage = (step & 1) * STAGE;
        stage_step(PASS, stage, inputs, weights);
        Weights current = weights;
        // Before the barrier, or the compiler moves these loads down to where they are used.
        inputs = fetch_inputs(PASS, block, min(step + 1, steps - 1));
        weights = fetch_weights(PASS, block, min(step + 1, steps - 1));
        sync();
        sums = multiply_step(PASS, sums, stage, current);
    }
    sync();
    store_sums(PASS, block, sums);
}
