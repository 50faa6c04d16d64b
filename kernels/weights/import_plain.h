// Floats, or one code a byte, with a tensor for each plane. SCALE_ROWS rows share one row of those.
#if W_CODE == CODE_FLOAT
FN u32 move_code(CTX, int row, int column, u32 code) { return move_float(CODES(row), column, W_TYPE, code); }
#else
FN u32 move_code(CTX, int row, int column, u32 code) { return move_piece(CODES(row), column, 0, 8, code, 0); }

FN u32 move_field(CTX, int p, int row, int group, u32 value) {
    if (UNPACK == 1 && row % SCALE_ROWS != 0) {
        return 0u;
    }
    row /= SCALE_ROWS;
#if HAS_ZEROS
    if (p == W_ZERO_PLANE) {
        return W_ZERO_FIELD == FIELD_UNSIGNED
                   ? move_piece(ZEROS(row), group, 0, 8, value, 0) & MASK_OF(W_BITS)
                   : move_float(ZEROS(row), group, W_SCALE_FIELD, value);
    }
#endif
#if HAS_OFFSETS
    if (p == W_OFFSET_PLANE) {
        return move_float(OFFSETS(row), group, W_SCALE_FIELD, value);
    }
#endif
    return move_float(SCALES(row), group, W_SCALE_FIELD, value);
}
#endif
