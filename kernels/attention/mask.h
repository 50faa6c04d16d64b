// Which keys a row sees, and what is added to their scores.

// Whether causality, the window and the work's end let a row see the key that is `further` past `key`. Where
// that is a constant, it takes no register.
FN bool in_view(Work work, int row, int key, int further) {
    int position = work.position + query_of(work, row);
    int end = CAUSAL == 0 ? work.end_key : min(work.end_key, position + 1);
#if HAS_MASK
    end = min(end, query_of(work, row) + work.diagonal + 1);
#endif
    return further < end - key && (WINDOW == 0 || further > position - key - WINDOW);
}

// The same for all rows and `count` keys.
FN bool all_in_view(Work work, int key, int count) {
    return in_view(work, 0, key, count - 1) && in_view(work, ROWS - 1, key, 0);
}

#if HAS_MASK
FN bool heads_share_mask(CTX) { return args.mask_strides[1] == 0; }
FN int column_of(CTX, Work work, int key) { return key - max(0, work.keys - args.mask_width); }

FN ptr mask_row(CTX, Work work, int row) {
    return AT3(args.mask, args.mask_strides, work.batch, head_of(work, row), place_of(work, row), MASK_TYPE);
}

// Whether the mask has columns for `count` keys, and they start on a multiple of `bytes` in every row.
FN bool mask_is_regular(CTX, Work work, int key, int count, int bytes) {
    int column = column_of(PASS, work, key);
    int steps = column | args.mask_strides[0] | args.mask_strides[1] | args.mask_strides[2];
    return column >= 0 && column + count <= args.mask_width &&
           ((address_bits(args.mask) | to_u32(steps) * to_u32(SIZE_OF(MASK_TYPE))) & to_u32(bytes - 1)) == 0u;
}

FN float mask_value(CTX, Work work, int row, int key) {
    int column = column_of(PASS, work, key);
    float value = load_float(mask_row(PASS, work, row), max(0, min(column, args.mask_width - 1)), MASK_TYPE);
    return column >= 0 ? value : 0.0f;
}

FN float sloped(CTX, Work work, int row, float value) {
#if HAS_SLOPES
    float slope = load_float(args.slopes, head_of(work, row), F32);
    value = value == MINUS_INFINITY ? value : value * slope;
#endif
    return value;
}
#endif

// What is added to a score: the mask's value, or -inf for a key that the row cannot see.
FN float bias_of(CTX, Work work, int row, int key) {
#if HAS_MASK
    float bias = sloped(PASS, work, row, mask_value(PASS, work, row, key));
#else
    float bias = 0.0f;
#endif
    return in_view(work, row, key, 0) ? bias : MINUS_INFINITY;
}
