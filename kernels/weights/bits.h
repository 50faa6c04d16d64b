// Fields of a checkpoint's tensors. Each function reads its field and returns it; with UNPACK it writes
// `value` there instead. So one description of a container serves both directions.
#ifndef UNPACK
#define UNPACK 0
#endif

// Bits `at` and up of the value, `count` of them, which lie in one byte from bit `shift`.
FN u32 move_piece(ptr bytes, int byte, int shift, int count, u32 value, int at) {
#if UNPACK
    replace_bits(bytes, byte, MASK_OF(count) << shift, value >> at << shift);
    return 0u;
#else
    return ((load_u8(bytes, byte) >> shift) & MASK_OF(count)) << at;
#endif
}

// A field of up to 8 bits from bit `shift` of the byte at `first`. What does not fit starts the one at
// `next`.
FN u32 move_straddling(ptr first, ptr next, int shift, int bits, u32 value) {
    int fitting = min(bits, 8 - shift);
    return move_piece(first, 0, shift, fitting, value, 0) |
           (fitting < bits ? move_piece(next, 0, 0, bits - fitting, value, fitting) : 0u);
}

// Field `index` of a stream of fields up to 8 bits wide, which start at the lowest bit of each byte.
FN u32 move_in_stream(ptr bytes, int index, int bits, u32 value) {
    ptr first = skip(bytes, index / 8 * bits + index % 8 * bits / 8);
    return move_straddling(first, skip(first, 1), index % 8 * bits % 8, bits, value);
}

// The same for a stream that runs down a column of words, `pitch` bytes apart.
FN u32 move_in_column(ptr words, int pitch, int column, int index, int bits, u32 value) {
    int shift = index % 32 * bits % 32;
    ptr first =
        skip(advance(words, index / 32 * bits + index % 32 * bits / 32, pitch, 1), 4 * column + shift / 8);
    return move_straddling(first, skip(first, shift >= 24 ? pitch - 3 : 1), shift % 8, bits, value);
}

FN u32 move_float(ptr row, int index, int type, u32 value) {
#if UNPACK
    if (type == F32) {
        store_u32(row, index, value);
    } else {
        store_u16(row, index, value);
    }
    return 0u;
#else
    return load_bits(row, index, type);
#endif
}
