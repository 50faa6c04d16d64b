// From a workgroup's weighted sums to the result, through splits.h if its unit's keys were split.
// A split leaves, for each row, its sums and then its maximum and total, as u32x4 in args.partials.
#define PARTIAL_VECTORS (2 * VALUE_OCTETS + 1)

#if MAY_MERGE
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
#if C4_RESULT
    store_span(AT2(args.result, args.result_strides, work.batch, query, RESULT_TYPE),
               head * DIM_V + 8 * index, DIM_V - 8 * index, HEADS * DIM_V, args.result_strides[2],
               DIM_V % 4 == 0, mean_of(all), RESULT_TYPE);
#else
    store_octet(AT3(args.result, args.result_strides, work.batch, query, head, RESULT_TYPE), index, DIM_V,
                mean_of(all), RESULT_TYPE);
#endif
#if HAS_LSE
    if (index == 0) {
        ptr heads = advance(args.lse, (1 - RAGGED) * work.batch * args.queries + query, HEADS, 4);
        store_float(heads, head, log_sum_exp(all), F32);
    }
#endif
}

FN int partial_at(CTX, Work work, int split, int row) {
    return (((work.unit - args.whole) * args.splits + split) * ROWS + row) * PARTIAL_VECTORS;
}

// Every tier ends by handing over each octet of each row here.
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

FN Weighted stored_part(u32x4 low, u32x4 high, u32x4 statistics) {
    return weighted(unpack(raw_of(low, high), F32), bits_float(statistics.x), bits_float(statistics.y));
}
