// result = act(gate half) * other half. A thread takes one octet of each half. Interleaved halves are loaded
// as two neighbouring octets, and parted in registers.
DECLARE(NO_SHARED)
#include "common/activation.h"
#include "common/rows.h"

#if HAS_SECOND
#define SIDE_TYPE(side) ((side) == 0 ? X_TYPE : SECOND_TYPE)
#else
#define SIDE_TYPE(side) X_TYPE
#endif

FN Raw load_side(ptr row, int side, int type) {
#if INTERLEAVED
    return load_raw(row, 2 * FIRST_OCTET + side, 2 * WIDTH, type);
#elif WIDTH % 8 != 0
    Elements elements;
    EACH(i, 8) {
        elements.bits[i] = load_bits(advance(row, side, WIDTH, SIZE_OF(type)),
                                     min(SPREAD_COLUMN(GROUP % SEGMENTS, i), WIDTH - 1), type);
    }
    return raw_of_elements(elements, type);
#else
    return load_raw(advance(row, side, WIDTH, SIZE_OF(type)), FIRST_OCTET, WIDTH, type);
#endif
}

#if INTERLEAVED
FN Octet every_other(Octet low, Octet high, int first) {
    Octet octet;
    EACH(i, 4) {
        octet.at[i] = low.at[2 * i + first];
        octet.at[i + 4] = high.at[2 * i + first];
    }
    return octet;
}
#endif

#if CLAMPED
FN float clamped(float value, float least, float most) {
    return is_nan(value) ? value : fmax(least, fmin(value, most));
}

FN float clamped_product(float gate, float other) {
    float g = clamped(gate, MINUS_INFINITY, LIMIT);
    return g * sigmoid(ALPHA * g) * (clamped(other, -LIMIT, LIMIT) + 1.0f);
}
#endif

KERNEL {
    if (ROW >= args.rows) {
        return;
    }
    Raw loaded[2];
#if HAS_SECOND
    loaded[0] = load_side(advance(args.x, ROW, args.x_stride, SIZE_OF(X_TYPE)), 0, X_TYPE);
    loaded[1] =
        load_side(advance(args.second, ROW, args.second_stride[0], SIZE_OF(SECOND_TYPE)), 0, SECOND_TYPE);
#else
    EACH(side, 2) {
        loaded[side] = load_side(advance(args.x, ROW, args.x_stride, SIZE_OF(X_TYPE)), side, X_TYPE);
    }
#endif
#if HAS_BIAS
    Raw biases[2];
    EACH(side, 2) { biases[side] = load_side(args.bias, side, BIAS_TYPE); }
#endif
    Octet sides[2];
    EACH(side, 2) {
        sides[side] = unpack(loaded[side], SIDE_TYPE(side));
#if HAS_BIAS
        sides[side] = plus(sides[side], unpack(biases[side], BIAS_TYPE));
#endif
    }
#if INTERLEAVED
    Octet evens = every_other(sides[0], sides[1], 0);
    sides[1] = every_other(sides[0], sides[1], 1);
    sides[0] = evens;
#endif
    Octet values = sides[1 - GATE_SIDE];
#if CLAMPED
    EACH(i, 8) { values.at[i] = clamped_product(sides[GATE_SIDE].at[i], values.at[i]); }
#else
    EACH(i, 8) { values.at[i] *= activate(sides[GATE_SIDE].at[i], ACTIVATION); }
#endif
    ptr result = advance(args.result, ROW, args.result_stride, SIZE_OF(RESULT_TYPE));
#if WIDTH % 8 != 0 && !INTERLEAVED
    EACH(i, 8) {
        if (SPREAD_COLUMN(GROUP % SEGMENTS, i) < WIDTH) {
            store_float(result, SPREAD_COLUMN(GROUP % SEGMENTS, i), values.at[i], RESULT_TYPE);
        }
    }
#else
    store_octet(result, FIRST_OCTET, WIDTH, values, RESULT_TYPE);
#endif
}
