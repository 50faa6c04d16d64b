// result = act(a op b) over six strided axes, the fastest first. A thread takes eight steps of that one.
DECLARE(NO_SHARED)
#include "common/activation.h"

#define ADD 1
#define SUB 2
#define MUL 3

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
    EACH(axis, 6) {
        int size = axis == 0 ? CEIL_DIV(args.sizes[0], 8) : args.sizes[axis];
        if (axis == 0 || size > 1) {
            int index = rest % size * (axis == 0 ? 8 : 1);
            rest /= size;
            count = axis == 0 ? args.sizes[0] - index : count;
            a = advance(a, index, args.a_strides[axis], SIZE_OF(A_TYPE));
#if HAS_B
            b = advance(b, index, args.b_strides[axis], SIZE_OF(B_TYPE));
#endif
            result = advance(result, index, args.result_strides[axis], SIZE_OF(RESULT_TYPE));
        }
    }
    if (rest > 0) {
        return;
    }
    Octet values = load_strided(a, args.a_strides[0], count, A_TYPE);
#if HAS_B
    Octet others = load_strided(b, args.b_strides[0], count, B_TYPE);
    EACH(i, 8) {
        float x = values.at[i];
        float y = others.at[i];
        values.at[i] = OPERATION == ADD ? x + y : OPERATION == SUB ? x - y : OPERATION == MUL ? x * y : x / y;
    }
#endif
    EACH(i, 8) { values.at[i] = activate(values.at[i], ACTIVATION); }
    store_strided(result, args.result_strides[0], count, values, RESULT_TYPE);
}
