// From a workgroup's weighted sums to the result, through a merge if its unit's keys were split.
// A split leaves, for each row, its sums and then its maximum and total, as u32x4 in args.partials.
#define PARTIAL_VECTORS (2 * VALUE_OCTETS + 1)
#define MERGE_BATCH 4

#if MERGE_INLINE
#include "dialect/arrival.h"
#else
#define load_coherent load_u32x4
#define store_coherent store_u32x4
#endif

FN void store_result(CTX, Work work, int row, int index, Weighted all) {
    int query = place_of(work, row);
    int head = head_of(work, row);
#if HAS_SINKS
    all = merged(all, weighted(octet_of(0.0f), load_float(args.sinks, head, F32) * SCORE_UNIT, 1.0f));
#endif
    store_octet(AT3(args.result, args.result_strides, work.batch, query, head, RESULT_TYPE), index, DIM_V,
                mean_of(all), RESULT_TYPE);
#if HAS_LSE
    if (index == 0) {
        ptr heads = advance(args.lse, (1 - RAGGED) * work.batch * args.queries + query, HEADS, 4);
        store_float(heads, head, log_sum_exp(all), F32);
    }
#endif
}

FN int partial_at(CTX, Work work, int split, int row) {
    return ((work.unit * args.splits + split) * ROWS + row) * PARTIAL_VECTORS;
}

// Every tier ends by handing over each octet of each row here, then calling merge_if_last.
FN void finish_octet(CTX, Work work, int row, int index, Weighted own) {
    if (row >= work.rows || index >= VALUE_OCTETS) {
        return;
    }
    if (work.splits == 1) {
        store_result(PASS, work, row, index, own);
        return;
    }
    int at = partial_at(PASS, work, work.split, row);
    Raw sums = pack(own.sums, F32);
    store_coherent(args.partials, at + 2 * index, sums.low);
    store_coherent(args.partials, at + 2 * index + 1, sums.high);
    if (index == 0) {
        store_coherent(args.partials, at + 2 * VALUE_OCTETS, bits_of4(own.top, own.total, 0.0f, 0.0f));
    }
}

// Splits are merged in index order, so the result does not depend on which one ended last.
FN void merge_splits(CTX, Work work) {
    for (int item = THREAD; item < work.rows * VALUE_OCTETS; item += THREADS) {
        int row = item / VALUE_OCTETS;
        int index = item % VALUE_OCTETS;
        Weighted all = weighted(octet_of(0.0f), MINUS_INFINITY, 0.0f);
        NO_UNROLL for (int first = 0; first < work.splits; first += MERGE_BATCH) {
            Raw sums[MERGE_BATCH];
            u32x4 statistics[MERGE_BATCH];
            EACH(i, MERGE_BATCH) {
                int at = partial_at(PASS, work, min(first + i, work.splits - 1), row);
                sums[i] = raw_of(load_coherent(args.partials, at + 2 * index),
                                 load_coherent(args.partials, at + 2 * index + 1));
                statistics[i] = load_coherent(args.partials, at + 2 * VALUE_OCTETS);
            }
            EACH(i, MERGE_BATCH) {
                if (first + i < work.splits) {
                    all = merged(all, weighted(unpack(sums[i], F32), bits_float(statistics[i].x),
                                               bits_float(statistics[i].y)));
                }
            }
        }
        store_result(PASS, work, row, index, all);
    }
}

// The last split to arrive merges them all; none waits. Without MERGE_INLINE, merge.k does it.
FN void merge_if_last(CTX, Work work) {
#if MERGE_INLINE
    if (work.splits > 1 && arrives_last(PASS, work.unit, work.splits)) {
        merge_splits(PASS, work);
    }
#endif
}
