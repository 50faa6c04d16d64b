// Which block of the result a workgroup computes, and how it reads float operands, STEP values of k at a
// time. result[m, n] sums x[m, k] * w[n, k]; with X_TRANSPOSED or W_TRANSPOSED an operand lies as [k, .].
// A block is BLOCK_M rows of x by BLOCK_N rows of weights, of which half are the gate's when gated.
#if PACKED
#include "weights/decode.h"
#define K W_K
#define WHOLE_STEPS (W_K % STEP == 0)
#else
#define K args.k
#define WHOLE_STEPS false
#endif
#include "matmul/epilogue.h"

#define MATRICES (1 + GATED)
#define BLOCK_OUTPUTS (BLOCK_N / MATRICES)
// Workgroups sweep bands of this many blocks of x, so that those which run together share operands in L2.
#define BAND 16

// A step of an operand with `extent` rows in the block has lines of LINE_OCTETS octets, as in memory.
#define LINE_OCTETS(extent, transposed) ((transposed) == 1 ? (extent) / 8 : STEP / 8)
#define STEP_OCTETS(extent) ((extent) * STEP / 8)

// The slot of a thread's i-th item among `count`. Spare threads repeat the last one, and do not stage it.
#define SLOT(i, count)                                                                                       \
    ((count) % THREADS == 0 ? THREAD + (i) * THREADS : min(THREAD + (i) * THREADS, (count) - 1))
#define OWNS_SLOT(i, count) ((count) % THREADS == 0 || THREAD + (i) * THREADS < (count))

#define X_OCTETS STEP_OCTETS(BLOCK_M)
#define X_ITEMS CEIL_DIV(X_OCTETS, THREADS)

STRUCT(Block) {
    ptr x;
    ptr w;
    ptr result;
    int row;
    int end_row;
    int column;
    int expert;
#if EXPERTS
    int x_row[X_ITEMS]; // For each octet that the thread fetches.
#endif
};

#if EXPERTS
// Rows are places in the sorted list of pairs. The block may be empty.
FN Block locate_block(CTX, int index) {
    wait_for_previous();
    int blocks_n = CEIL_DIV(args.n, BLOCK_OUTPUTS);
    u32x4 slot = load_u32x4(args.slots, index / blocks_n);
    Block block;
    block.x = args.x;
    block.result = args.result;
    block.expert = to_int(slot.x);
    block.row = to_int(slot.y);
    block.end_row = to_int(slot.z);
    block.column = index % blocks_n * BLOCK_OUTPUTS;
    EACH(i, X_ITEMS) {
        int place = min(block.row + SLOT(i, X_OCTETS) / (STEP / 8), max(block.end_row - 1, 0));
        block.x_row[i] = load_int(args.pairs, place) / PAIRS_PER_ROW;
    }
    return block;
}

#define X_ROW(block, i) block.x_row[i]
#define RESULT_ROW(row) load_int(args.pairs, row)
#else
#define X_ROW(block, i) min(block.row + SLOT(i, X_OCTETS) / (STEP / 8), args.m - 1)
#define RESULT_ROW(row) (row)

FN Block locate_block(CTX, int index) {
    int blocks_m = CEIL_DIV(args.m, BLOCK_M);
    int blocks_n = CEIL_DIV(args.n, BLOCK_OUTPUTS);
    Block block;
    block.x = args.x;
    block.w = args.w;
    block.result = args.result;
#if !PACKED
    int batch = index / (blocks_m * blocks_n);
    index %= blocks_m * blocks_n;
    EACH(axis, 4) {
        if (batch > 0) {
            int at = batch % args.batch_sizes[axis];
            batch /= args.batch_sizes[axis];
            block.x = advance(block.x, at, args.x_batch_strides[axis], SIZE_OF(X_TYPE));
            block.w = advance(block.w, at, args.w_batch_strides[axis], SIZE_OF(W_TYPE));
            block.result = advance(block.result, at, args.result_batch_strides[axis], SIZE_OF(RESULT_TYPE));
        }
    }
#endif
    int band_start = index / (BAND * blocks_n) * BAND;
    int band = min(BAND, blocks_m - band_start);
    index %= BAND * blocks_n;
    block.row = (band_start + index % band) * BLOCK_M;
    block.end_row = args.m;
    block.column = index / band * BLOCK_OUTPUTS;
    block.expert = 0;
    return block;
}
#endif

// Octet `slot` of a step. Past k it is zeros. Rows past the operand give sums that are never stored.
FN Raw fetch_octet(CTX, ptr operand, int stride, int first, int rows, int step, int slot, int extent,
                   int transposed, int type) {
    int line = slot / LINE_OCTETS(extent, transposed);
    int index = slot % LINE_OCTETS(extent, transposed) + (transposed == 1 ? first : step * STEP) / 8;
    line = transposed == 1 ? step * STEP + line : min(first + line, rows - 1);
    int width = transposed == 0 ? K : line < K ? rows : 0;
    ptr start = advance(operand, line, stride, SIZE_OF(type));
#if ALIGNED
    return load_aligned(start, index, WHOLE_STEPS || 8 * index < width, type);
#else
    return load_raw(start, index, width, type);
#endif
}

// The thread's i-th octet of a step.
FN Raw fetch_x(CTX, Block block, int step, int i) {
#if X_TRANSPOSED
    return fetch_octet(PASS, block.x, args.x_stride, block.row, args.m, step, SLOT(i, X_OCTETS), BLOCK_M, 1,
                       X_TYPE);
#else
    ptr row = advance(block.x, X_ROW(block, i), args.x_stride, SIZE_OF(X_TYPE));
    return fetch_octet(PASS, row, 0, 0, 1, step, SLOT(i, X_OCTETS), BLOCK_M, 0, X_TYPE);
#endif
}

FN void store_block_octet(CTX, Block block, int row, int index, Octet sums, Octet gates, Raw residual) {
    if (row < block.end_row) {
        ptr target = advance(block.result, RESULT_ROW(row), args.result_stride, SIZE_OF(RESULT_TYPE));
        store_output_octet(PASS, block.expert, target, index, sums, gates, residual);
    }
}

#if PACKED
// Tile `index` of the block's outputs, in the weights or the gate.
FN ptr block_tile(CTX, Block block, int index, bool is_gate) {
    return matrix_tile(PASS, block.expert, block.column / 16 + index, is_gate);
}
#else
FN Raw fetch_w(CTX, Block block, int step, int slot) {
    return fetch_octet(PASS, block.w, args.w_stride, block.column, args.n, step, slot, BLOCK_N, W_TRANSPOSED,
                       W_TYPE);
}
#endif
