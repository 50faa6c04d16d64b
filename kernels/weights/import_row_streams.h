// compressed-tensors, ONNX's MatMulNBits and gpt-oss: each row's codes are one stream of bits.
FN u32 move_code(CTX, int row, int column, u32 code) {
    return move_in_stream(CODES(row), column, W_BITS, code);
}

FN u32 move_field(CTX, int p, int row, int group, u32 value) {
#if HAS_ZEROS
    if (p == W_ZERO_PLANE) {
#if defined(CONTAINER_compressed_tensors)
        return move_in_column(args.zeros, args.pitches[2], group, row, W_BITS, value);
#elif W_ZERO_FIELD == FIELD_UNSIGNED
        return move_in_stream(ZEROS(row), group, W_BITS, value);
#else
        return move_float(ZEROS(row), group, W_SCALE_FIELD, value);
#endif
    }
#endif
    return W_SCALE_FIELD == FIELD_EXPONENT ? move_piece(SCALES(row), group, 0, 8, value, 0)
                                           : move_float(SCALES(row), group, W_SCALE_FIELD, value);
}
