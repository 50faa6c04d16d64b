// load.h for GGUF blocks where they lie. A lane gathers its codes into the words that Pack would have made.
#include "weights/gguf.h"

#define ROW_BYTES (W_K / BLOCK_WEIGHTS * BLOCK_BYTES)

STRUCT(Cursor) {
    ptr row[2];
    int lane;
    int start;
    int column;
};

FN WeightTile tile_in(ptr matrices, int matrix, int n, int index) {
    int first = min(16 * index, n - 1);
    WeightTile tile;
    tile.start = advance(matrices, matrix * n + first, ROW_BYTES, 1);
    tile.last_row = n - 1 - first;
    return tile;
}

FN Cursor cursor_at(WeightTile tile, int chunk, int lane) {
    Cursor cursor;
    EACH(lower, 2) {
        cursor.row[lower] = skip(tile.start, min(fragment_row(lane, 2 * lower), tile.last_row) * ROW_BYTES);
    }
    cursor.lane = lane;
    cursor.start = 64 * chunk;
    cursor.column = cursor.start + OWN_HALF(lane);
    return cursor;
}

// Past the end of a row its last block is read again, and meets zeros.
FN int column_inside(int column) {
    return W_K % 64 == 0 ? column : min(column & ~31, W_K - 32) | (column & 31);
}

FN Meta load_meta(Cursor cursor, int ahead) {
    Meta meta;
    int column = column_inside(cursor.column + ahead);
    EACH(p, W_PLANES) {
        meta.word[2 * p] = meta.word[2 * p + 1] = move_row_field(cursor.row[0], p, column, 0u) |
                                                  (move_row_field(cursor.row[1], p, column, 0u) << 16);
    }
    return meta;
}

FN Fragment load_fragment_codes(Cursor cursor, int f) {
    Fragment fragment;
    EACH(i, LOW_BITS / 4) { fragment.low[i] = 0u; }
    fragment.high = 0u;
    EACH(j, 4) {
        u32 pair = move_row_pair(
            cursor.row[j % 2], column_inside(cursor.start + 16 * f + j / 2 * 8) | (cursor.lane & 3) * 2, 0u);
        fragment.low[WORD_OF(0, 2 * j, LOW_BITS)] |= (pair & BOTH(MASK_OF(LOW_BITS)))
                                                     << SHIFT_OF(0, 2 * j, LOW_BITS);
        fragment.high |= ((pair >> LOW_BITS) & BOTH(MASK_OF(HIGH_BITS))) << HIGH_SHIFT_OF(0, 2 * j);
    }
    return fragment;
}

FN Chunk load_chunk_codes(Cursor cursor, int ahead, bool once) {
    Chunk chunk;
    chunk.high[0] = chunk.high[1] = 0u;
    EACH(f, 4) {
        Fragment fragment = load_fragment_codes(cursor, 4 * ahead + f);
        EACH(i, LOW_BITS / 4) { chunk.low[WORD_OF(f, 0, LOW_BITS) + i] = fragment.low[i]; }
        chunk.high[WORD_OF(f, 0, HIGH_BITS)] |= fragment.high << HIGH_SHIFT_OF(f, 0);
    }
    return chunk;
}

FN void prefetch_chunks(WeightTile tile, int first, int count, int lane) {}
