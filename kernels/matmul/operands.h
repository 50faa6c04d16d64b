// How a workgroup reads a step of matmul's operands. An operand has `rows`, of which the block takes `extent`
// from `first` on. Its lines are those rows, or if it is `transposed` the values of k.
#define LINE_OCTETS(extent, transposed) (((transposed) == 1 ? (extent) : STEP) / 8)

STRUCT(Source) {
    ptr at;
    int width; // The elements from there to the line's end; 0 if there is no such line.
};

// Slot THREAD + i * THREADS. All of a thread's addresses follow from its first, so that none needs registers.
FN Source source_of(CTX, ptr operand, int stride, int first, int rows, int extent, int transposed, int type,
                    int step, int i) {
    int octets = LINE_OCTETS(extent, transposed);
    int line = (transposed == 1 ? STEP * step : first) + THREAD / octets;
    int start = (transposed == 1 ? first : STEP * step) + 8 * (THREAD % octets + i * THREADS % octets);
    int later = i * THREADS / octets;
    Source source;
    source.at = advance(advance(advance(operand, line, stride, SIZE_OF(type)), start, 1, SIZE_OF(type)),
                        later, stride, SIZE_OF(type));
    source.width = later < (transposed == 1 ? K : rows) - line ? (transposed == 1 ? rows : K) - start : 0;
    return source;
}

FN Source x_source(CTX, Block block, int step, int i) {
    return source_of(PASS, block.x, args.x_stride, block.row, args.m, BLOCK_M, X_TRANSPOSED, X_TYPE, step, i);
}

FN Source w_source(CTX, Block block, int step, int i) {
    return source_of(PASS, block.w, args.w_stride, block.column, args.n, BLOCK_N, W_TRANSPOSED, W_TYPE, step,
                     i);
}

// Rows past an operand give sums that are never stored. If they read its start, all of a thread's loads share
// one condition.
FN Raw fetch_slot(CTX, Source source, ptr operand, int step, int transposed, int type) {
    if (ALIGNED == 1 && transposed == 0) {
        int width = K - STEP * step - 8 * (THREAD % (STEP / 8));
        return fetch_octet(source.width > 0 ? source.at : operand, 0, width, type);
    }
    return fetch_octet(source.at, 0, source.width, type);
}

FN Raw fetch_x(CTX, Block block, int step, int i) {
    return fetch_slot(PASS, x_source(PASS, block, step, i), block.x, step, X_TRANSPOSED, X_TYPE);
}

FN Raw fetch_w(CTX, Block block, int step, int i) {
    return fetch_slot(PASS, w_source(PASS, block, step, i), block.w, step, W_TRANSPOSED, W_TYPE);
}
