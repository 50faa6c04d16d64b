// Linear for a few rows of x, bound by reading the weights.
//
// A workgroup takes ROWS rows of x and TILES tiles of weights; when gated, half of them are the gate's.
// Its threads form crews of 32. A crew streams every SLICES-th chunk of one tile through a ring of DEPTH
// chunks in registers, which is first filled before the previous launch has ended. x waits in shared
// memory, SLAB chunks at a time, after its norm. The tier's header says how a chunk is multiplied.
#define CREWS (THREADS / 32)
#define SLICES (CREWS / TILES)
#define ROUND (SLICES * DEPTH)
#define OUTPUT_TILES (TILES / (1 + GATED))
#define ROW_TEAM (THREADS / ROWS)
#define ROW_MEMBER (THREAD % ROW_TEAM)
#define SLICE (CREW % SLICES)
#define LAST_ROUND ((W_CHUNKS - 1) / ROUND * ROUND)
#define LAST_SLAB ((W_CHUNKS - 1) / SLAB * SLAB)
#define CREW_PARTS (SUBGROUP_SIZE == 0 ? 4 : 1)
#define CREW (THREAD / 32)
#define MEMBER (THREAD % 32)

#if HAS_TILE
#define SLAB_PITCH (SLAB * 8 + 4)
#define SLAB_ARRAY(ARRAY) ARRAY(u32x4, tiles, ROWS * SLAB_PITCH)
#else
#define SLAB_ARRAY(ARRAY) ARRAY(float, slab, ROWS * SLAB * 64)
#endif
#define SHARED(ARRAY)                                                                                        \
    ARRAY(float, partial, CREWS * CREW_PARTS * ROWS * 16)                                                    \
    ARRAY(float, team, THREADS)                                                                              \
    SLAB_ARRAY(ARRAY)
DECLARE(SHARED)
#define INDEX_TYPE I32
#include "common/indices.h"
#include "dialect/team.h"
#include "weights/decode.h"
#include "matmul/epilogue.h"
#if HAS_TILE
#include "linear/matvec_matrix.h"
#else
#include "linear/matvec_portable.h"
#endif

// A team stages one row of x. Each of its threads has the loads for BATCH octets in flight at once.
#define BATCH MIN_OF(CEIL_DIV(8 * SLAB, ROW_TEAM), HAS_NORM == 1 ? 2 : 6)
STRUCT(Batch) {
    Raw x[BATCH];
    Raw gamma[BATCH];
};

FN Batch fetch_batch(CTX, ptr row, int first, bool with_gamma) {
    Batch batch;
    EACH(j, BATCH) {
        batch.x[j] = load_raw(row, first + j * ROW_TEAM, W_K, X_TYPE);
        batch.gamma[j] = zero_raw();
#if HAS_NORM
        if (with_gamma) {
            batch.gamma[j] = load_raw(args.gamma, first + j * ROW_TEAM, W_K, F32);
        }
#endif
    }
    return batch;
}

FN float sum_of_squares(Batch batch) {
    float squares = 0.0f;
    EACH(j, BATCH) {
        Octet values = unpack(batch.x[j], X_TYPE);
        EACH(i, 8) { squares += values.at[i] * values.at[i]; }
    }
    return squares;
}

// The factor that gives a row a mean square of 1. `batch` is the thread's first.
FN float norm_factor(CTX, ptr row, Batch batch) {
    float squares = sum_of_squares(batch);
    NO_UNROLL for (int first = BATCH * ROW_TEAM; first < CEIL_DIV(W_K, 8); first += BATCH * ROW_TEAM) {
        squares += sum_of_squares(fetch_batch(PASS, row, first + ROW_MEMBER, false));
    }
    return rsqrt(team_sum(PASS, squares, ROW_TEAM) / to_float(W_K) + EPS);
}

// `batch` is the thread's first of this slab.
FN void stage_slab(CTX, ptr row, float factor, int slab, Batch batch) {
    NO_UNROLL for (int first = 0; first < 8 * SLAB; first += BATCH * ROW_TEAM) {
        if (first > 0) {
            batch = fetch_batch(PASS, row, 8 * slab + first + ROW_MEMBER, true);
        }
        EACH(j, BATCH) {
            Raw x = batch.x[j];
#if HAS_NORM
            Octet values = unpack(x, X_TYPE);
            Octet gamma = unpack(batch.gamma[j], F32);
            EACH(i, 8) { values.at[i] *= factor * gamma.at[i]; }
            x = pack(values, F32);
#endif
            int index = first + ROW_MEMBER + j * ROW_TEAM;
            if (index < 8 * SLAB) {
                stage_octet(PASS, THREAD / ROW_TEAM, index, x, HAS_NORM == 1 ? F32 : X_TYPE);
            }
        }
    }
}

