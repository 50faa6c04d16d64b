// A row that one team takes whole, in batches of up to four octets for each thread. A row of one batch can
// stay in registers between passes. Include this after rows.h.
#define THREAD_OCTETS MAX_OF(CEIL_DIV(OCTETS, TEAM), 1)
#define BATCHES CEIL_DIV(THREAD_OCTETS, 4)
#define BATCH_OCTETS CEIL_DIV(THREAD_OCTETS, BATCHES)
#define EACH_BATCH(batch) NO_UNROLL for (int batch = 0; batch < BATCHES; batch++)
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

// Past the row's end it repeats values. A branch around each load would make it wait for the one before.
FN Batch load_batch(CTX, ptr row, int batch, int type) {
    Batch loaded;
    if (WIDTH % 8 == 0 && is_aligned(row)) {
        EACH(j, BATCH_OCTETS) {
            int index = min(column_of(PASS, batch, j, 0) / 8, OCTETS - 1);
            loaded.octet[j] = unpack(load_aligned(row, index, true, type), type);
        }
    } else {
        EACH_VALUE(j, i) {
            loaded.octet[j].at[i] = load_float(row, min(column_of(PASS, batch, j, i), WIDTH - 1), type);
        }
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

// Teams past the last row read that one, and store nothing.
#define OWN_ROW(tensor, stride, type) advance(tensor, min(ROW, args.rows - 1), stride, SIZE_OF(type))
