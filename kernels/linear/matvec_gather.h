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
#if HAS_TILE
    SMEM(natural)[index] = to_pairs(x, type, TILE_TYPE);
#else
    Raw floats = pack(unpack(x, type), F32);
    SMEM(natural)[2 * index] = floats.low;
    SMEM(natural)[2 * index + 1] = floats.high;
#endif
}

// The bound keeps weights that were never packed from sending a kernel outside the row.
FN u32 natural_bits(CTX, u32 column) {
    int at = to_int(min(column, to_u32(W_K - 1)));
    return HAS_TILE == 1 ? (SMEM_WORD(natural, at / 2) >> (at % 2 * 16)) & 0xffffu : SMEM_WORD(natural, at);
}

FN void gather_slab(CTX, int slab, Columns columns) {
    EACH(j, GATHERED) {
        int index = THREAD + j * THREADS;
        Elements elements;
        EACH(i, 8) {
            u32 bits = natural_bits(PASS, i < 4 ? word_of(columns.octet[j].low, i % 4)
                                                : word_of(columns.octet[j].high, i % 4));
            elements.bits[i] = 8 * (8 * slab + index) + i < W_K ? bits : 0u;
        }
        if (index < 8 * SLAB) {
            stage_octet(PASS, STAGE_ROW(slab), index, raw_of_elements(elements, NATURAL_TYPE), NATURAL_TYPE);
        }
    }
}
