// Linear and matmul on any device. Each step puts STEP values of k of both operands in shared memory, while
// the next step's loads are in flight. A thread sums ROWS rows of x against one octet of outputs.
#if X_GROUP
#define STEP X_GROUP
#else
#define STEP 16
#endif
#define X_PITCH (BLOCK_M + 4)
#define W_PITCH (BLOCK_N + 4)
#define SHARED(ARRAY)                                                                                        \
    ARRAY(u32x4, x, STAGES * 4 * X_PITCH)                                                                    \
    ARRAY(u32x4, w, STAGES * 4 * W_PITCH)                                                                    \
    ARRAY(int, arrivals, 1)
DECLARE(SHARED)
#include "matmul/block.h"

#define OUTPUT_OCTETS (BLOCK_OUTPUTS / 8)
#define ROWS (BLOCK_M * OUTPUT_OCTETS / THREADS)
#define OWN_OCTET (THREAD % OUTPUT_OCTETS)
#define FIRST_ROW (THREAD / OUTPUT_OCTETS * ROWS)
#define W_SLOTS (BLOCK_N * 2)
#define W_ITEMS CEIL_DIV(W_SLOTS, THREADS)

STRUCT(Fetched) {
#if PACKED
    Fragment fragment[STEP / 16];
#else
    Raw raw;
#endif
};

STRUCT(Step) {
    Raw x[X_ITEMS];
    Fetched w[W_ITEMS];
};

STRUCT(Sums) {
    Octet octet[ROWS * MATRICES];
};
#define SUM_COUNT (8 * ROWS * MATRICES)
#define SUM(sums, i) (sums).octet[(i) / 8].at[(i) % 8]

FN Sums zero_sums() {
    Sums sums;
    EACH(i, ROWS * MATRICES) { sums.octet[i] = octet_of(0.0f); }
    return sums;
}

// The halves of an octet lie apart, so that neighbouring threads read neighbouring runs of four.
FN int w_place(int row) { return row / 4 % 2 * (BLOCK_N / 2) + row / 8 * 4 + row % 4; }

// Words that are read four at a time.
#if ROWS % 4 == 0
#define OWN_X(line, row) word_of(SMEM(x)[(line) * (X_PITCH / 4) + FIRST_ROW / 4 + (row) / 4], (row) % 4)
#else
#define OWN_X(line, row) SMEM_WORD(x, (line) * X_PITCH + FIRST_ROW + (row))
#endif
#define OWN_W(line, matrix, e)                                                                               \
    word_of(SMEM(w)[(line) * (W_PITCH / 4) + w_place((matrix) * BLOCK_OUTPUTS + (e)) / 4 + OWN_OCTET],       \
            (e) % 4)

#if X_GROUP
#include "matmul/portable_int8.h"
#else
#include "matmul/portable_floats.h"
#endif

FN Step fetch_step(CTX, Block block, int step) {
    Step fetched;
    EACH(i, X_ITEMS) { fetched.x[i] = fetch_x(PASS, block, step, i); }
    EACH(i, W_ITEMS) {
#if PACKED
        int slot = SLOT(i, W_SLOTS);
        WeightTile tile =
            block_tile(PASS, block, slot / 32 % (BLOCK_OUTPUTS / 16), slot / 32 >= BLOCK_OUTPUTS / 16);
        EACH(f, STEP / 16) {
            fetched.w[i].fragment[f] = load_fragment(tile, step * (STEP / 16) + f, slot % 32);
        }
#else
        fetched.w[i].raw = fetch_w(PASS, block, step, i);
#endif
    }
    return fetched;
}

FN void stage_step(CTX, int line, Step fetched) {
    EACH(i, X_ITEMS) {
        if (OWNS_SLOT(i, X_OCTETS)) {
            stage_x(PASS, line, X_SLOT(i), fetched.x[i]);
        }
    }
    EACH(i, W_ITEMS) {
        if (OWNS_SLOT(i, W_SLOTS)) {
            stage_w(PASS, line, SLOT(i, W_SLOTS), fetched.w[i]);
        }
    }
}

FN Sums multiply(CTX, Block block, int first, int end) {
    wait_for_previous();
    Sums sums = zero_sums();
    end = K > 0 && (EXPERTS == 0 || block.row < block.end_row) ? end : first;
    Step fetched;
    if (first < end) {
        fetched = fetch_step(PASS, block, first);
    }
    NO_UNROLL for (int step = first; step < end; step++) {
        int line = (step & (STAGES - 1)) * 16;
        if (STAGES == 1) {
            sync();
        }
        stage_step(PASS, line, fetched);
        fetched = fetch_step(PASS, block, min(step + 1, end - 1));
        sync();
        sums = multiply_step(PASS, line, sums);
    }
    sync();
    return sums;
}

FN void store_sums(CTX, Block block, Sums sums) {
    EACH(i, ROWS) {
        int row = block.row + FIRST_ROW + i;
        int index = block.column / 8 + OWN_OCTET;
        store_block_octet(PASS, block, row, index, sums.octet[i * MATRICES], sums.octet[i * MATRICES + GATED],
                          load_residual(PASS, row, index));
    }
}

#include "matmul/runs.h"
