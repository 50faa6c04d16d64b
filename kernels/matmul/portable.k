// Linear and matmul on any device. Each step puts STEP values of k of both operands in shared memory, while
// the next step's loads are in flight. A thread sums ROWS rows of x against one octet of outputs.
#if X_GROUP
#define STEP X_GROUP
#define Staged u32
#else
#define STEP 16
#define Staged float
#endif
#define X_PITCH (BLOCK_M + 4)
#define W_PITCH (BLOCK_N + 4)
#define SHARED(ARRAY)                                                                                        \
    ARRAY(Staged, x, STAGES * 16 * X_PITCH)                                                                  \
    ARRAY(Staged, w, STAGES * 16 * W_PITCH)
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

// The halves of an octet lie apart, so that neighbouring threads read neighbouring runs of four.
FN int w_place(int row) { return row / 4 % 2 * (BLOCK_N / 2) + row / 8 * 4 + row % 4; }

#define OWN_X(line, row) SMEM(x)[(line) * X_PITCH + FIRST_ROW + (row)]
#define OWN_W(line, matrix, e)                                                                               \
    SMEM(w)[(line) * W_PITCH + w_place((matrix) * BLOCK_OUTPUTS + (e)) + 4 * OWN_OCTET]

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

EARLY_KERNEL {
    wait_for_previous();
    Block block = locate_block(PASS, GROUP);
    Sums sums;
    EACH(i, ROWS * MATRICES) { sums.octet[i] = octet_of(0.0f); }

    int steps = EXPERTS == 0 || block.row < block.end_row ? CEIL_DIV(K, STEP) : 0;
    Step fetched;
    if (steps > 0) {
        fetched = fetch_step(PASS, block, 0);
    }
    NO_UNROLL for (int step = 0; step < steps; step++) {
        int line = (step & (STAGES - 1)) * 16;
        if (STAGES == 1) {
            sync();
        }
        stage_step(PASS, line, fetched);
        fetched = fetch_step(PASS, block, min(step + 1, steps - 1));
        sync();
        sums = multiply_step(PASS, line, sums);
    }

    EACH(i, ROWS) {
        int row = block.row + FIRST_ROW + i;
        int index = block.column / 8 + OWN_OCTET;
        store_block_octet(PASS, block, row, index, sums.octet[i * MATRICES], sums.octet[i * MATRICES + GATED],
                          load_residual(PASS, row, index));
    }
}
