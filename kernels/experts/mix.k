// result[token] = sum of factors[token, j] * x[token, j], with x dense in f32. A thread takes one octet.
DECLARE(NO_SHARED)
#include "common/rows.h"

KERNEL {
    if (ROW >= args.rows) {
        return;
    }
    ptr factors = advance(args.factors, ROW, args.factors_stride, 4);
    Octet sums = octet_of(0.0f);
    for (int j = 0; j < TOP_K; j++) {
        Octet values = load_octet(advance(args.x, ROW * TOP_K + j, WIDTH, 4), FIRST_OCTET, WIDTH, F32);
        float factor = load_float(factors, j, F32);
        EACH(i, 8) { sums.at[i] += factor * values.at[i]; }
    }
    store_octet(advance(args.result, ROW, args.result_stride, SIZE_OF(RESULT_TYPE)), FIRST_OCTET, WIDTH, sums,
                RESULT_TYPE);
}
