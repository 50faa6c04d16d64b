// result[indices[row]] = x[row]. A thread takes one octet of one head, or one block. A head that shares a
// scale is one team's.
#define SHARED(ARRAY) ARRAY(float, team, THREADS)
DECLARE(SHARED)
#include "cache/quantize.h"
#include "common/indices.h"
#include "common/rows.h"
#include "dialect/team.h"

KERNEL {
    int row = min(ROW / args.heads, args.rows - 1);
    int head = ROW % args.heads;
    ptr x = AT2(args.x, args.x_strides, row, head, X_TYPE);
#if HAS_SCALES
    float largest = 0.0f;
    EACH_OCTET(index) { largest = largest_of(load_octet(x, index, WIDTH, X_TYPE), largest); }
    Scaling scaling = scaling_for(team_max(PASS, largest, TEAM));
#endif
    int target = load_index(args.indices, row, args.result_rows);
    if (target < 0 || ROW / args.heads >= args.rows) {
        return;
    }
    ptr result = AT2(args.result, args.result_strides, target, head, KV_TYPE);
#if KV_FORMAT == FLOATS
    store_octet(result, FIRST_OCTET, WIDTH, load_octet(x, FIRST_OCTET, WIDTH, X_TYPE), KV_TYPE);
#elif HAS_SCALES
    EACH_OCTET(index) {
        store_codes(skip(result, 8 * index), WIDTH - 8 * index, load_octet(x, index, WIDTH, X_TYPE),
                    scaling.inverse);
    }
    if (FIRST_OCTET == 0) {
        store_float(AT2(args.scale, args.scale_strides, target, head, F32), 0, scaling.scale, F32);
    }
#else
    int block = FIRST_OCTET;
    if (block < WIDTH / 32) {
        BlockValues values;
        EACH(i, 4) { values.octet[i] = load_octet(x, 4 * block + i, WIDTH, X_TYPE); }
        store_block(result, block, values);
    }
#endif
}
