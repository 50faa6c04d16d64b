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

#define MATRICES (1 + GATED)
#define BLOCK_OUTPUTS (BLOCK_N / MATRICES)
// Workgroups sweep bands of this many blocks of x, so that those which run together share operands in L2.
#define BAND 16

STRUCT(Block) {
    ptr x;
    ptr w;
    ptr result;
    int row;
    int column;
};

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
    block.column = index / band * BLOCK_OUTPUTS;
    return block;
}

// A step of an operand with `extent` rows in the block has lines of LINE_OCTETS octets, as in memory.
#define LINE_OCTETS(extent, transposed) ((transposed) == 1 ? (extent) / 8 : STEP / 8)
#define STEP_OCTETS(extent) ((extent) * STEP / 8)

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

// The slot of a thread's i-th item among `count`. Spare threads repeat the last one, and do not stage it.
#define SLOT(i, count)                                                                                       \
    ((count) % THREADS == 0 ? THREAD + (i) * THREADS : min(THREAD + (i) * THREADS, (count) - 1))
#define OWNS_SLOT(i, count) ((count) % THREADS == 0 || THREAD + (i) * THREADS < (count))

#define X_OCTETS STEP_OCTETS(BLOCK_M)
#define X_ITEMS CEIL_DIV(X_OCTETS, THREADS)

FN Raw fetch_x(CTX, Block block, int step, int slot) {
    return fetch_octet(PASS, block.x, args.x_stride, block.row, args.m, step, slot, BLOCK_M, X_TRANSPOSED,
                       X_TYPE);
}

#if PACKED
// Tile `index` of the block's outputs, in the weights or the gate.
FN ptr block_tile(CTX, Block block, int index, bool is_gate) {
    return weight_tile(MATRIX_OF(is_gate), min(block.column / 16 + index, (args.n - 1) / 16));
}
#else
FN Raw fetch_w(CTX, Block block, int step, int slot) {
    return fetch_octet(PASS, block.w, args.w_stride, block.column, args.n, step, slot, BLOCK_N, W_TRANSPOSED,
                       W_TYPE);
}
#endif
