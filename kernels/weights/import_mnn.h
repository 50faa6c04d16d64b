// MNN: the whole matrix is one stream that starts at the highest bit of each byte. An offset, if there is
// one, comes before its scale.
FN u32 source_code(CTX, int row, int column) {
    ptr eight_rows = advance(args.source, row / 8, W_K * W_BITS, 1);
    int bit = (row % 8 * W_K + column) * W_BITS;
    u32 both =
        (load_u8(eight_rows, bit / 8) << 8) | (bit % 8 + W_BITS > 8 ? load_u8(eight_rows, bit / 8 + 1) : 0u);
    return both >> (16 - bit % 8 - W_BITS);
}

FN u32 source_field(CTX, int p, int row, int group) {
    return load_bits(SCALES(row), W_PLANES * group + W_PLANES - 1 - p, W_SCALE_FIELD);
}
