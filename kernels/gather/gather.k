// result[row] = table[indices[row]], from floats or packed weights. A thread takes one octet.
DECLARE(NO_SHARED)
#include "common/indices.h"
#include "common/rows.h"

#if PACKED
#include "weights/decode.h"

// An octet of a row is one pair from each of four lanes.
FN Octet load_row(CTX, int batch, int row, int index) {
    Octet values;
    EACH(i, 4) {
        Octet lane = fragment_floats(
            load_fragment(tile_in(args.table, 0, args.table_rows, row / 16), index / 2, row % 8 * 4 + i));
        bool lower = row % 16 >= 8;
        EACH(e, 2) {
            values.at[2 * i + e] = index % 2 == 0 ? (lower ? lane.at[2 + e] : lane.at[e])
                                                  : (lower ? lane.at[6 + e] : lane.at[4 + e]);
        }
    }
    return values;
}
#else
FN Octet load_row(CTX, int batch, int row, int index) {
    return load_octet(AT2(args.table, args.table_strides, batch, row, TABLE_TYPE), index, WIDTH, TABLE_TYPE);
}
#endif

KERNEL {
    if (ROW >= args.rows || FIRST_OCTET >= OCTETS) {
        return;
    }
    int batch = ROW < args.batch_rows ? 0 : ROW / args.batch_rows;
    int row = ROW - batch * args.batch_rows;
    int source = load_index(advance(args.indices, batch, args.indices_stride, SIZE_OF(INDEX_TYPE)), row,
                            args.table_rows);
    Octet values = octet_of(0.0f);
    if (source >= 0) {
        values = load_row(PASS, batch, source, FIRST_OCTET);
    }
    ptr target = AT2(args.result, args.result_strides, batch, row, RESULT_TYPE);
#if PACKED && W_PERMUTED
    EACH(i, 8) {
        if (8 * FIRST_OCTET + i < WIDTH) {
            store_float(target,
                        source < 0 ? 8 * FIRST_OCTET + i
                                   : source_column(args.table, args.table_rows, 8 * FIRST_OCTET + i),
                        values.at[i], RESULT_TYPE);
        }
    }
#else
    store_octet(target, FIRST_OCTET, WIDTH, values, RESULT_TYPE);
#endif
}
