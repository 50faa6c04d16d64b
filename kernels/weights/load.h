// Fetching packed weights into registers, apart from decoding them, so that many loads can be in flight.
#include "weights/layout.h"

// A lane's place in a tile, at the start of a chunk. What lies further on is at constant offsets from it.
STRUCT(Cursor) {
    ptr low;
    ptr high;
    ptr plane[MAX_OF(W_PLANES, 1)];
    int lane;
    int column;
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
    Meta meta[4 * W_METAS];
    int column;
};

FN int quotient(int value, int divisor) { return to_int(to_u32(value) / to_u32(divisor)); }
FN int modulo(int value, int divisor) { return to_int(to_u32(value) % to_u32(divisor)); }

// How far past a fragment's first own column a lane's m-th metadata applies.
FN int meta_column(int m) { return m % 2 + m / 2 * 8; }

FN Cursor cursor_at(ptr tile, int chunk, int lane) {
    Cursor cursor;
    cursor.low = skip(tile, 4 * (chunk * 32 * W_BITS + LOW_PLACE(0, lane)));
    cursor.high = skip(tile, 4 * (chunk * 32 * W_BITS + HIGH_PLACE(0, lane)));
    cursor.lane = lane;
    cursor.column = 64 * chunk;
#if W_PLANES
    EACH(p, W_PLANES) {
        cursor.plane[p] =
            skip(tile, 4 * (PLANE_START(p) + PLANE_PLACE(p, quotient(64 * chunk, PLANE_SPAN(p)), lane / 4)));
    }
#endif
    return cursor;
}

FN int own_column(Cursor cursor) { return W_METAS == 1 ? 0 : fragment_column(cursor.lane, 0); }

// For the column that lies `ahead` of the cursor's chunk.
FN Meta load_meta(Cursor cursor, int ahead) {
    Meta meta;
#if W_PLANES
    EACH(p, W_PLANES) {
        int past = min(64 % PLANE_SPAN(p), 1) * modulo(cursor.column, PLANE_SPAN(p));
        int place = PLANE_PLACE(p, quotient(past + ahead, PLANE_SPAN(p)), 0);
        meta.word[2 * p] = load_u32(cursor.plane[p], place);
        meta.word[2 * p + 1] = load_u32(cursor.plane[p], place + PLANE_WORDS(p) - 1);
    }
#endif
    return meta;
}

// The chunk `ahead` of the cursor. `once` says that no other subgroup of this workgroup wants it.
// fragment_of reads each word of metadata from one entry only, so the compiler drops the repeated loads.
FN Chunk load_chunk(Cursor cursor, int ahead, bool once) {
    Chunk chunk;
    int start = ahead * 32 * W_BITS;
#if LOW_BITS == 2
    u32x2 words = load_u32x2(cursor.low, start / 2);
    chunk.low[0] = words.x;
    chunk.low[1] = words.y;
#else
    EACH(run, LOW_BITS / 4) {
        int at = (start + LOW_PLACE(4 * run, 0)) / 4;
        u32x4 words = once ? load_streaming(cursor.low, at) : load_u32x4(cursor.low, at);
        EACH(i, 4) { chunk.low[4 * run + i] = word_of(words, i); }
    }
#endif
    EACH(i, 2) { chunk.high[i] = i < HIGH_BITS ? load_u32(cursor.high, start + i) : 0u; }
    EACH(i, 4 * W_METAS) {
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
    fragment.high = chunk.high[WORD_OF(f, 0, HIGH_BITS)] >> SHIFT_OF(f, 0, HIGH_BITS);
    fragment.column = chunk.column + 16 * f;
#if W_PLANES
    EACH(m, W_METAS)
        EACH(i, 2 * W_PLANES) {
            // The first fragment of the chunk that is sure to have the same word.
            int span = PLANE_SPAN(i / 2);
            int first =
                f - to_int(W_METAS == 1) * (to_int(span % 64 == 0) * f + to_int(span == 32) * (f % 2));
            fragment.meta[m].word[i] = chunk.meta[first * W_METAS + m].word[i];
        }
#endif
    return fragment;
}

// A lane's share of columns 16 * step and the 15 after it.
FN Fragment load_fragment(ptr tile, int step, int lane) {
    Cursor cursor = cursor_at(tile, step / 4, lane);
    int f = step % 4;
    Fragment fragment;
    EACH(i, MAX_OF(LOW_BITS / 4, 1)) {
        fragment.low[i] =
            load_u32(cursor.low, LOW_PLACE(WORD_OF(f, 0, LOW_BITS) + i, 0)) >> SHIFT_OF(f, 0, LOW_BITS);
    }
    fragment.high =
        HIGH_BITS > 0 ? load_u32(cursor.high, WORD_OF(f, 0, HIGH_BITS)) >> SHIFT_OF(f, 0, HIGH_BITS) : 0u;
    EACH(m, W_METAS) { fragment.meta[m] = load_meta(cursor, 16 * f + own_column(cursor) + meta_column(m)); }
    fragment.column = 16 * step + own_column(cursor);
    return fragment;
}
