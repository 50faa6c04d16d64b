// How attention's work is cut up, and what a score is. Shared by every tier.
//
// A row is one head of one query. The GROUP_HEADS rows of a query that read the same KV head are
// neighbours, so K and V are read once for all of them. A unit is ROWS rows of one KV head of one sequence.
// The first args.whole units fill the device a whole number of times. The keys that a later unit can see are
// cut into at most args.splits runs, each for another workgroup; how many is decided here, from the length in
// device memory, so that one recording suits every length.
#include "attention/weighted.h"
#include "common/activation.h"
#include "common/e4m3.h"
#include "common/image.h"

#define KV_HEADS (HEADS / GROUP_HEADS)
#define KEY_OCTETS CEIL_DIV(DIM, 8)
#define VALUE_OCTETS CEIL_DIV(DIM_V, 8)

STRUCT(Work) {
    int unit;
    int batch;
    int kv_head;
    int first_query; // Among those of all sequences, if they are packed.
    int queries;     // In the sequence.
    int first_row;
    int rows;     // How many of the ROWS exist.
    int keys;     // In the sequence.
    int position; // Of query 0.
    int split;
    int splits; // How many have keys, and at least 1 if the unit has rows.
    int first_key;
    int end_key;
    int first_surveyed;
    int section_bits; // As in findings.h, a section has 2 to this power keys.
    int diagonal;     // These three are what with_findings makes of a survey.
    u32 seen_sections;
    u32 biased_sections;
};

FN int query_of(Work work, int row) { return (work.first_row + min(row, work.rows - 1)) / GROUP_HEADS; }
FN int head_of(Work work, int row) {
    return work.kv_head * GROUP_HEADS + (work.first_row + min(row, work.rows - 1)) % GROUP_HEADS;
}

// Where a row's query lies in q, the result and the mask.
FN int place_of(Work work, int row) { return work.first_query + query_of(work, row); }

#if RAGGED
FN int query_offset(CTX, int sequence) {
    return max(0, min(load_int(args.q_offsets, sequence), args.queries));
}

// A sequence owns the blocks from this one up to the next sequence's. That is enough for its rows, and needs
// no count but its own.
FN int first_block(CTX, int sequence) { return query_offset(PASS, sequence) * GROUP_HEADS / ROWS + sequence; }

FN Work locate_rows(CTX, int index) {
    int block = args.queries * GROUP_HEADS / ROWS + args.batch - 1 - index;
    Work work;
    work.batch = 0;
    for (int last = args.batch - 1; work.batch < last;) {
        int middle = (work.batch + last + 1) / 2;
        bool reached = first_block(PASS, middle) <= block;
        work.batch = reached ? middle : work.batch;
        last = reached ? last : middle - 1;
    }
    work.first_query = query_offset(PASS, work.batch);
    block -= first_block(PASS, work.batch);
    work.queries = block < 0 ? 0 : max(query_offset(PASS, work.batch + 1) - work.first_query, 0);
    work.first_row = min(max(block, 0), CEIL_DIV(work.queries * GROUP_HEADS, ROWS)) * ROWS;
    return work;
}
#else
FN Work locate_rows(CTX, int index) {
    Work work;
    work.batch = index % args.batch;
    work.first_query = 0;
    work.queries = args.queries;
    work.first_row = ((args.queries * GROUP_HEADS - 1) / ROWS - index / args.batch) * ROWS;
    return work;
}
#endif

// The last rows come first: under a causal mask they take longest.
FN Work locate_work(CTX, int unit, int split, int most_splits) {
    Work work = locate_rows(PASS, unit / KV_HEADS);
    work.unit = unit;
    work.split = split;
    work.kv_head = unit % KV_HEADS;
    work.rows = min(ROWS, work.queries * GROUP_HEADS - work.first_row);

    work.keys = args.keys;
#if HAS_KV_LEN
    work.keys = max(0, min(load_int(args.kv_len, work.batch), args.keys));
#endif
    work.position = work.keys - work.queries;
#if HAS_Q_POS
    work.position = max(-MAX_POSITION, min(load_int(args.q_pos, work.batch), MAX_POSITION));
#endif
    int first = WINDOW == 0 ? 0 : max(0, work.position + query_of(work, 0) - WINDOW + 1);
    int end = CAUSAL == 0 ? work.keys : min(work.keys, work.position + query_of(work, ROWS - 1) + 1);
    int count = max(end, first) - first;
    int run = count;
    work.splits = 1;
    if (most_splits > 1) {
        run = CEIL_DIV(max(CEIL_DIV(count, most_splits), MIN_RUN), RUN_STEP) * RUN_STEP;
        work.splits = max(1, CEIL_DIV(count, run));
    }
    work.splits = RAGGED == 1 && work.rows <= 0 ? 0 : work.splits;
    work.first_key = first + min(split * run, count);
    work.end_key = first + min(split * run + run, count);
#if HAS_MASK
    work.diagonal = MAX_POSITION;
    work.first_surveyed = args.sections > 0 ? first : work.first_key;
    work.section_bits = KEY_BITS;
    NO_UNROLL while ((args.sections > 0 ? count : run) > 32 << work.section_bits) { work.section_bits++; }
#endif
    return work;
}

// An item is a whole unit, or one split of a later one.
FN Work locate_item(CTX, int item) {
    int unit = item;
    int split = 0;
    if (item >= args.whole) {
        unit = args.whole + (item - args.whole) / args.splits;
        split = (item - args.whole) % args.splits;
    }
    return locate_work(PASS, unit, split, item < args.whole ? 1 : args.splits);
}

FN ptr query_row(CTX, Work work, int row) {
    return AT3(args.q, args.q_strides, work.batch, place_of(work, row), head_of(work, row), Q_TYPE);
}

// Whether q is to be read from memory, and every octet of it can move in one access.
FN bool queries_are_aligned(CTX) {
    return HAS_ROTATION == 0 && C4_INPUTS == 0 && DIM % 8 == 0 && is_aligned(args.q) &&
           (args.q_strides[0] | args.q_strides[1] | args.q_strides[2]) % 8 == 0;
}

#include "attention/cache.h"
#include "attention/mask.h"

#if HAS_ROTATION
#include "dialect/team.h"

#include "attention/rotate.h"
#else
#define new_keys(work) 0
FN void rotate_and_append(CTX, Work work) {}

FN Raw load_query(CTX, Work work, int row, int index) {
#if C4_INPUTS
    return load_span(AT2(args.q, args.q_strides, work.batch, place_of(work, row), Q_TYPE),
                     head_of(work, row) * DIM + 8 * index, DIM - 8 * index, args.q_strides[2], DIM % 4 == 0,
                     Q_TYPE);
#else
    return load_raw(query_row(PASS, work, row), index, DIM, Q_TYPE);
#endif
}
#endif

FN float scaled(float product) {
#if HAS_SOFTCAP
    return (SOFTCAP * SCORE_UNIT) * hyperbolic_tangent(product * (SCALE / SOFTCAP));
#else
    return product * (SCALE * SCORE_UNIT);
#endif
}

// A hidden key is selected away, since its product may be NaN.
FN float biased(float score, float bias) { return bias == MINUS_INFINITY ? bias : score + bias; }
