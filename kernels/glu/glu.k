// result = act(gate half) * other half. A thread takes one octet of each half.
DECLARE(NO_SHARED)
#include "common/activation.h"
#include "common/rows.h"

FN Raw load_side(ptr row, int side, int type) {
    return load_raw(advance(row, side, WIDTH, SIZE_OF(type)), FIRST_OCTET, WIDTH, type);
}

KERNEL {
    if (ROW >= args.rows) {
        return;
    }
    Raw loaded[2];
    EACH(side, 2) {
        loaded[side] = load_side(advance(args.x, ROW, args.x_stride, SIZE_OF(X_TYPE)), side, X_TYPE);
    }
#if HAS_BIAS
    Raw biases[2];
    EACH(side, 2) { biases[side] = load_side(args.bias, side, BIAS_TYPE); }
#endif
    Octet sides[2];
    EACH(side, 2) {
        sides[side] = unpack(loaded[side], X_TYPE);
#if HAS_BIAS
        sides[side] = plus(sides[side], unpack(biases[side], BIAS_TYPE));
#endif
    }
    Octet values = sides[1 - GATE_SIDE];
    EACH(i, 8) { values.at[i] *= activate(sides[GATE_SIDE].at[i], ACTIVATION); }
    store_octet(advance(args.result, ROW, args.result_stride, SIZE_OF(RESULT_TYPE)), FIRST_OCTET, WIDTH,
                values, RESULT_TYPE);
}
