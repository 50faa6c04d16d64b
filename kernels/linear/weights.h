// Packed weights: the one layout that every kernel reads, and its decoding.
//
// A matrix is a run of tiles of 16 rows, W_TILE_BYTES each. A tile holds its codes, then its metadata.
// - Codes come in chunks of 64 columns. A chunk is four 16 x 16 fragments (see fragment.h), so a lane owns
//   W_BITS words of it, stored as [chunk][u32x4 of the lane][lane]. Elements 2j and 2j + 1 of a fragment
//   sit in the low and the high half of one word, so that one mask makes a pair of them.
// - Metadata is [group][plane][row % 8][row / 8] in W_META_TYPE. The planes are scale, zero and offset.
// Rows and columns past the matrix hold finite values.
#include "dialect/fragment.h"

#define W_CHUNKS CEIL_DIV(W_K, 64)
#define W_CHUNK_VECTORS (W_BITS * 8)
#define W_CODE_WORDS (W_CHUNKS * W_CHUNK_VECTORS * 4)
#define W_FRAGMENT_WORDS (W_BITS / 4)
#define W_PLANES (1 + W_HAS_ZERO + W_HAS_OFFSET)
#define W_META_WORDS (SIZE_OF(W_META_TYPE) / 2)
#define W_MIDDLE (1 << (W_BITS - 1))
// A group that ends inside a fragment gives each of a lane's four columns its own metadata.
#if W_GROUP % 16 == 0
#define W_METAS 1
#else
#define W_METAS 4
#endif

#if W_BITS == 32
#define WORD_OF(element) (element)
#define SHIFT_OF(element) 0
#else
#define WORD_OF(element) ((element) / 2 * W_BITS / 16)
#define SHIFT_OF(element) ((element) / 2 * W_BITS % 16 + (element) % 2 * 16)
#endif

// For the two rows that a lane holds.
STRUCT(Meta) {
    u32 word[W_PLANES * W_META_WORDS];
};

STRUCT(Fragment) {
    u32 word[W_FRAGMENT_WORDS];
#if W_QUANTIZED
    Meta meta[W_METAS];
#endif
};
STRUCT(Chunk) {
    Fragment fragment[4];
};

FN ptr weight_tile(ptr weights, int tile) { return advance(weights, tile, W_TILE_BYTES, 1); }

FN int vector_index(int chunk, int vector, int lane) { return chunk * W_CHUNK_VECTORS + vector * 32 + lane; }
FN int meta_index(int group, int plane, int row) {
    return ((group * W_PLANES + plane) * 8 + row) * W_META_WORDS;
}

// A lane's place in a tile, at the start of a chunk. What lies further on is at constant offsets from it.
STRUCT(Cursor) {
    ptr codes;
    ptr meta;
    int lane;
    int past_group; // Columns between the start of the group and that of the chunk.
};

FN Cursor cursor_at(ptr tile, int chunk, int lane) {
    u32 column = to_u32(64 * chunk);
    int group = to_int(column / to_u32(W_GROUP));
    Cursor cursor;
    cursor.codes = skip(tile, 16 * vector_index(chunk, 0, lane));
    cursor.meta = skip(tile, 4 * (W_CODE_WORDS + meta_index(group, 0, lane / 4)));
    cursor.lane = lane;
    cursor.past_group = 64 % W_GROUP == 0 ? 0 : to_int(column % to_u32(W_GROUP));
    return cursor;
}

#if W_QUANTIZED
FN Fragment with_meta(Fragment fragment, Cursor cursor, int step) {
    EACH(m, W_METAS) {
        int column = cursor.past_group + 16 * step +
                     (W_METAS == 1 ? 0 : fragment_column(cursor.lane, m % 2 + m / 2 * 4));
        int group = to_int(to_u32(column) / to_u32(W_GROUP));
        EACH(plane, W_PLANES)
            EACH(i, W_META_WORDS) {
                fragment.meta[m].word[plane * W_META_WORDS + i] =
                    load_u32(cursor.meta, meta_index(group, plane, 0) + i);
            }
    }
    return fragment;
}

FN float meta_value(Meta meta, int plane, int lower) {
#if W_META_TYPE == F32
    return bits_float(meta.word[2 * plane + lower]);
#else
    return lower == 0 ? pair_low(meta.word[plane], W_META_TYPE) : pair_high(meta.word[plane], W_META_TYPE);
#endif
}
#endif

// A lane's share of columns 16 * step and the 15 after it.
FN Fragment load_fragment(ptr tile, int step, int lane) {
    Cursor cursor = cursor_at(tile, step / 4, lane);
    Fragment fragment;
    EACH(i, W_FRAGMENT_WORDS) {
        int word = step % 4 * W_FRAGMENT_WORDS + i;
        fragment.word[i] = load_u32(cursor.codes, 4 * vector_index(0, word / 4, 0) + word % 4);
    }
#if W_QUANTIZED
    fragment = with_meta(fragment, cursor, step % 4);
#endif
    return fragment;
}

