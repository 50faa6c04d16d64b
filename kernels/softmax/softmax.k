// A team takes a row, in three passes: the maximum, the sum, the quotients. Only the last one writes.
#define SHARED(ARRAY) ARRAY(float, team, THREADS)
DECLARE(SHARED)
#include "common/rows.h"
#include "dialect/team.h"

// With -inf past the row's end, and for the teams past the last row.
FN Octet load_scores(CTX, int index) {
    int width = ROW < args.rows ? WIDTH : 0;
    Octet values = load_octet(advance(args.x, ROW, args.x_stride, SIZE_OF(X_TYPE)), index, width, X_TYPE);
    EACH(i, 8) { values.at[i] = 8 * index + i < width ? values.at[i] : MINUS_INFINITY; }
    return values;
}

FN Octet load_weights(CTX, int index, float top) {
    Octet values = load_scores(PASS, index);
    EACH(i, 8) { values.at[i] = fast_exp2((values.at[i] - top) * (SCALE * LOG2_E)); }
    return values;
}

KERNEL {
    float top = MINUS_INFINITY;
    EACH_OCTET(index) {
        Octet values = load_scores(PASS, index);
        EACH(i, 8) { top = fmax(top, values.at[i]); }
    }
    top = team_max(PASS, top, TEAM);
    top = top == MINUS_INFINITY ? 0.0f : top;

    float sum = 0.0f;
    EACH_OCTET(index) {
        Octet values = load_weights(PASS, index, top);
        EACH(i, 8) { sum += values.at[i]; }
    }
    sum = team_sum(PASS, sum, TEAM);
    float factor = sum == 0.0f ? 0.0f : 1.0f / sum;

    if (ROW < args.rows) {
        EACH_OCTET(index) {
            Octet values = load_weights(PASS, index, top);
            EACH(i, 8) { values.at[i] *= factor; }
            store_octet(advance(args.result, ROW, args.result_stride, SIZE_OF(RESULT_TYPE)), index, WIDTH,
                        values, RESULT_TYPE);
        }
    }
}
