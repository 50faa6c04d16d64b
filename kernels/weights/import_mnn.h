// MNN: the whole matrix is one stream that starts at the highest bit of each byte. An offset, if there is
// one, comes before its scale.
FN u32 move_code(CTX, int row, int column, u32 code) {
    ptr eight_rows = advance(args.codes, row / 8, W_K * W_BITS, 1);
    int bit = (row % 8 * W_K + column) * W_BITS;
    int fitting = min(W_BITS, 8 - bit % 8);
    int rest = W_BITS - fitting;
    return move_piece(eight_rows, bit / 8, 8 - bit % 8 - fitting, fitting, code, rest) |
           (rest > 0 ? move_piece(eight_rows, bit / 8 + 1, 8 - rest, rest, code, 0) : 0u);
}

FN u32 move_field(CTX, int p, int row, int group, u32 value) {
    return move_float(SCALES(row), W_PLANES * group + W_PLANES - 1 - p, W_SCALE_FIELD, value);
}
