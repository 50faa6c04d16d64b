// RMS or layer norm. A team takes a row and reads it once for each statistic and once to write it.
// Only that last pass writes, each thread the octets that it has just read, so outputs may alias inputs.
#define SHARED(ARRAY) ARRAY(float, team, THREADS)
DECLARE(SHARED)
#include "common/rows.h"
#include "dialect/team.h"

#if HAS_RESIDUAL
FN Octet plus_residual(CTX, Octet values, int row, int index) {
    ptr start = advance(args.residual, row, args.residual_stride, SIZE_OF(RESIDUAL_TYPE));
    return plus(values, load_octet(start, index, WIDTH, RESIDUAL_TYPE));
}
#endif

FN Octet load_input(CTX, int row, int index) {
    Octet values = load_octet(advance(args.x, row, args.x_stride, SIZE_OF(X_TYPE)), index, WIDTH, X_TYPE);
#if ADD_BEFORE
    values = plus_residual(PASS, values, row, index);
#endif
    return values;
}

// The mean over a row of (x - centre), or of its square.
FN float moment(CTX, float centre, bool squared) {
    float sum = 0.0f;
    if (ROW < args.rows) {
        EACH_OCTET(index) {
            Octet values = load_input(PASS, ROW, index);
            EACH(i, 8) {
                float distance = WIDTH % 8 == 0 || 8 * index + i < WIDTH ? values.at[i] - centre : 0.0f;
                sum += squared ? distance * distance : distance;
            }
        }
    }
    return team_sum(PASS, sum, TEAM) / to_float(WIDTH);
}

KERNEL {
#if CENTRED
    float mean = moment(PASS, 0.0f, false);
#else
    float mean = 0.0f;
#endif
    float factor = rsqrt(moment(PASS, mean, true) + EPS);
    if (ROW >= args.rows) {
        return;
    }
    EACH_OCTET(index) {
        Octet before = load_input(PASS, ROW, index);
        Octet values;
        EACH(i, 8) { values.at[i] = (before.at[i] - mean) * factor; }
#if HAS_GAMMA
        Octet gamma = load_octet(args.gamma, index, WIDTH, F32);
        EACH(i, 8) { values.at[i] *= gamma.at[i] + to_float(GAMMA_OFFSET); }
#endif
#if HAS_BETA
        values = plus(values, load_octet(args.beta, index, WIDTH, F32));
#endif
#if ADD_BEFORE
        store_octet(advance(args.sum, ROW, args.sum_stride, SIZE_OF(RESIDUAL_TYPE)), index, WIDTH, before,
                    RESIDUAL_TYPE);
#elif HAS_RESIDUAL
        values = plus_residual(PASS, values, ROW, index);
#endif
        store_octet(advance(args.result, ROW, args.result_stride, SIZE_OF(RESULT_TYPE)), index, WIDTH, values,
                    RESULT_TYPE);
    }
}
