// Rearranges a checkpoint's weights into the layout of weights.h. Bits are moved, never converted.
// A thread writes one lane of one chunk, and a share of its tile's metadata.
DECLARE(NO_SHARED)
#include "linear/weights.h"

#define TILE_THREADS (32 * W_CHUNKS)
#define SOURCE_GROUPS CEIL_DIV(W_K, W_GROUP)

#if FROM_Q4_0
// Blocks of 18 bytes: an f16 scale, then 16 bytes whose low nibbles come before all their high ones.
FN u32 source_code(CTX, int row, int column) {
    u32 byte = load_u8(advance(args.source, row, args.strides[0], 1), column / 32 * 18 + 2 + column % 16);
    return (byte >> (column / 16 % 2 * 4)) & 15u;
}

FN u32 source_meta(CTX, int row, int group, int plane) {
    ptr blocks = advance(args.source, row, args.strides[0], 1);
    return load_u8(blocks, 18 * group) | (load_u8(blocks, 18 * group + 1) << 8);
}
#elif W_QUANTIZED
FN u32 source_code(CTX, int row, int column) {
    return load_u8(advance(args.source, row, args.strides[0], 1), column) & to_u32(2 * W_MIDDLE - 1);
}

FN u32 source_meta(CTX, int row, int group, int plane) {
    ptr values = advance(args.scales, row, args.strides[1], SIZE_OF(W_META_TYPE));
#if W_HAS_ZERO
    values = plane == 1 ? advance(args.zeros, row, args.strides[2], SIZE_OF(W_META_TYPE)) : values;
#endif
#if W_HAS_OFFSET
    values =
        plane == W_PLANES - 1 ? advance(args.offsets, row, args.strides[3], SIZE_OF(W_META_TYPE)) : values;
#endif
    return load_bits(values, group, W_META_TYPE);
}
#else
FN u32 source_code(CTX, int row, int column) {
    return load_bits(advance(args.source, row, args.strides[0], SIZE_OF(W_TYPE)), column, W_TYPE);
}
#endif

// Padding repeats the last row and the last column's value, which is multiplied by zero or dropped.
FN void pack_codes(CTX, int tile, int chunk, int lane) {
    NO_UNROLL for (int f = 0; f < 4; f++) {
        u32 words[W_FRAGMENT_WORDS];
        EACH(i, W_FRAGMENT_WORDS) { words[i] = 0u; }
        EACH(e, 8) {
            int column = 64 * chunk + 16 * f + fragment_column(lane, e);
            u32 code =
                source_code(PASS, min(16 * tile + fragment_row(lane, e), args.n - 1), min(column, W_K - 1));
            words[WORD_OF(e)] |= (W_QUANTIZED == 1 || column < W_K ? code : 0u) << SHIFT_OF(e);
        }
        EACH(i, W_FRAGMENT_WORDS) {
            int word = f * W_FRAGMENT_WORDS + i;
            store_u32(weight_tile(args.result, tile), 4 * vector_index(chunk, word / 4, lane) + word % 4,
                      words[i]);
        }
    }
}

#if W_QUANTIZED
FN void pack_meta(CTX, int tile, int first) {
    for (int item = first; item < CEIL_DIV(64 * W_CHUNKS, W_GROUP) * W_PLANES * 8; item += TILE_THREADS) {
        int row = item % 8;
        int plane = item / 8 % W_PLANES;
        int group = item / 8 / W_PLANES;
        u32 bits[2];
        EACH(lower, 2) {
            bits[lower] = source_meta(PASS, min(16 * tile + 8 * lower + row, args.n - 1),
                                      min(group, SOURCE_GROUPS - 1), plane);
        }
        EACH(i, W_META_WORDS) {
            store_u32(weight_tile(args.result, tile), W_CODE_WORDS + meta_index(group, plane, row) + i,
                      W_META_WORDS == 1 ? bits[0] | (bits[1] << 16) : bits[i]);
        }
    }
}
#endif

KERNEL {
    int chunks = GROUP * (THREADS / 32) + THREAD / 32;
    int tile = chunks / W_CHUNKS;
    int chunk = chunks % W_CHUNKS;
    if (tile < CEIL_DIV(args.n, 16)) {
        pack_codes(PASS, tile, chunk, THREAD % 32);
#if W_QUANTIZED
        pack_meta(PASS, tile, 32 * chunk + THREAD % 32);
#endif
    }
}
