// How matvec.k stages one row of x for a permuted matrix. The whole row first waits in `natural`, in its own
// order. Each slab is then gathered from there. The columns that a thread wants for a slab are loaded a slab
// ahead.
#define GATHERED CEIL_DIV(8 * SLAB, THREADS)

STRUCT(Columns) {
    Raw octet[GATHERED];
};

FN Columns fetch_columns(CTX, int slab) {
    Columns columns;
    EACH(j, GATHERED) {
        int index = 8 * slab + THREAD + j * THREADS;
        columns.octet[j] = load_aligned(column_order(args.w, args.n), index, 8 * index < W_K, F32);
    }
    return columns;
}

FN void keep_natural(CTX, int index, Raw x, int type) {
    Raw kept = HAS_TILE == 1 ? raw_of(to_pairs(x, type, NATURAL_TYPE), x.high) : pack(unpack(x, type), F32);
    EACH(i, NATURAL_WORDS) {
        SMEM(natural)[NATURAL_WORDS * index + i] = word_of(i < 4 ? kept.low : kept.high, i % 4);
    }
}

// The bound keeps weights that were never packed from sending a kernel outside the row.
FN u32 natural_bits(CTX, u32 column) {
    u32 at = min(column, to_u32(W_K - 1));
    return HAS_TILE == 1 ? (SMEM(natural)[at >> 1] >> ((at & 1u) << 4)) & 0xffffu : SMEM(natural)[at];
}

FN void gather_slab(CTX, int slab, Columns columns) {
    EACH(j, GATHERED) {
        int index = THREAD + j * THREADS;
        Elements elements;
        EACH(i, 8) {
            u32 bits = natural_bits(PASS, i < 4 ? word_of(columns.octet[j].low, i % 4)
                                                : word_of(columns.octet[j].high, i % 4));
            elements.bits[i] = W_K % (64 * SLAB) == 0 || 8 * (8 * slab + index) + i < W_K ? bits : 0u;
        }
        if (index < 8 * SLAB) {
            stage_octet(PASS, STAGE_ROW(slab), index, raw_of_elements(elements, NATURAL_TYPE), NATURAL_TYPE);
        }
    }
}
