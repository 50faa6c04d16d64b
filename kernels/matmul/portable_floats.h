// portable.k in f32 arithmetic. Shared memory has one k to a line.

// The k and the row of element e of a float operand's octet.
#define K_OF(slot, e, extent, transposed) ((transposed) == 1 ? (slot) / ((extent) / 8) : (slot) % 2 * 8 + (e))
#define ROW_OF(slot, e, extent, transposed)                                                                  \
    ((transposed) == 1 ? (slot) % ((extent) / 8) * 8 + (e) : (slot) / 2)

FN void stage_x(CTX, int line, int slot, Raw x) {
    Octet values = unpack(x, X_TYPE);
    EACH(e, 8) {
        SMEM_WORD(x, line * X_PITCH + K_OF(slot, e, BLOCK_M, X_TRANSPOSED) * X_PITCH +
                         ROW_OF(slot, e, BLOCK_M, X_TRANSPOSED)) = float_bits(values.at[e]);
    }
}

FN void stage_w(CTX, int line, int slot, Fetched w) {
#if PACKED
    Octet values = fragment_floats(w.fragment[0]);
    EACH(e, 8) {
        SMEM_WORD(w, line * W_PITCH + fragment_column(slot % 32, e) * W_PITCH +
                         w_place(slot / 32 * 16 + fragment_row(slot % 32, e))) = float_bits(values.at[e]);
    }
#else
    Octet values = unpack(w.raw, W_TYPE);
    EACH(e, 8) {
        SMEM_WORD(w, line * W_PITCH + K_OF(slot, e, BLOCK_N, W_TRANSPOSED) * W_PITCH +
                         w_place(ROW_OF(slot, e, BLOCK_N, W_TRANSPOSED))) = float_bits(values.at[e]);
    }
#endif
}

FN Sums multiply_step(CTX, int line, Sums sums) {
    NO_UNROLL for (int first = 0; first < STEP; first += UNROLLED) {
        EACH(k, UNROLLED)
            EACH(matrix, MATRICES) {
                Octet w;
                EACH(e, 8) { w.at[e] = bits_float(OWN_W(line + first + k, matrix, e)); }
                EACH(row, ROWS) {
                    float x = bits_float(OWN_X(line + first + k, row));
                    EACH(e, 8) { sums.octet[row * MATRICES + matrix].at[e] += x * w.at[e]; }
                }
            }
    }
    return sums;
}
