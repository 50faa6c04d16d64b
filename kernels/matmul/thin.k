// Matmul for a few rows of x, where the time is that of reading w. Nothing is staged: in each step a thread
// multiplies W_ITEMS octets of w by every row of the block, and the threads' sums meet only at the end.
// Both operands are aligned, and x is not transposed.
#define PITCH (THREADS + 1)
#define SHARED(ARRAY)                                                                                        \
    ARRAY(float, parts, 8 * PITCH)                                                                           \
    ARRAY(int, arrivals, 1)
DECLARE(SHARED)
#include "matmul/block.h"

#define W_ITEMS (STEP_OCTETS(BLOCK_N) / THREADS)
#define LANES LINE_OCTETS(BLOCK_N, W_TRANSPOSED) // The threads along a line of w.
#define LINES (THREADS / LANES)
#define OWN_COLUMNS (W_TRANSPOSED == 1 ? 8 : W_ITEMS)
#define SUM_COUNT (BLOCK_M * OWN_COLUMNS)

STRUCT(Sums) {
    float at[SUM_COUNT];
};
#define SUM(sums, i) (sums).at[i]

FN Sums zero_sums() {
    Sums sums;
    EACH(i, SUM_COUNT) { sums.at[i] = 0.0f; }
    return sums;
}

FN Sums multiply(CTX, Block block, int first, int end) {
    wait_for_previous();
    Sums sums = zero_sums();
    end = K > 0 ? end : first;
    NO_UNROLL for (int step = first; step < end; step++) {
        Raw loaded[W_ITEMS];
        EACH(i, W_ITEMS) { loaded[i] = fetch_w(PASS, block, step, i); }
        EACH(row, BLOCK_M) {
            ptr x = x_row(block.x, min(block.row + row, args.m - 1));
#if W_TRANSPOSED
            EACH(i, W_ITEMS) {
                int k = STEP * step + LINES * i + THREAD / LANES;
                float value = load_float(x, min(k, K - 1), X_TYPE);
                Octet w = unpack(loaded[i], W_TYPE);
                EACH(e, 8) { sums.at[8 * row + e] += (k < K ? value : 0.0f) * w.at[e]; }
            }
#else
            Octet values = unpack(fetch_octet(x, step_octet(step, THREAD), K, X_TYPE), X_TYPE);
            EACH(i, W_ITEMS) {
                Octet w = unpack(loaded[i], W_TYPE);
                EACH(e, 8) { sums.at[W_ITEMS * row + i] += values.at[e] * w.at[e]; }
            }
#endif
        }
    }
    sync();
    return sums;
}

FN float column_sum(CTX, int column) {
    float sum = 0.0f;
#if W_TRANSPOSED
    EACH(line, LINES) { sum += SMEM(parts)[column % 8 * PITCH + line * LANES + column / 8]; }
#else
    // Each starts at another lane, and so in another bank.
    EACH(lane, LANES) {
        sum += SMEM(parts)[column / LINES * PITCH + column % LINES * LANES + (lane + column) % LANES];
    }
#endif
    return sum;
}

FN void store_sums(CTX, Block block, Sums sums) {
    EACH(row, BLOCK_M) {
        EACH(i, OWN_COLUMNS) { SMEM(parts)[i * PITCH + THREAD] = sums.at[OWN_COLUMNS * row + i]; }
        sync();
        if (THREAD < BLOCK_N) {
            store_block_value(PASS, block, block.row + row, block.column + THREAD, column_sum(PASS, THREAD),
                              0.0f);
        }
        sync();
    }
}

#include "matmul/runs.h"
