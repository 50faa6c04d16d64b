// How attention's work is cut up, and what a score is. Shared by every tier.
//
// A row is one head of one query. The GROUP_HEADS rows of a query that read the same KV head are
// neighbours, so K and V are read once for all of them. A unit is ROWS rows of one KV head of one sequence.
// The keys that a unit can see are cut into at most args.splits runs, each for another workgroup; how many
// is decided here, from the length in device memory, so that one recording suits every length.
#include "common/activation.h"

#define KV_HEADS (HEADS / GROUP_HEADS)
#define VALUE_OCTETS CEIL_DIV(DIM_V, 8)

// Scores are kept in powers of two, except under a mask, whose most negative floats would overflow.
#if HAS_MASK
#define SCORE_UNIT 1.0f
#define weight_of(difference) fast_exp2((difference) * LOG2_E)
#else
#define SCORE_UNIT LOG2_E
#define weight_of fast_exp2
#endif

STRUCT(Work) {
    int unit;
    int batch;
    int kv_head;
    int first_row;
    int rows;     // How many of the ROWS exist.
    int keys;     // In the sequence.
    int position; // Of query 0.
    int split;
    int splits; // How many have keys, and at least 1.
    int first_key;
    int end_key;
};

FN int query_of(Work work, int row) { return (work.first_row + min(row, work.rows - 1)) / GROUP_HEADS; }
FN int head_of(Work work, int row) {
    return work.kv_head * GROUP_HEADS + (work.first_row + min(row, work.rows - 1)) % GROUP_HEADS;
}

FN Work locate_work(CTX, int unit, int split) {
    Work work;
    work.unit = unit;
    work.split = split;
    work.kv_head = unit % KV_HEADS;
    work.batch = unit / KV_HEADS % args.batch;
    // The last rows come first: under a causal mask they take longest.
    int all_rows = args.queries * GROUP_HEADS;
    work.first_row = ((all_rows - 1) / ROWS - unit / KV_HEADS / args.batch) * ROWS;
    work.rows = min(ROWS, all_rows - work.first_row);

    work.keys = args.keys;
#if HAS_KV_LEN
    work.keys = max(0, min(load_int(args.kv_len, work.batch), args.keys));
#endif
    work.position = work.keys - args.queries;
#if HAS_Q_POS
    work.position = max(-MAX_POSITION, min(load_int(args.q_pos, work.batch), MAX_POSITION));
#endif
    int first = WINDOW == 0 ? 0 : max(0, work.position + query_of(work, 0) - WINDOW + 1);
    int end = CAUSAL == 0 ? work.keys : min(work.keys, work.position + query_of(work, ROWS - 1) + 1);
    int count = max(end, first) - first;
    int run = CEIL_DIV(max(CEIL_DIV(count, args.splits), MIN_RUN), KEYS) * KEYS;
    work.splits = max(1, CEIL_DIV(count, run));
    work.first_key = first + min(split * run, count);
    work.end_key = first + min(split * run + run, count);
    return work;
}

FN Raw load_query(CTX, Work work, int row, int index) {
    return load_raw(AT3(args.q, args.q_strides, work.batch, query_of(work, row), head_of(work, row), Q_TYPE),
                    index, DIM, Q_TYPE);
}

FN ptr key_row(CTX, Work work, int key) {
    return AT3(args.k, args.k_strides, work.batch, key, work.kv_head, KV_TYPE);
}
FN ptr value_row(CTX, Work work, int key) {
    return AT3(args.v, args.v_strides, work.batch, key, work.kv_head, KV_TYPE);
}

// What is added to a score: the mask's value, or -inf for a key that the row cannot see.
FN float bias_of(CTX, Work work, int row, int key) {
    int position = work.position + query_of(work, row);
    bool visible =
        key < work.end_key && (CAUSAL == 0 || key <= position) && (WINDOW == 0 || key > position - WINDOW);
    float bias = visible ? 0.0f : MINUS_INFINITY;
#if HAS_MASK
    int column = key - max(0, work.keys - args.mask_width);
    if (visible && column >= 0) {
        bias = load_float(
            AT3(args.mask, args.mask_strides, work.batch, head_of(work, row), query_of(work, row), MASK_TYPE),
            column, MASK_TYPE);
#if HAS_SLOPES
        bias = bias == MINUS_INFINITY ? bias : bias * load_float(args.slopes, head_of(work, row), F32);
#endif
    }
#endif
    return bias;
}

// Whether bias_of is 0 for all rows and the KEYS keys from `key` on.
FN bool unbiased(Work work, int key) {
    return HAS_MASK == 0 && key + KEYS <= work.end_key &&
           (CAUSAL == 0 || key + KEYS - 1 <= work.position + query_of(work, 0)) &&
           (WINDOW == 0 || key > work.position + query_of(work, ROWS - 1) - WINDOW);
}

FN float scaled(float product) {
#if HAS_SOFTCAP
    return (SOFTCAP * SCORE_UNIT) * hyperbolic_tangent(product * (SCALE / SOFTCAP));
#else
    return product * (SCALE * SCORE_UNIT);
#endif
}

// A hidden key is selected away, since its product may be NaN.
FN float biased(float score, float bias) { return bias == MINUS_INFINITY ? bias : score + bias; }

// What to subtract from scores whose maximum is `top`. It is finite even if nothing is visible yet.
FN float shift_for(float top) { return top == MINUS_INFINITY ? 0.0f : top; }
