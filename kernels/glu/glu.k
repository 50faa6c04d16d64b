// result = act(gate half) * other half. A thread takes one octet of each half.
DECLARE(NO_SHARED)
#include "common/activation.h"
#include "common/rows.h"

FN Octet load_half(CTX, int side, int index) {
    ptr row = advance(args.x, ROW, args.x_stride, SIZE_OF(X_TYPE));
    Octet values = load_octet(advance(row, side, WIDTH, SIZE_OF(X_TYPE)), index, WIDTH, X_TYPE);
#if HAS_BIAS
    Octet bias = load_octet(advance(args.bias, side, WIDTH, SIZE_OF(BIAS_TYPE)), index, WIDTH, BIAS_TYPE);
    EACH(i, 8) { values.at[i] += bias.at[i]; }
#endif
    return values;
}

KERNEL {
    if (ROW >= args.rows) {
        return;
    }
    Octet gate = load_half(PASS, GATE_SIDE, FIRST_OCTET);
    Octet values = load_half(PASS, 1 - GATE_SIDE, FIRST_OCTET);
    EACH(i, 8) { values.at[i] *= activate(gate.at[i], ACTIVATION); }
    store_octet(advance(args.result, ROW, args.result_stride, SIZE_OF(RESULT_TYPE)), FIRST_OCTET, WIDTH,
                values, RESULT_TYPE);
}