STRUCT(Flow) {
    Sums sums;
    Chunk ring[DEPTH];
};

// Whether this crew has a d-th chunk in the round that starts at chunk `first`.
FN bool has_chunk(int first, int d) { return W_CHUNKS % ROUND == 0 || first + d * SLICES + SLICE < W_CHUNKS; }

// Multiplies the ring's chunks, which are those of the round from `first`, and refills it for the next.
FN Flow run_round(CTX, Flow flow, ptr tile, int slab, int first, bool refill) {
    Cursor next = cursor_at(tile, first + ROUND + SLICE, MEMBER);
    EACH(d, DEPTH) {
        if (refill || has_chunk(first, d)) {
            flow.sums = multiply_chunk(PASS, flow.sums, flow.ring[d], first - slab + SLICE + d * SLICES);
        }
        if (refill && has_chunk(first + ROUND, d)) {
            flow.ring[d] = load_chunk(next, d * SLICES, true);
        }
    }
    return flow;
}

FN float sum_of_slices(CTX, int tile, int row, int column) {
    float sum = 0.0f;
    EACH(part, SLICES * CREW_PARTS) {
        sum += SMEM(partial)[((tile * SLICES * CREW_PARTS + part) * ROWS + row) * 16 + column];
    }
    return sum;
}

FN void store_outputs(CTX, int expert, int first_row, int first_tile) {
    for (int item = THREAD; item < ROWS * OUTPUT_TILES * 16; item += THREADS) {
        int row = item / (OUTPUT_TILES * 16);
        int tile = item / 16 % OUTPUT_TILES;
        int column = 16 * (first_tile + tile) + item % 16;
        if (first_row + row < args.m && column < args.n) {
            store_output(PASS, expert, first_row + row, column, sum_of_slices(PASS, tile, row, item % 16),
                         sum_of_slices(PASS, tile + GATED * OUTPUT_TILES, row, item % 16));
        }
    }
}

EARLY_KERNEL {
    int row_blocks = CEIL_DIV(args.m, ROWS);
    int first_row = GROUP % row_blocks * ROWS;
    int first_tile = GROUP / row_blocks * OUTPUT_TILES;
#if EXPERTS
    wait_for_previous();
    int expert = load_index(args.pairs, first_row, EXPERTS);
#else
    int expert = 0;
#endif
    ptr tile =
        matrix_tile(PASS, expert, first_tile + CREW / SLICES % OUTPUT_TILES, CREW / SLICES >= OUTPUT_TILES);

    Flow flow;
    flow.sums = zero_sums();
    Cursor start = cursor_at(tile, SLICE, MEMBER);
    EACH(d, DEPTH) {
        if (has_chunk(0, d)) {
            flow.ring[d] = load_chunk(start, d * SLICES, true);
        }
    }
    wait_for_previous();

    ptr row = advance(args.x, min(first_row + THREAD / ROW_TEAM, args.m - 1) / PAIRS_PER_ROW, args.x_stride,
                      SIZE_OF(X_TYPE));
    Batch batch = fetch_batch(PASS, row, ROW_MEMBER, true);
    float factor = HAS_NORM == 1 ? norm_factor(PASS, row, batch) : 1.0f;
    NO_UNROLL for (int slab = 0; slab < W_CHUNKS; slab += SLAB) {
        stage_slab(PASS, row, factor, slab, batch);
        sync();
        NO_UNROLL for (int first = slab; first < min(slab + SLAB, LAST_ROUND); first += ROUND) {
            flow = run_round(PASS, flow, tile, slab, first, true);
        }
        if (LAST_SLAB > 0) {
            batch = fetch_batch(PASS, row, 8 * (slab + SLAB) + ROW_MEMBER, true);
            sync();
        }
    }
    publish_sums(PASS, run_round(PASS, flow, tile, LAST_SLAB, LAST_ROUND, false).sums);
    sync();
    store_outputs(PASS, expert, first_row, first_tile);
}