// The chunk `ahead` of the cursor. `once` says that no other subgroup of this workgroup wants it.
FN Chunk load_chunk(Cursor cursor, int ahead, bool once) {
    Chunk chunk;
    EACH(vector, W_BITS / 4) {
        int at = vector_index(ahead, vector, 0);
        u32x4 words = once ? load_streaming(cursor.codes, at) : load_u32x4(cursor.codes, at);
        EACH(i, 4) {
            chunk.fragment[(4 * vector + i) / W_FRAGMENT_WORDS].word[(4 * vector + i) % W_FRAGMENT_WORDS] =
                word_of(words, i);
        }
    }
#if W_QUANTIZED
    EACH(f, 4) {
        if (f > 0 && (W_GROUP % 64 == 0 || (W_GROUP == 32 && f != 2))) {
            chunk.fragment[f].meta[0] = chunk.fragment[max(f - 1, 0)].meta[0];
        } else {
            chunk.fragment[f] = with_meta(chunk.fragment[f], cursor, 4 * ahead + f);
        }
    }
#endif
    return chunk;
}

FN Octet fragment_floats(Fragment fragment) {
    Octet values;
    EACH(e, 8) {
        u32 word = fragment.word[WORD_OF(e)];
#if W_QUANTIZED
        // Under the exponent of 2^23 the low bits of a float count ones, which is faster than a conversion.
        Meta meta = fragment.meta[W_METAS == 1 ? 0 : e % 2 + e / 4 * 2];
        float biased = bits_float(and_or(word >> SHIFT_OF(e), to_u32(2 * W_MIDDLE - 1), 0x4b000000u));
        EXACT float value = biased - (8388608.0f + to_float(W_HAS_ZERO == 1 ? 0 : W_MIDDLE));
#if W_HAS_ZERO
        value -= meta_value(meta, 1, e / 2 % 2);
#endif
        values.at[e] = value * meta_value(meta, 0, e / 2 % 2);
#if W_HAS_OFFSET
        values.at[e] += meta_value(meta, W_PLANES - 1, e / 2 % 2);
#endif
#elif W_TYPE == F32
        values.at[e] = bits_float(word);
#else
        values.at[e] = e % 2 == 0 ? pair_low(word, W_TYPE) : pair_high(word, W_TYPE);
#endif
    }
    return values;
}

#if HAS_TILE
#if W_QUANTIZED && W_META_TYPE == F16 && W_METAS == 1 && TILE_TYPE == F16 && HAS_HALF2
FN u32 meta_pair(Meta meta, int plane, int lower) { return both_halves(meta.word[plane], lower); }

// Under the exponent of 1024 the low bits of an f16 count ones. A code that lies four bits higher counts
// sixteens, and is scaled back in the same instruction that removes the 1024.
FN u32 decode_pair(Fragment fragment, int j) {
    u32 word = fragment.word[WORD_OF(2 * j)] >> (SHIFT_OF(2 * j) / 8 * 8);
    u32 middle = to_u32(W_HAS_ZERO == 1 ? 0 : W_MIDDLE) * 0x00010001u;
    u32 pair;
    if (SHIFT_OF(2 * j) % 8 == 0) {
        pair = half2_sub(and_or(word, to_u32(2 * W_MIDDLE - 1) * 0x00010001u, 0x64006400u),
                         0x64006400u + middle);
    } else {
        pair = half2_fma(and_or(word, 0x00f000f0u, 0x64006400u), 0x2c002c00u, 0xd400d400u + 16u * middle);
    }
#if W_HAS_ZERO
    pair = half2_sub(pair, meta_pair(fragment.meta[0], 1, j % 2));
#endif
#if W_HAS_OFFSET
    return half2_fma(pair, meta_pair(fragment.meta[0], 0, j % 2),
                     meta_pair(fragment.meta[0], W_PLANES - 1, j % 2));
#else
    return half2_mul(pair, meta_pair(fragment.meta[0], 0, j % 2));
#endif
}

FN u32x4 fragment_pairs(Fragment f) {
    return make_u32x4(decode_pair(f, 0), decode_pair(f, 1), decode_pair(f, 2), decode_pair(f, 3));
}
#elif !W_QUANTIZED && W_TYPE == TILE_TYPE
FN u32x4 fragment_pairs(Fragment f) { return make_u32x4(f.word[0], f.word[1], f.word[2], f.word[3]); }
#else
FN u32x4 fragment_pairs(Fragment f) { return pack(fragment_floats(f), TILE_TYPE).low; }
#endif
#endif
