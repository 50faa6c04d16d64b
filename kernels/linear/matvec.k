// Linear for a few rows of x, bound by reading the weights.
//
// A workgroup takes ROWS rows of x and OUTPUT_TILES tiles of outputs. It may take the gate's tiles too, and
// those of all MIXED experts of a token, which it then sums. Its threads form crews of 32, and SLICES crews
// share a tile. In a round each multiplies DEPTH chunks, and loads the next round's into its registers: with
// OVERLAPS before that, and otherwise after. The first round's are loaded before the previous launch has
// ended. x waits in shared memory, in one slab, or else in two stages of SLAB chunks. The tier's header says
// how a chunk is multiplied.
#define CREWS (THREADS / 32)
#define CREW (THREAD / 32)
#define MEMBER (THREAD % 32)
#define MATRICES (1 + GATED)
#define SLICES (CREWS / (OUTPUT_TILES * MATRICES * MIXED))
#define SLICE (CREW % SLICES)
#define OWN_PAIR (MIXED == 1 ? 0 : CREW / (SLICES * OUTPUT_TILES * MATRICES))
#define CREW_PARTS (SUBGROUP_SIZE == 0 ? 4 : 1)
#define ROUND (SLICES * DEPTH)
#define LAST_ROUND ((W_CHUNKS - 1) / ROUND)
#define LAST_SLAB ((W_CHUNKS - 1) / SLAB * SLAB)
#define STAGED_ROWS (ROWS * MIXED)
#define STAGES (W_K > 64 * SLAB ? 2 : 1)
#define STAGE_ROW(slab) ((slab) / SLAB % STAGES * STAGED_ROWS)
#if HAS_TILE && W_PLANES && W_METAS == 1
#define SCALES_SUMS 1
#endif

#define GATHERS (MAY_GATHER * W_PERMUTED)
#if HAS_TILE
#define NATURAL_TYPE TILE_TYPE
#else
#define NATURAL_TYPE F32
#endif
#define NATURAL_WORDS (2 * SIZE_OF(NATURAL_TYPE))

#if HAS_TILE || X_GROUP
#define SLAB_PITCH (SLAB * 8 + 4)
#define SLAB_ARRAY(ARRAY) ARRAY(u32x4, tiles, STAGES * STAGED_ROWS * SLAB_PITCH)
#else
#define SLAB_ARRAY(ARRAY) ARRAY(u32x4, slab, STAGES * STAGED_ROWS * SLAB * 16)
#endif
#define SHARED(ARRAY)                                                                                        \
    ARRAY(float, partial, CREWS * CREW_PARTS * ROWS * 16)                                                    \
    ARRAY(float, team, CEIL_DIV(THREADS, ROW_TEAM) * ROW_TEAM)                                               \
    ARRAY(u32, pairs, SHARED_TABLE == 1 ? 256 : 1)                                                           \
    ARRAY(u32, natural, GATHERS == 1 ? CEIL_DIV(W_K, 8) * NATURAL_WORDS : 1)                                 \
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
#if GATHERS
#include "linear/matvec_gather.h"
#endif
#include "linear/matvec_x.h"

STRUCT(Round) {
    Chunk chunk[DEPTH];
};

FN int first_chunk(int round) { return (round * SLICES + SLICE) * DEPTH; }

FN bool has_chunk(int round, int d) { return W_CHUNKS % ROUND == 0 || first_chunk(round) + d < W_CHUNKS; }

FN Round load_round(WeightTile tile, int round) {
    Cursor cursor = cursor_at(tile, first_chunk(round), MEMBER);
    Round loaded;
    EACH(d, DEPTH) {
        if (has_chunk(round, d)) {
            loaded.chunk[d] = load_chunk(cursor, d, true);
        }
    }
    return loaded;
}

FN Sums multiply_round(CTX, Sums sums, Round weights, int slab, int round, bool last) {
    EACH(d, DEPTH) {
        if (!last || has_chunk(round, d)) {
            sums = multiply_chunk(PASS, sums, weights.chunk[d], STAGE_ROW(slab) + OWN_PAIR,
                                  first_chunk(round) + d - slab);
        }
    }
    return sums;
}

FN int expert_of(CTX, int pair) {
#if EARLY_IDS
    return load_index(args.early_ids, pair, EXPERTS);
#elif LATE_IDS
    return load_index(args.ids, pair, EXPERTS);
#else
    return 0;
#endif
}

FN float sum_of_slices(CTX, int tile, int row, int column) {
    float sum = 0.0f;
    EACH(part, SLICES * CREW_PARTS) {
        sum += SMEM(partial)[((tile * SLICES * CREW_PARTS + part) * ROWS + row) * 16 + column];
    }
    return sum;
}

