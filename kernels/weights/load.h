// Fetching weights into registers, apart from decoding them, so that many loads can be in flight.
#include "weights/layout.h"

// With SCALES_SUMS a kernel multiplies bare codes, and applies the metadata to their sums. A lane then holds
// metadata only for its own half of each chunk: once, or for each of the two fragments if groups are short.
#ifndef SCALES_SUMS
#define SCALES_SUMS 0
#endif
#if SCALES_SUMS
#define CHUNK_METAS (W_COMMON_GROUP % 32 == 0 ? 1 : 2)
#define OWN_HALF(lane) ((lane) % 4 / 2 * 32)
#else
#define CHUNK_METAS (4 * W_METAS)
#define OWN_HALF(lane) 0
#endif

// Sixteen rows of a matrix. Raw blocks have no padding, so the rows after `last_row` repeat that one.
STRUCT(WeightTile) {
    ptr start;
    int last_row;
};

// The words of every plane for one column of a lane's two rows.
STRUCT(Meta) {
    u32 word[2 * MAX_OF(W_PLANES, 1)];
};

// A lane's share of 16 columns. Its codes lie as those of fragment 0 do in a chunk. Where groups end inside
// fragments, W_METAS is 4, and each of the lane's four columns has its own metadata.
STRUCT(Fragment) {
    u32 low[MAX_OF(LOW_BITS / 4, 1)];
    u32 high;
    Meta meta[W_METAS];
    int column;
};

STRUCT(Chunk) {
    u32 low[LOW_BITS];
    u32 high[2];
    Meta meta[CHUNK_METAS];
    int column;
};

// Both define
//   tile_in(matrices, matrix, n, index)         a tile of one matrix of a stack; past the last it is the last
//   cursor_at(tile, chunk, lane)
//   load_meta(cursor, ahead)                    for the column that lies `ahead` of the cursor's
//   load_chunk_codes, load_fragment_codes       the codes of load_chunk and load_fragment
//   prefetch_chunks(tile, first, count, lane)   a hint, from 32 lanes, that those chunks are wanted soon
#if W_RAW
#include "weights/load_raw.h"
#else
#include "weights/load_packed.h"
#endif

// How far past a fragment's first own column a lane's m-th metadata applies.
FN int meta_column(int m) { return m % 2 + m / 2 * 8; }

FN int own_column(Cursor cursor) { return W_METAS == 1 ? 0 : fragment_column(cursor.lane, 0); }

// The chunk `ahead` of the cursor. `once` says that no other subgroup of this workgroup wants it.
// fragment_of reads each word of metadata from one entry only, so the compiler drops the repeated loads.
FN Chunk load_chunk(Cursor cursor, int ahead, bool once) {
    Chunk chunk = load_chunk_codes(cursor, ahead, once);
    EACH(i, CHUNK_METAS) {
        chunk.meta[i] = load_meta(cursor, 64 * ahead + 16 * (i / W_METAS) + own_column(cursor) +
                                              meta_column(i % W_METAS));
    }
    chunk.column = cursor.column + 64 * ahead + own_column(cursor);
    return chunk;
}

FN Fragment fragment_of(Chunk chunk, int f) {
    Fragment fragment;
    EACH(i, MAX_OF(LOW_BITS / 4, 1)) {
        fragment.low[i] = chunk.low[WORD_OF(f, 0, LOW_BITS) + i] >> SHIFT_OF(f, 0, LOW_BITS);
    }
    fragment.high = chunk.high[WORD_OF(f, 0, HIGH_BITS)] >> HIGH_SHIFT_OF(f, 0);
    int own = f % (4 >> SCALES_SUMS);
    fragment.column = chunk.column + 16 * own;
#if W_PLANES
    EACH(m, W_METAS)
        EACH(i, 2 * W_PLANES) {
            // The first fragment of the chunk that is sure to have the same word.
            int span = PLANE_SPAN(i / 2);
            int first =
                own - to_int(W_METAS == 1) * (to_int(span % 64 == 0) * own + to_int(span == 32) * (own % 2));
            fragment.meta[m].word[i] = chunk.meta[(first * W_METAS + m) % CHUNK_METAS].word[i];
        }
#endif
    return fragment;
}

// A lane's share of columns 16 * step and the 15 after it.
FN Fragment load_fragment(WeightTile tile, int step, int lane) {
    Cursor cursor = cursor_at(tile, step / 4, lane);
    int f = step % 4;
    Fragment fragment = load_fragment_codes(cursor, f);
    EACH(m, W_METAS) { fragment.meta[m] = load_meta(cursor, 16 * f + own_column(cursor) + meta_column(m)); }
    fragment.column = 16 * step + own_column(cursor);
    return fragment;
}
