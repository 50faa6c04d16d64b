// GPTQ and AWQ, whose tensors have a column for each row of weights.

// Where row n lies in a stream of codes. AWQ keeps a word's even rows before its odd ones.
FN int stream_place(int n) {
#ifdef CONTAINER_awq
    return n / 8 * 8 + n % 2 * 4 + n % 8 / 2;
#else
    return n;
#endif
}

FN u32 move_code(CTX, int row, int column, u32 code) {
#ifdef CONTAINER_awq
    return move_in_stream(CODES(column), stream_place(row), W_BITS, code);
#else
    return move_in_column(args.codes, args.pitches[0], row, column, W_BITS, code);
#endif
}

#ifdef CONTAINER_gptq
#define ZERO_EXCESS 1u
#else
#define ZERO_EXCESS 0u
#endif

FN u32 move_field(CTX, int p, int row, int group, u32 value) {
#if HAS_ZEROS
    if (p == W_ZERO_PLANE) {
        u32 stored = move_in_stream(ZEROS(group), stream_place(row), W_BITS, value - ZERO_EXCESS);
        return (stored + ZERO_EXCESS) & MASK_OF(W_BITS);
    }
#endif
    return move_float(SCALES(group), row, W_SCALE_FIELD, value);
}
