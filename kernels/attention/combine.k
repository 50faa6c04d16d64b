// The Merge op: joins two results of attention over disjoint keys. A team takes one head of one query, so
// that it has read both logarithms before it writes the result's, which may be either of them.
DECLARE(NO_SHARED)
#include "attention/weighted.h"
#include "common/rows.h"

// A result counts as sums with a total of 1, under a maximum that is its log-sum-exp. An empty one adds
// nothing.
FN Weighted part_at(ptr row, int index, float lse) {
    return weighted(load_octet(row, index, lse == MINUS_INFINITY ? 0 : WIDTH, X_TYPE), lse, 1.0f);
}

KERNEL {
    int row = min(ROW, args.rows - 1);
    int query = row / HEADS;
    int head = row % HEADS;
    float a_lse = load_float(args.a_lse, row, F32);
    float b_lse = load_float(args.b_lse, row, F32);
    sync();
    for (int index = FIRST_OCTET; ROW < args.rows && index < OCTETS; index += TEAM) {
        Weighted all = merged(part_at(AT2(args.a, args.a_strides, query, head, X_TYPE), index, a_lse),
                              part_at(AT2(args.b, args.b_strides, query, head, X_TYPE), index, b_lse));
        store_octet(AT2(args.result, args.result_strides, query, head, RESULT_TYPE), index, WIDTH,
                    mean_of(all), RESULT_TYPE);
#if HAS_LSE
        if (index == 0) {
            store_float(args.lse, row, log_sum_exp(all), F32);
        }
#endif
    }
}
