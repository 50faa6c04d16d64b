// A team takes a row, in two passes. In the first each thread sums its own weights, against the greatest
// score that it has seen. Only the second writes.
// With SEGMENTS a workgroup takes one batch of a row, and each pass is a launch. The first leaves each
// segment's greatest score and sum in its result, which the second has as `parts`.
#define SHARED(ARRAY) ARRAY(float, team, THREADS)
DECLARE(SHARED)
#include "common/rows.h"
#include "dialect/team.h"

#include "common/row_batch.h"

// With -inf past the row's end.
FN Batch load_scores(CTX, int batch) {
    Batch scores = load_batch(PASS, OWN_ROW(args.x, args.x_stride, X_TYPE), batch, X_TYPE);
    EACH_VALUE(j, i) {
        scores.octet[j].at[i] = is_in_row(PASS, batch, j, i) ? scores.octet[j].at[i] : MINUS_INFINITY;
    }
    return scores;
}

FN float weight_of(float score, float top) {
    return fast_exp2((score - (top == MINUS_INFINITY ? 0.0f : top)) * (SCALE * LOG2_E));
}

FN Batch weights_of(Batch scores, float top) {
    EACH_VALUE(j, i) { scores.octet[j].at[i] = weight_of(scores.octet[j].at[i], top); }
    return scores;
}

KERNEL {
    Batch weights;
    float own_top = MINUS_INFINITY;
    float sum = 0.0f;
#if HAS_PARTS
    if (THREAD < SEGMENTS) {
        u32x2 part = load_u32x2(args.parts, ROW * SEGMENTS + THREAD);
        own_top = bits_float(part.x);
        sum = bits_float(part.y);
    }
#else
    EACH_BATCH(batch) {
        Batch scores = load_scores(PASS, batch);
        float before = own_top;
        EACH_VALUE(j, i) { own_top = fmax(own_top, scores.octet[j].at[i]); }
        weights = weights_of(scores, own_top);
        sum *= weight_of(before, own_top);
        EACH_VALUE(j, i) { sum += weights.octet[j].at[i]; }
    }
#endif
    float top = team_max(PASS, own_top, TEAM);
    float shrink = weight_of(own_top, top);
    sum = team_sum(PASS, sum * shrink, TEAM);

#if SEGMENTS > 1 && !HAS_PARTS
    if (THREAD == 0) {
        store_u32x2(args.result, GROUP, make_u32x2(float_bits(top), float_bits(sum)));
    }
#else
    float factor = sum == 0.0f ? 0.0f : (BATCHES > 1 ? 1.0f : shrink) / sum;
    if (ROW < args.rows) {
        EACH_BATCH(batch) {
            if (BATCHES > 1) {
                weights = weights_of(load_scores(PASS, batch), top);
            }
            EACH_VALUE(j, i) { weights.octet[j].at[i] *= factor; }
            store_batch(PASS, OWN_ROW(args.result, args.result_stride, RESULT_TYPE), batch, weights,
                        RESULT_TYPE);
        }
    }
#endif
}
