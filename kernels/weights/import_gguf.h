// GGUF blocks. For each type, block_code(block, i) and block_field(block, plane, group within the block).
FN u32 load_two_bytes(ptr block, int at) { return load_u8(block, at) | (load_u8(block, at + 1) << 8); }
FN u32 nibble(ptr block, int at, int high) { return (load_u8(block, at) >> (4 * high)) & 15u; }
// Sixteen bytes whose low nibbles come before all their high ones.
FN u32 split_nibble(ptr block, int start, int i) { return nibble(block, start + i % 16, i / 16); }

#if defined(TYPE_q4_k) || defined(TYPE_q5_k)
// d, dmin, twelve bytes of 6-bit scales and minima, the fifth bits if there are any, the nibbles.
FN u32 block_code(ptr block, int i) {
    u32 low = nibble(block, BLOCK_BYTES - 128 + i / 64 * 32 + i % 32, i / 32 % 2);
    return W_BITS == 4 ? low : low | (((load_u8(block, 16 + i % 32) >> (i / 32)) & 1u) << 4);
}

FN u32 block_field(ptr block, int p, int group) {
    if (p == W_SCALE_PLANE) {
        return load_two_bytes(block, 0);
    }
    if (p == W_OFFSET_PLANE) {
        return load_two_bytes(block, 2) ^ 0x8000u; // Minima are subtracted.
    }
    int minimum = p == W_SUBOFFSET_PLANE ? 1 : 0;
    u32 first = load_u8(block, 4 + 4 * minimum + group % 4);
    return group < 4 ? first & 63u : nibble(block, 8 + group, minimum) | (first >> 6 << 4);
}
#elif defined(TYPE_q6_k)
// The nibbles, the two high bits, sixteen signed scales, d.
FN u32 block_code(ptr block, int i) {
    int quarter = i % 128 / 32;
    u32 high = (load_u8(block, 128 + i / 128 * 32 + i % 32) >> (2 * quarter)) & 3u;
    return nibble(block, i / 128 * 64 + i % 64, quarter / 2) | (high << 4);
}

FN u32 block_field(ptr block, int p, int group) {
    return p == W_SCALE_PLANE ? load_two_bytes(block, 208) : load_u8(block, 192 + group);
}
#else
// The scale, an offset or fifth bits if there are any, the codes.
FN u32 block_code(ptr block, int i) {
    if (W_BITS == 8) {
        return load_u8(block, 2 + i) ^ 128u;
    }
    u32 low = split_nibble(block, BLOCK_BYTES - 16, i);
    return W_BITS == 4 ? low : low | (stream_field(skip(block, 2), i, 1) << 4);
}

FN u32 block_field(ptr block, int p, int group) {
    return W_SCALE_FIELD == F16 ? load_two_bytes(block, 2 * p) : load_u8(block, 0);
}
#endif

FN u32 source_code(CTX, int row, int column) {
    return block_code(skip(SOURCE(row), column / BLOCK_WEIGHTS * BLOCK_BYTES), column % BLOCK_WEIGHTS);
}

FN u32 source_field(CTX, int p, int row, int group) {
    int per_block = BLOCK_WEIGHTS / PLANE_GROUP(p);
    return block_field(skip(SOURCE(row), group / per_block * BLOCK_BYTES), p, group % per_block);
}
