// Puts the columns of x in the order of a permuted matrix. A thread moves one octet.
DECLARE(NO_SHARED)
#include "common/rows.h"
#include "weights/layout.h"

KERNEL {
    if (ROW >= args.rows || FIRST_OCTET >= OCTETS) {
        return;
    }
    ptr row = advance(args.x, ROW, args.x_stride, SIZE_OF(X_TYPE));
    Octet values;
    EACH(i, 8) { values.at[i] = load_float(row, source_column(args.w, args.n, 8 * FIRST_OCTET + i), X_TYPE); }
    store_octet(advance(args.result, ROW, WIDTH, SIZE_OF(RESULT_TYPE)), FIRST_OCTET, WIDTH, values,
                RESULT_TYPE);
}
