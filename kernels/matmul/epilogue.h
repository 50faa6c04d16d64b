// From sums to outputs, for every linear and matmul kernel: bias, activation or gate, residual.
// `expert` is 0 without EXPERTS. With them, -1 stands for none: it reads expert 0's weights and gives zeros.
#include "common/activation.h"

#if PACKED
// Tile `tile` of the weights or of the gate. Past the last tile it is the last.
FN ptr matrix_tile(CTX, int expert, int tile, bool is_gate) {
    int tiles = CEIL_DIV(args.n, 16);
#if GATED
    ptr matrix = is_gate ? args.gate : args.w;
#else
    ptr matrix = args.w;
#endif
    return weight_tile(matrix, max(expert, 0) * tiles + min(tile, tiles - 1));
}
#endif

FN float combine(int expert, float sum, float gate) {
    return expert < 0 ? 0.0f : GATED == 1 ? sum * activate(gate, ACTIVATION) : activate(sum, ACTIVATION);
}

#define BIAS_ROW(bias) advance(bias, max(expert, 0), args.n, SIZE_OF(BIAS_TYPE))
#define RESIDUAL_ROW advance(args.residual, row, args.residual_stride, SIZE_OF(RESIDUAL_TYPE))

FN void store_output(CTX, int expert, int row, int column, float sum, float gate) {
#if HAS_BIAS
    sum += load_float(BIAS_ROW(args.bias), column, BIAS_TYPE);
#endif
#if HAS_GATE_BIAS
    gate += load_float(BIAS_ROW(args.gate_bias), column, BIAS_TYPE);
#endif
    sum = combine(expert, sum, gate);
#if HAS_RESIDUAL
    sum += load_float(RESIDUAL_ROW, column, RESIDUAL_TYPE);
#endif
    store_float(advance(args.result, row, args.result_stride, SIZE_OF(RESULT_TYPE)), column, sum,
                RESULT_TYPE);
}

// Loaded apart from the stores, which it may alias, so that several loads can be in flight.
FN Raw load_residual(CTX, int row, int index) {
#if HAS_RESIDUAL
    return load_raw(RESIDUAL_ROW, index, row < args.m ? args.n : 0, RESIDUAL_TYPE);
#else
    return zero_raw();
#endif
}

// store_output for octet `index` of the row at `target`. The octet may lie partly or wholly past its end.
FN void store_output_octet(CTX, int expert, ptr target, int index, Octet sums, Octet gates, Raw residual) {
#if HAS_BIAS
    sums = plus(sums, load_octet(BIAS_ROW(args.bias), index, args.n, BIAS_TYPE));
#endif
#if HAS_GATE_BIAS
    gates = plus(gates, load_octet(BIAS_ROW(args.gate_bias), index, args.n, BIAS_TYPE));
#endif
    EACH(i, 8) { sums.at[i] = combine(expert, sums.at[i], gates.at[i]); }
#if HAS_RESIDUAL
    sums = plus(sums, unpack(residual, RESIDUAL_TYPE));
#endif
    store_octet(target, index, args.n, sums, RESULT_TYPE);
}
