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
#define BAND (PACKED == 1 ? 16 : MIN_OF(16, 2048 / BLOCK_M))

// A step of an operand with `extent` rows in the block. Its slots are in the order of a dense operand's
// memory.
#define STEP_OCTETS(extent) ((extent) * STEP / 8)

// The slot of a thread's i-th item among `count`. Spare threads repeat the last one, and do not stage it.
#define SLOT(i, count)                                                                                       \
    ((count) % THREADS == 0 ? THREAD + (i) * THREADS : min(THREAD + (i) * THREADS, (count) - 1))
#define OWNS_SLOT(i, count) ((count) % THREADS == 0 || THREAD + (i) * THREADS < (count))

#define X_OCTETS STEP_OCTETS(BLOCK_M)
#define X_ITEMS CEIL_DIV(X_OCTETS, THREADS)
// Where channels lie apart, neighbouring threads fetch neighbouring pixels.
#if X_LAYOUT < PLANES
#define X_SLOT(i) SLOT(i, X_OCTETS)
#else
#define X_SLOT(i) (SLOT(i, X_OCTETS) % BLOCK_M * (STEP / 8) + SLOT(i, X_OCTETS) / BLOCK_M)
#endif

STRUCT(Block) {
    ptr x;
    ptr w;
    ptr result;
    int row;
    int end_row;
    int column;
    int expert;
#if EXPERTS
    int source_row[X_ITEMS]; // For each octet that the thread fetches.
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
        int place = min(block.row + X_SLOT(i) / (STEP / 8), max(block.end_row - 1, 0));
        block.source_row[i] = load_int(args.pairs, place) / PAIRS_PER_ROW;
    }
    return block;
}

#define X_ROW(block, i) block.source_row[i]
#define RESULT_ROW(row) load_int(args.pairs, row)
#else
#define X_ROW(block, i) min(block.row + X_SLOT(i) / (STEP / 8), args.m - 1)
#define RESULT_ROW(row) (row)

FN int batch_of(CTX, int index) {
    return index / (CEIL_DIV(args.m, BLOCK_M) * CEIL_DIV(args.n, BLOCK_OUTPUTS));
}

FN Block locate_block(CTX, int index) {
    int blocks_m = CEIL_DIV(args.m, BLOCK_M);
    int blocks_n = CEIL_DIV(args.n, BLOCK_OUTPUTS);
    Block block;
    block.x = args.x;
    block.w = args.w;
    block.result = args.result;
#if !PACKED
    int batch = batch_of(PASS, index);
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

// Which octet of its row a slot of a step is. In signed arithmetic NVRTC spills the largest block's
// addresses.
FN int step_octet(int step, int slot) {
    return to_int(to_u32(slot) % to_u32(STEP / 8) + to_u32(step) * to_u32(STEP / 8));
}

#include "common/loose.h"
#define IS_LOOSE(type) (HAS_TILE == 1 && ALIGNED == 0 && SIZE_OF(type) == 2)

// Octet `index` of a line of `width` elements, with zeros past its end. It may be loose.
FN Raw fetch_octet(ptr line, int index, int width, int type) {
#if ALIGNED
    return load_aligned(line, index, WHOLE_STEPS || 8 * index < width, type);
#else
    return IS_LOOSE(type) ? load_loose(line, index, width) : load_raw(line, index, width, type);
#endif
}

#if HAS_TILE
FN u32x4 fetched_pairs(Raw raw, int type, bool loose) {
    return to_pairs(loose ? tightened(raw) : raw, type, TILE_TYPE);
}
#endif

#if PACKED
// The thread's i-th octet of a step. Rows past x give sums that are never stored.
FN Raw fetch_x(CTX, Block block, int step, int i) {
    int index = step_octet(step, X_SLOT(i));
#if X_LAYOUT < PLANES
    return fetch_octet(x_row(block.x, X_ROW(block, i)), index, X_WIDTH, X_TYPE);
#else
    return load_x(x_row(block.x, X_ROW(block, i)), index, X_WIDTH);
#endif
}
#else
#include "matmul/operands.h"
#endif

FN void store_block_octet(CTX, Block block, int row, int index, Octet sums, Octet gates, Raw residual) {
    if (row < block.end_row) {
        store_output_octet(PASS, block.expert, block.result, RESULT_ROW(row), index, sums, gates, residual);
    }
}

// Octets in unaligned rows would be stored in pieces, far apart. Then neighbouring lanes take single values.
FN bool stores_values(CTX, Block block) {
    return RESULT_LAYOUT == STRIDED && !(is_aligned(block.result) && is_aligned(result_row(block.result, 1)));
}

FN void store_block_value(CTX, Block block, int row, int column, float sum, float gate) {
    if (row < block.end_row && column < args.n) {
        store_output(PASS, block.result, RESULT_ROW(row), column,
                     output_of(PASS, block.expert, RESULT_ROW(row), column, sum, gate));
    }
}

#if PACKED
// Tile `index` of the block's outputs, in the weights or the gate.
FN WeightTile block_tile(CTX, Block block, int index, bool is_gate) {
    return matrix_tile(PASS, block.expert, block.column / 16 + index, is_gate);
}
#endif
