// compressed-tensors, ONNX's MatMulNBits and gpt-oss: each row's codes are one stream of bits.
FN u32 source_code(CTX, int row, int column) { return stream_field(SOURCE(row), column, W_BITS); }

FN u32 source_field(CTX, int p, int row, int group) {
#if HAS_ZEROS
    if (p == W_ZERO_PLANE) {
#if defined(CONTAINER_compressed_tensors)
        return column_field(args.zeros, args.pitches[2], group, row, W_BITS);
#elif W_ZERO_FIELD == FIELD_UNSIGNED
        return stream_field(ZEROS(row), group, W_BITS);
#else
        return load_bits(ZEROS(row), group, W_SCALE_FIELD);
#endif
    }
#endif
    return W_SCALE_FIELD == FIELD_EXPONENT ? load_u8(SCALES(row), group)
                                           : load_bits(SCALES(row), group, W_SCALE_FIELD);
}
