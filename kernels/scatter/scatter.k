// result[indices[row]] = x[row]. A thread takes one octet of one head.
DECLARE(NO_SHARED)
#include "common/indices.h"
#include "common/rows.h"

KERNEL {
    int row = ROW / args.heads;
    int head = ROW % args.heads;
    if (row >= args.rows) {
        return;
    }
    int target = load_index(args.indices, row, args.result_rows);
    if (target >= 0) {
        store_octet(AT2(args.result, args.result_strides, target, head, RESULT_TYPE), FIRST_OCTET, WIDTH,
                    load_octet(AT2(args.x, args.x_strides, row, head, X_TYPE), FIRST_OCTET, WIDTH, X_TYPE),
                    RESULT_TYPE);
    }
}
