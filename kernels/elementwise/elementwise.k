// result = act(a op b) over six strided axes, the fastest first. A thread takes eight steps of that one.
// Where an input is transposed, neighbouring threads turn to the second axis after args.run octets, so that
// both its reads and the writes fill whole lines of the cache.
DECLARE(NO_SHARED)
#include "common/activation.h"

#define ADD 1
#define SUB 2
#define MUL 3
#define DIV 4
#define MIN 5

FN float combined(float x, float y) {
    if (OPERATION > DIV) {
        return is_nan(x) ? x : is_nan(y) ? y : OPERATION == MIN ? fmin(x, y) : fmax(x, y);
    }
    return OPERATION == ADD ? x + y : OPERATION == SUB ? x - y : OPERATION == MUL ? x * y : x / y;
}

FN Octet load_strided(ptr p, int stride, int count, int type) {
    if (stride == 1) {
        return load_octet(p, 0, count, type);
    }
    Octet values;
    EACH(i, 8) { values.at[i] = load_float(advance(p, min(i, count - 1), stride, SIZE_OF(type)), 0, type); }
    return values;
}

FN void store_strided(ptr p, int stride, int count, Octet values, int type) {
    if (stride == 1) {
        store_octet(p, 0, count, values, type);
        return;
    }
    EACH(i, 8) {
        if (i < count) {
            store_float(advance(p, i, stride, SIZE_OF(type)), 0, values.at[i], type);
        }
    }
}

KERNEL {
    ptr a = args.a;
#if HAS_B
    ptr b = args.b;
#endif
    ptr result = args.result;
    int rest = GROUP * THREADS + THREAD;
    int count = 0;
    int first_octet = rest % args.run;
    rest /= args.run;
    EACH(turn, 6) {
        int axis = turn < 2 ? 1 - turn : turn;
        int size = axis == 0 ? args.runs : args.sizes[axis];
        int index = 0;
        if (size > 1) {
            index = rest % size;
            rest /= size;
        }
        if (axis == 0) {
            index = 8 * (index * args.run + first_octet);
            count = args.sizes[0] - index;
        }
        if (axis == 0 || size > 1) {
            a = advance(a, index, args.a_strides[axis], SIZE_OF(A_TYPE));
#if HAS_B
            b = advance(b, index, args.b_strides[axis], SIZE_OF(B_TYPE));
#endif
            result = advance(result, index, args.result_strides[axis], SIZE_OF(RESULT_TYPE));
        }
    }
    if (rest > 0 || count <= 0) {
        return;
    }
#if A_TYPE == I32
    for (int i = 0; i < min(count, 8); i++) {
        store_u32(advance(result, i, args.result_strides[0], 4), 0,
                  load_u32(advance(a, i, args.a_strides[0], 4), 0));
    }
#else
    Octet values = load_strided(a, args.a_strides[0], count, A_TYPE);
#if HAS_B
    Octet others = load_strided(b, args.b_strides[0], count, B_TYPE);
    EACH(i, 8) { values.at[i] = combined(values.at[i], others.at[i]); }
#endif
    EACH(i, 8) { values.at[i] = activate(values.at[i], ACTIVATION); }
    store_strided(result, args.result_strides[0], count, values, RESULT_TYPE);
#endif
}
