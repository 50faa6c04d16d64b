// A row in batches of up to four octets for each thread of a team. Its SEGMENTS take the batches in turn. A
// row of one batch can stay in registers between passes. Include this after rows.h.
#define THREAD_OCTETS MAX_OF(CEIL_DIV(OCTETS, TEAM), 1)
#define BATCHES CEIL_DIV(THREAD_OCTETS, 4)
#define BATCH_OCTETS CEIL_DIV(THREAD_OCTETS, BATCHES)
#define EACH_BATCH(batch) NO_UNROLL for (int batch = GROUP % SEGMENTS; batch < BATCHES; batch += SEGMENTS)
#define EACH_VALUE(j, i)                                                                                     \
    EACH(j, BATCH_OCTETS)                                                                                    \
        EACH(i, 8)

STRUCT(Batch) {
    Octet octet[BATCH_OCTETS];
};

FN int column_of(CTX, int batch, int j, int i) {
    int octet = batch * BATCH_OCTETS + j;
    return WIDTH % 8 == 0 ? 8 * (octet * TEAM + THREAD % TEAM) + i : SPREAD_COLUMN(octet, i);
}

FN bool is_in_row(CTX, int batch, int j, int i) {
    return WIDTH == 8 * TEAM * BATCH_OCTETS * BATCHES ||
           column_of(PASS, batch, j, WIDTH % 8 == 0 ? 0 : i) < WIDTH;
}

// A thread reads only values that it alone may overwrite, so past the row's end it repeats its first. A
// branch around each load would make it wait for the one before.
FN int read_column(CTX, int batch, int j, int i) {
    return is_in_row(PASS, batch, j, i) ? column_of(PASS, batch, j, i)
                                        : column_of(PASS, GROUP % SEGMENTS, 0, 0);
}

FN Batch load_batch(CTX, ptr row, int batch, int type) {
    Batch loaded;
    if (ROW >= args.rows || !is_in_row(PASS, GROUP % SEGMENTS, 0, 0)) {
        EACH(j, BATCH_OCTETS) { loaded.octet[j] = octet_of(0.0f); }
    } else if (WIDTH % 8 == 0 && is_aligned(row)) {
        EACH(j, BATCH_OCTETS) {
            loaded.octet[j] = unpack(load_aligned(row, read_column(PASS, batch, j, 0) / 8, true, type), type);
        }
    } else {
        EACH_VALUE(j, i) { loaded.octet[j].at[i] = load_float(row, read_column(PASS, batch, j, i), type); }
    }
    return loaded;
}

FN void store_batch(CTX, ptr row, int batch, Batch values, int type) {
    EACH(j, BATCH_OCTETS) {
        if (WIDTH % 8 == 0) {
            store_octet(row, column_of(PASS, batch, j, 0) / 8, WIDTH, values.octet[j], type);
        } else {
            EACH(i, 8) {
                if (is_in_row(PASS, batch, j, i)) {
                    store_float(row, column_of(PASS, batch, j, i), values.octet[j].at[i], type);
                }
            }
        }
    }
}

#define OWN_ROW(tensor, stride, type) advance(tensor, ROW, stride, SIZE_OF(type))