// Output `item` of a row, from the tiles of one pair. Past the last column it is the last.
FN float output_at(CTX, int expert, int pair, int row, int first_row, int first_column, int item) {
    int tile = pair * OUTPUT_TILES * MATRICES + item / 16;
    return output_of(PASS, expert, first_row + row, min(first_column + item, args.n - 1),
                     sum_of_slices(PASS, tile, row, item % 16),
                     sum_of_slices(PASS, tile + GATED * OUTPUT_TILES, row, item % 16));
}

#if MIXES
// The threads of each pair weigh its outputs, and then the first of all add those up.
FN void store_outputs(CTX, int expert, float weight, int first_row, int first_column) {
    int item = THREAD % (THREADS / MIXED);
    SMEM(team)
    [THREAD] = weight * output_at(PASS, expert, OWN_PAIR, 0, 0, first_column, item % (OUTPUT_TILES * 16));
    sync();
    if (THREAD < OUTPUT_TILES * 16) {
        float sum = 0.0f;
        EACH(pair, MIXED) { sum += SMEM(team)[pair * (THREADS / MIXED) + THREAD]; }
        store_output(PASS, args.result, first_row / MIXED, first_column + THREAD, sum);
    }
}
#else
FN void store_outputs(CTX, int expert, float weight, int first_row, int first_column) {
    NO_UNROLL for (int i = THREAD; i < min(ROWS, args.m - first_row) * OUTPUT_TILES * 16; i += THREADS) {
        int row = i / (OUTPUT_TILES * 16);
        int item = i % (OUTPUT_TILES * 16);
        store_output(PASS, args.result, first_row + row, first_column + item,
                     output_at(PASS, expert, 0, row, first_row, first_column, item));
    }
}
#endif

EARLY_KERNEL {
    int first_row = 0;
    int first_tile = GROUP * OUTPUT_TILES;
    // The first loads wait for this, so the usual case does not divide.
    if (args.m > STAGED_ROWS) {
        int row_blocks = CEIL_DIV(args.m, STAGED_ROWS);
        first_row = GROUP % row_blocks * STAGED_ROWS;
        first_tile = GROUP / row_blocks * OUTPUT_TILES;
    }
#if LATE_IDS
    wait_for_previous();
#endif
    int expert = expert_of(PASS, first_row + OWN_PAIR);
    WeightTile tile = matrix_tile(PASS, expert, first_tile + CREW / SLICES % OUTPUT_TILES,
                                  CREW / (SLICES * OUTPUT_TILES) % MATRICES == 1);
    Round weights = load_round(tile, 0);
#if GATHERS
    Columns columns = fetch_columns(PASS, 0);
#endif
#if SHARED_TABLE
    fill_pairs(PASS);
#endif
    wait_for_previous();

    ptr row = x_row(args.x, min(first_row + OWN_ROW, args.m - 1) / PAIRS_PER_ROW);
    Batch batch = fetch_batch(PASS, row, ROW_MEMBER, ROW_IS_ONE_BATCH);
    // Memory would otherwise be idle until x is staged.
    prefetch_chunks(tile, first_chunk(1), DEPTH, MEMBER);
#if MIXES
    float weight =
        load_float(advance(args.factors, first_row / MIXED, args.factors_stride[0], 4), OWN_PAIR, F32);
#else
    float weight = 1.0f;
#endif
    float factor = HAS_NORM == 1 ? norm_factor(PASS, row, batch) : 1.0f;
    if (HAS_NORM == 1 && !ROW_IS_ONE_BATCH) {
        batch = fetch_batch(PASS, row, ROW_MEMBER, true);
    }
#if GATHERS
    stage_slab(PASS, row, factor, 0, batch);
    sync();
#endif
    Sums sums = zero_sums();
    NO_UNROLL for (int slab = 0; slab < W_CHUNKS; slab += SLAB) {
#if GATHERS
        gather_slab(PASS, slab, columns);
        if (slab < LAST_SLAB) {
            columns = fetch_columns(PASS, slab + SLAB);
        }
#else
        stage_slab(PASS, row, factor, slab, batch);
        if (slab < LAST_SLAB) {
            batch = fetch_batch(PASS, row, 8 * (slab + SLAB) + ROW_MEMBER, true);
        }
#endif
        sync();
        NO_UNROLL for (int round = slab / ROUND; round < min(CEIL_DIV(slab + SLAB, ROUND), LAST_ROUND);
                       round++) {
#if OVERLAPS
            Round next = load_round(tile, round + 1);
#if SUBGROUP_SIZE
            subgroup_sync(); // Or the compiler moves those loads down to where they are used.
#endif
            sums = multiply_round(PASS, sums, weights, slab, round, false);
            weights = next;
#else
            sums = multiply_round(PASS, sums, weights, slab, round, false);
            weights = load_round(tile, round + 1);
#endif
        }
    }
    publish_sums(PASS, multiply_round(PASS, sums, weights, LAST_SLAB, LAST_ROUND, true));
    sync();
    store_outputs(PASS, expert, weight, first_row, 16 * first_tile);
}
