// Floats, or one code a byte, with a tensor for each plane. SCALE_ROWS rows share one row of those.
#if W_CODE == CODE_FLOAT
FN u32 source_code(CTX, int row, int column) { return load_bits(SOURCE(row), column, W_TYPE); }
#else
FN u32 source_code(CTX, int row, int column) { return load_u8(SOURCE(row), column); }

FN u32 source_field(CTX, int p, int row, int group) {
    row /= SCALE_ROWS;
#if HAS_ZEROS
    if (p == W_ZERO_PLANE) {
        return W_ZERO_FIELD == FIELD_UNSIGNED ? load_u8(ZEROS(row), group) & to_u32((1 << W_BITS) - 1)
                                              : load_bits(ZEROS(row), group, W_SCALE_FIELD);
    }
#endif
#if HAS_OFFSETS
    if (p == W_OFFSET_PLANE) {
        return load_bits(OFFSETS(row), group, W_SCALE_FIELD);
    }
#endif
    return load_bits(SCALES(row), group, W_SCALE_FIELD);
}
#endif
