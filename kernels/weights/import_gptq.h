// GPTQ and AWQ, whose tensors have a column for each row of weights.

// Where row n lies in a stream of codes. AWQ keeps a word's even rows before its odd ones.
FN int stream_place(int n) {
#ifdef CONTAINER_awq
    return n / 8 * 8 + n % 2 * 4 + n % 8 / 2;
#else
    return n;
#endif
}

FN u32 source_code(CTX, int row, int column) {
#ifdef CONTAINER_awq
    return stream_field(SOURCE(column), stream_place(row), W_BITS);
#else
    return column_field(args.source, args.pitches[0], row, column, W_BITS);
#endif
}

FN u32 source_field(CTX, int p, int row, int group) {
#if HAS_ZEROS
    if (p == W_ZERO_PLANE) {
        u32 stored = stream_field(ZEROS(group), stream_place(row), W_BITS);
#ifdef CONTAINER_gptq
        stored = (stored + 1u) & to_u32((1 << W_BITS) - 1);
#endif
        return stored;
    }
#endif
    return load_bits(SCALES(group), row, W_SCALE_FIELD);
}
