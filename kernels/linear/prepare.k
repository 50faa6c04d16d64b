// What x goes through before a product that cannot do it itself: the norm, the column order of a permuted
// matrix, and rounding to RESULT_TYPE or, with X_GROUP, to int8. A thread takes runs of RUN octets.
//
// A run of 32 values in int8 has one scale, and becomes four u32x4, two for each fragment. Each holds the
// codes of two lanes in the order of decode_bytes.h, the scale, and the sum of the X_GROUP values that it is
// among.
#define SHARED(ARRAY) ARRAY(float, team, THREADS)
DECLARE(SHARED)
#include "common/rows.h"
#include "dialect/team.h"
#include "matmul/rows.h"
#include "weights/layout.h"

#define RUN (X_GROUP > 0 ? 4 : 1)

STRUCT(Run) {
    Octet octet[RUN];
};

// x times gamma, in the order of the weights' columns.
FN Octet load_input(CTX, ptr row, int index) {
#if W_PERMUTED
    Octet values = octet_of(0.0f);
    EACH(i, 8) {
        if (8 * index + i < W_K) {
            int column = source_column(args.w, args.n, 8 * index + i);
            values.at[i] = load_x_value(row, column);
#if HAS_NORM
            values.at[i] *= load_float(args.gamma, column, F32);
#endif
        }
    }
    return values;
#elif HAS_NORM
    return times(unpack(load_x(row, index, W_K), X_TYPE), load_octet(args.gamma, index, W_K, F32));
#else
    return unpack(load_x(row, index, W_K), X_TYPE);
#endif
}

#if X_GROUP
// 127 * value / largest, rounded half away from 0. Division is inexact on GPUs, so two products decide.
FN int code_of(float value, float largest) {
    int below = to_int(fmin(fabs(value) / largest * 127.0f, 127.0f));
    EXACT float middle = (to_float(below) + 0.5f) * 0.0078125f * largest;
    EXACT float scaled = fabs(value) * 0.9921875f;
    int code = below + to_int(middle <= scaled);
    return value < 0.0f ? -code : code;
}

FN void store_run(ptr row, int index, Run run, float factor) {
    // Compared as bits, a NaN is the largest, and so reaches the result.
    u32 bits = 0u;
    EACH(i, 32) { bits = max(bits, float_bits(run.octet[i / 8].at[i % 8]) & 0x7fffffffu); }
    float scale = bits_float(bits) * (1.0f / 127.0f) * factor;
    // Within this range the division is accurate on every device.
    float shift = bits > 0x5f000000u ? 1.0f / 4294967296.0f : bits < 0x20000000u ? 4294967296.0f : 1.0f;
    float largest = fmax(bits_float(bits) * shift, 1e-35f);

    u32 words[8];
    int sums[2];
    EACH(i, 8) { words[i] = 0u; }
    EACH(f, 2) {
        sums[f] = 0;
        EACH(i, 16) {
            int code = code_of(run.octet[2 * f + i / 8].at[i % 8] * shift, largest);
            words[4 * f + i % 8 / 2] |= (to_u32(code) & 0xffu) << (i % 2 * 16 + i / 8 * 8);
            sums[f] += code;
        }
    }
    EACH(i, 4) {
        int sum = X_GROUP == 32 ? sums[0] + sums[1] : sums[i / 2];
        store_u32x4(
            row, 4 * index + i,
            make_u32x4(words[2 * i], words[2 * i + 1], float_bits(scale), float_bits(scale * to_float(sum))));
    }
}
#else
FN void store_run(ptr row, int index, Run run, float factor) {
    store_octet(row, index, 8 * index + 8, times(run.octet[0], octet_of(factor)), RESULT_TYPE);
}
#endif

FN Run load_run(CTX, ptr row, int index) {
    Run run;
    EACH(i, RUN) { run.octet[i] = load_input(PASS, row, RUN * index + i); }
    return run;
}

KERNEL {
    ptr row = x_row(args.x, min(ROW, args.rows - 1));
    float factor = 1.0f;
#if HAS_NORM
    Run first = load_run(PASS, row, THREAD % TEAM); // So that gamma is on its way during the sum.
    float squares = 0.0f;
    for (int index = THREAD % TEAM; index < CEIL_DIV(W_K, 8); index += TEAM) {
        squares += sum_of_squares(unpack(load_x(row, index, W_K), X_TYPE));
    }
    factor = rsqrt(team_sum(PASS, squares, TEAM) / to_float(W_K) + EPS);
#endif
    if (ROW >= args.rows) {
        return;
    }
    EACH_OCTET(index) {
#if HAS_NORM
        Run run = first;
        if (index >= TEAM) {
            run = load_run(PASS, row, index);
        }
#else
        Run run = load_run(PASS, row, index);
#endif
        store_run(result_row(args.result, ROW), index, run, factor);
    }
}
