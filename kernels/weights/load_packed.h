// load.h for the layout of layout.h.

// A lane's place in a tile, at the start of a chunk. What lies further on is at constant offsets from it.
STRUCT(Cursor) {
    ptr low;
    ptr high;
    ptr plane[MAX_OF(W_PLANES, 1)];
    int lane;
    int column;
};

FN WeightTile tile_in(ptr matrices, int matrix, int n, int index) {
    WeightTile tile;
    tile.start = weight_tile(matrices, matrix * CEIL_DIV(n, 16) + min(index, CEIL_DIV(n, 16) - 1));
    return tile;
}

FN Cursor cursor_at(WeightTile tile, int chunk, int lane) {
    Cursor cursor;
    cursor.low = skip(tile.start, 4 * (chunk * 32 * W_BITS + LOW_PLACE(0, lane)));
    cursor.high = skip(tile.start, 4 * (chunk * 32 * W_BITS + HIGH_PLACE(0, lane)));
    cursor.lane = lane;
    cursor.column = 64 * chunk | OWN_HALF(lane);
#if W_PLANES
    EACH(p, W_PLANES) {
        cursor.plane[p] =
            skip(tile.start,
                 4 * (PLANE_START(p) + PLANE_PLACE(p, quotient(cursor.column, PLANE_SPAN(p)), lane / 4)));
    }
#endif
    return cursor;
}

FN Meta load_meta(Cursor cursor, int ahead) {
    Meta meta;
#if W_PLANES
    EACH(p, W_PLANES) {
        int past = min((64 >> SCALES_SUMS) % PLANE_SPAN(p), 1) * modulo(cursor.column, PLANE_SPAN(p));
        int place = PLANE_PLACE(p, quotient(past + ahead, PLANE_SPAN(p)), 0);
        meta.word[2 * p] = load_u32(cursor.plane[p], place);
        meta.word[2 * p + 1] = load_u32(cursor.plane[p], place + PLANE_WORDS(p) - 1);
    }
#endif
    return meta;
}

FN Chunk load_chunk_codes(Cursor cursor, int ahead, bool once) {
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
    return chunk;
}

FN Fragment load_fragment_codes(Cursor cursor, int f) {
    Fragment fragment;
    EACH(i, MAX_OF(LOW_BITS / 4, 1)) {
        fragment.low[i] =
            load_u32(cursor.low, LOW_PLACE(WORD_OF(f, 0, LOW_BITS) + i, 0)) >> SHIFT_OF(f, 0, LOW_BITS);
    }
    fragment.high =
        HIGH_BITS > 0 ? load_u32(cursor.high, WORD_OF(f, 0, HIGH_BITS)) >> HIGH_SHIFT_OF(f, 0) : 0u;
    return fragment;
}

FN void prefetch_chunks(WeightTile tile, int first, int count, int lane) {
#ifdef HAS_PREFETCH
    EACH(i, CEIL_DIV(count * W_BITS * 128, 32 * LINE_BYTES)) {
        int at = first * 128 * W_BITS + LINE_BYTES * (32 * i + lane);
        if (at < min(first + count, W_CHUNKS) * 128 * W_BITS) {
            prefetch_line(skip(tile.start, at));
        }
    }
#endif
}
