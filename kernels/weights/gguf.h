// GGUF blocks. For each type, move_block_pair has the codes of weights i and i + 1 of a block, for an even i,
// in the halves of a word, and move_block_field has a plane's value for a group of the block.
#include "weights/bits.h"

// `byte` is even in blocks of an even size.
FN u32 move_two_bytes(ptr block, int byte, u32 value) {
#if W_RAW && BLOCK_BYTES % 2 == 0
    return load_u16(skip(block, byte), 0);
#else
    return move_piece(block, byte, 0, 8, value, 0) | move_piece(block, byte + 1, 0, 8, value, 8);
#endif
}

// move_piece for both codes of a pair, which lie in neighbouring bytes.
FN u32 move_pieces(ptr block, int byte, int shift, int count, u32 pair, int at) {
#if UNPACK
    return move_piece(block, byte, shift, count, pair, at) |
           move_piece(block, byte + 1, shift, count, pair, at + 16);
#else
    u32 bytes = move_two_bytes(block, byte, 0u);
    return ((((bytes & 0xffu) | (bytes >> 8 << 16)) >> shift) & BOTH(MASK_OF(count))) << at;
#endif
}

#if defined(TYPE_q4_k) || defined(TYPE_q5_k)
// d, dmin, twelve bytes of 6-bit scales and minima, the fifth bits if there are any, the nibbles.
FN u32 move_block_pair(ptr block, int i, u32 pair) {
    u32 codes =
        move_pieces(block, BLOCK_BYTES - 128 + (i >> 6) * 32 + (i & 31), (i >> 5 & 1) * 4, 4, pair, 0);
#if W_BITS == 5
    codes |= move_pieces(block, 16 + (i & 31), i >> 5, 1, pair, 4);
#endif
    return codes;
}

FN u32 move_block_field(ptr block, int p, int group, u32 value) {
    if (p == W_SCALE_PLANE || p == W_OFFSET_PLANE) {
        u32 flip = p == W_OFFSET_PLANE ? 0x8000u : 0u; // Minima are subtracted.
        return move_two_bytes(block, 2 * p, value ^ flip) ^ flip;
    }
    // The first four groups have six bits of a byte. The others have its top two, and a nibble.
    int minimum = p == W_SUBOFFSET_PLANE ? 1 : 0;
    int byte = 4 + 4 * minimum + (group & 3);
    bool early = group < 4;
    return move_piece(block, early ? byte : 8 + group, early ? 0 : 4 * minimum, 4, value, 0) |
           move_piece(block, byte, early ? 4 : 6, 2, value, 4);
}
#elif defined(TYPE_q6_k)
// The nibbles, the two high bits, sixteen signed scales, d.
FN u32 move_block_pair(ptr block, int i, u32 pair) {
    return move_pieces(block, (i >> 7) * 64 + (i & 63), (i >> 6 & 1) * 4, 4, pair, 0) |
           move_pieces(block, 128 + (i >> 7) * 32 + (i & 31), (i >> 5 & 3) * 2, 2, pair, 4);
}

FN u32 move_block_field(ptr block, int p, int group, u32 value) {
    return p == W_SCALE_PLANE ? move_two_bytes(block, 208, value)
                              : move_piece(block, 192 + group, 0, 8, value, 0);
}
#else
// The scale, an offset or fifth bits if there are any, the codes. Low nibbles come before all high ones.
FN u32 move_block_pair(ptr block, int i, u32 pair) {
#if W_BITS == 8
    return move_pieces(block, 2 + i, 0, 8, pair ^ BOTH(128), 0) ^ BOTH(128);
#else
    u32 codes = move_pieces(block, BLOCK_BYTES - 16 + (i & 15), (i >> 4) * 4, 4, pair, 0);
#if W_BITS == 5
    EACH(e, 2) { codes |= move_piece(block, 2 + (i >> 3), (i & 7) + e, 1, pair, 4 + 16 * e); }
#endif
    return codes;
#endif
}

FN u32 move_block_field(ptr block, int p, int group, u32 value) {
    return W_SCALE_FIELD == F16 ? move_two_bytes(block, 2 * p, value) : move_piece(block, 0, 0, 8, value, 0);
}
#endif

FN ptr block_of(ptr row, int column) { return skip(row, quotient(column, BLOCK_WEIGHTS) * BLOCK_BYTES); }

// The same by column of a row of blocks.
FN u32 move_row_pair(ptr row, int column, u32 pair) {
    return move_block_pair(block_of(row, column), column & (BLOCK_WEIGHTS - 1), pair);
}

FN u32 move_row_field(ptr row, int p, int column, u32 value) {
    return move_block_field(block_of(row, column), p, quotient(column & (BLOCK_WEIGHTS - 1), PLANE_GROUP(p)),
                            value);
}
