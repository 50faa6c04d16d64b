// Linear and matmul in f32 arithmetic, on any device. Each step puts 16 values of k of both operands in
// shared memory, one k to a line, while the next step's loads are in flight. A thread sums ROWS rows of x
// against one octet of outputs.
#define STEP 16
#define X_PITCH (BLOCK_M + 4)
#define W_PITCH (BLOCK_N + 4)
#define SHARED(ARRAY)                                                                                        \
    ARRAY(float, x, STEP * X_PITCH)                                                                          \
    ARRAY(float, w, STEP * W_PITCH)
DECLARE(SHARED)
#include "matmul/block.h"

#define OUTPUT_OCTETS (BLOCK_OUTPUTS / 8)
#define ROWS (BLOCK_M * OUTPUT_OCTETS / THREADS)
#if PACKED
#define W_SLOTS (BLOCK_N * 2)
#define Fetched Fragment
#else
#define W_SLOTS STEP_OCTETS(BLOCK_N)
#define Fetched Raw
#endif
#define W_ITEMS CEIL_DIV(W_SLOTS, THREADS)

STRUCT(Step) {
    Raw x[X_ITEMS];
    Fetched w[W_ITEMS];
};

// The halves of an octet lie apart, so that neighbouring threads read neighbouring runs of four.
FN int w_place(int row) { return row / 4 % 2 * (BLOCK_N / 2) + row / 8 * 4 + row % 4; }

FN Step fetch_step(CTX, Block block, int step) {
    Step fetched;
    EACH(i, X_ITEMS) { fetched.x[i] = fetch_x(PASS, block, step, i); }
    EACH(i, W_ITEMS) {
        int slot = SLOT(i, W_SLOTS);
#if PACKED
        ptr tile = block_tile(PASS, block, slot / 32 % (BLOCK_OUTPUTS / 16), slot / 32 >= BLOCK_OUTPUTS / 16);
        fetched.w[i] = load_fragment(tile, step, slot % 32);
#else
        fetched.w[i] = fetch_w(PASS, block, step, slot);
#endif
    }
    return fetched;
}

// The k and the row of element e of a float operand's octet.
#define K_OF(slot, e, extent, transposed) ((transposed) == 1 ? (slot) / ((extent) / 8) : (slot) % 2 * 8 + (e))
#define ROW_OF(slot, e, extent, transposed)                                                                  \
    ((transposed) == 1 ? (slot) % ((extent) / 8) * 8 + (e) : (slot) / 2)

FN void stage_step(CTX, Step fetched) {
    EACH(i, X_ITEMS) {
        int slot = SLOT(i, X_OCTETS);
        Octet values = unpack(fetched.x[i], X_TYPE);
        if (OWNS_SLOT(i, X_OCTETS)) {
            EACH(e, 8) {
                SMEM(x)
                [K_OF(slot, e, BLOCK_M, X_TRANSPOSED) * X_PITCH + ROW_OF(slot, e, BLOCK_M, X_TRANSPOSED)] =
                    values.at[e];
            }
        }
    }
    EACH(i, W_ITEMS) {
        int slot = SLOT(i, W_SLOTS);
        if (OWNS_SLOT(i, W_SLOTS)) {
#if PACKED
            Octet values = fragment_floats(fetched.w[i]);
            EACH(e, 8) {
                SMEM(w)
                [fragment_column(slot % 32, e) * W_PITCH +
                    w_place(slot / 32 * 16 + fragment_row(slot % 32, e))] = values.at[e];
            }
#else
            Octet values = unpack(fetched.w[i], W_TYPE);
            EACH(e, 8) {
                SMEM(w)
                [K_OF(slot, e, BLOCK_N, W_TRANSPOSED) * W_PITCH +
                    w_place(ROW_OF(slot, e, BLOCK_N, W_TRANSPOSED))] = values.at[e];
            }
#endif
        }
    }
}

KERNEL {
    Block block = locate_block(PASS, GROUP);
    int octet = THREAD % OUTPUT_OCTETS;
    int first_row = THREAD / OUTPUT_OCTETS * ROWS;
    Octet sums[ROWS * MATRICES];
    EACH(i, ROWS * MATRICES) { sums[i] = octet_of(0.0f); }

    int steps = EXPERTS == 0 || block.row < block.end_row ? CEIL_DIV(K, STEP) : 0;
    Step fetched;
    if (steps > 0) {
        fetched = fetch_step(PASS, block, 0);
    }
    NO_UNROLL for (int step = 0; step < steps; step++) {
        sync();
        stage_step(PASS, fetched);
        sync();
        fetched = fetch_step(PASS, block, min(step + 1, steps - 1));
        NO_UNROLL for (int first = 0; first < STEP; first += 4) {
            EACH(k, 4)
                EACH(matrix, MATRICES) {
                    Octet w;
                    EACH(e, 8) {
                        w.at[e] =
                            SMEM(w)[(first + k) * W_PITCH + w_place(matrix * BLOCK_OUTPUTS + e) + 4 * octet];
                    }
                    EACH(row, ROWS) {
                        float x = SMEM(x)[(first + k) * X_PITCH + first_row + row];
                        EACH(e, 8) { sums[row * MATRICES + matrix].at[e] += x * w.at[e]; }
                    }
                }
        }
    }

    EACH(i, ROWS) {
        int row = block.row + first_row + i;
        int index = block.column / 8 + octet;
        store_block_octet(PASS, block, row, index, sums[i * MATRICES], sums[i * MATRICES + GATED],
                          load_residual(PASS, row, index));
    }
}
