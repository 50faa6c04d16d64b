// From sums to outputs, for every linear and matmul kernel: bias, activation or gate, residual.
#include "common/activation.h"

#if GATED
#define MATRIX_OF(is_gate) ((is_gate) ? args.gate : args.w)
#else
#define MATRIX_OF(is_gate) args.w
#endif

FN float combine(float sum, float gate) {
    return GATED == 1 ? sum * activate(gate, ACTIVATION) : activate(sum, ACTIVATION);
}

#if HAS_RESIDUAL
FN ptr residual_row(CTX, int row) {
    return advance(args.residual, row, args.residual_stride, SIZE_OF(RESIDUAL_TYPE));
}
#endif

FN void store_output(CTX, int row, int column, float sum, float gate) {
#if HAS_BIAS
    sum += load_float(args.bias, column, BIAS_TYPE);
#endif
#if HAS_GATE_BIAS
    gate += load_float(args.gate_bias, column, BIAS_TYPE);
#endif
    sum = combine(sum, gate);
#if HAS_RESIDUAL
    sum += load_float(residual_row(PASS, row), column, RESIDUAL_TYPE);
#endif
    store_float(advance(args.result, row, args.result_stride, SIZE_OF(RESULT_TYPE)), column, sum,
                RESULT_TYPE);
}

// Loaded apart from the stores, which it may alias, so that several loads can be in flight.
FN Raw load_residual(CTX, int row, int index) {
#if HAS_RESIDUAL
    return load_raw(residual_row(PASS, row), index, row < args.m ? args.n : 0, RESIDUAL_TYPE);
#else
    return zero_raw();
#endif
}

FN Octet plus(Octet a, Octet b) {
    EACH(i, 8) { a.at[i] += b.at[i]; }
    return a;
}

// store_output for octet `index` of a row, which may lie partly or wholly outside the result.
FN void store_output_octet(CTX, ptr result, int row, int index, Octet sums, Octet gates, Raw residual) {
    if (row >= args.m) {
        return;
    }
#if HAS_BIAS
    sums = plus(sums, load_octet(args.bias, index, args.n, BIAS_TYPE));
#endif
#if HAS_GATE_BIAS
    gates = plus(gates, load_octet(args.gate_bias, index, args.n, BIAS_TYPE));
#endif
    EACH(i, 8) { sums.at[i] = combine(sums.at[i], gates.at[i]); }
#if HAS_RESIDUAL
    sums = plus(sums, unpack(residual, RESIDUAL_TYPE));
#endif
    store_octet(advance(result, row, args.result_stride, SIZE_OF(RESULT_TYPE)), index, args.n, sums,
                RESULT_TYPE);
}
