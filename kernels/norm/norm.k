// RMS or layer norm. A team takes a row, in one pass for each statistic and one to write it.
// Only that last pass writes, each thread the values that it has just read, so outputs may alias inputs.
#define SHARED(ARRAY) ARRAY(float, team, THREADS)
DECLARE(SHARED)
#include "common/rows.h"
#include "dialect/team.h"

#include "common/row_batch.h"

FN Batch plus_row(CTX, Batch values, ptr row, int batch, int type) {
    Batch others = load_batch(PASS, row, batch, type);
    EACH(j, BATCH_OCTETS) { values.octet[j] = plus(values.octet[j], others.octet[j]); }
    return values;
}
#define PLUS_RESIDUAL(values)                                                                                \
    plus_row(PASS, values, OWN_ROW(args.residual, args.residual_stride, RESIDUAL_TYPE), batch, RESIDUAL_TYPE)

FN Batch load_input(CTX, int batch) {
    Batch values = load_batch(PASS, OWN_ROW(args.x, args.x_stride, X_TYPE), batch, X_TYPE);
#if ADD_BEFORE
    values = PLUS_RESIDUAL(values);
#endif
    return values;
}

// The mean over a row of (x - centre), or of its square.
FN float moment(CTX, Batch values, float centre, bool squared) {
    float sum = 0.0f;
    EACH_BATCH(batch) {
        if (BATCHES > 1) {
            values = load_input(PASS, batch);
        }
        EACH_VALUE(j, i) {
            float distance = is_in_row(PASS, batch, j, i) ? values.octet[j].at[i] - centre : 0.0f;
            sum += squared ? distance * distance : distance;
        }
    }
    return team_sum(PASS, sum, TEAM) / to_float(WIDTH);
}

FN void store_normalised(CTX, Batch before, int batch, float mean, float factor) {
    Batch values;
    EACH_VALUE(j, i) { values.octet[j].at[i] = (before.octet[j].at[i] - mean) * factor; }
#if HAS_GAMMA
    Batch gamma = load_batch(PASS, args.gamma, batch, F32);
    EACH_VALUE(j, i) { values.octet[j].at[i] *= gamma.octet[j].at[i] + to_float(GAMMA_OFFSET); }
#endif
#if HAS_BETA
    values = plus_row(PASS, values, args.beta, batch, F32);
#endif
#if ADD_BEFORE
    store_batch(PASS, OWN_ROW(args.sum, args.sum_stride, RESIDUAL_TYPE), batch, before, RESIDUAL_TYPE);
#elif HAS_RESIDUAL
    values = PLUS_RESIDUAL(values);
#endif
    store_batch(PASS, OWN_ROW(args.result, args.result_stride, RESULT_TYPE), batch, values, RESULT_TYPE);
}

KERNEL {
    Batch values;
    if (BATCHES == 1) {
        values = load_input(PASS, 0);
    }
#if CENTRED
    float mean = moment(PASS, values, 0.0f, false);
#else
    float mean = 0.0f;
#endif
    float factor = rsqrt(moment(PASS, values, mean, true) + EPS);
    if (ROW < args.rows) {
        EACH_BATCH(batch) {
            if (BATCHES > 1) {
                values = load_input(PASS, batch);
            }
            store_normalised(PASS, values, batch, mean, factor);
        }
    }
}
