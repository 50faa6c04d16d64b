// From sums to outputs, for every linear and matmul kernel: bias, activation or gate, residual.
// `expert` is 0 without EXPERTS. With them, -1 stands for none: it reads expert 0's weights and gives zeros.
// With HAS_OPENED an earlier launch has left the gate's activations, dense in f32.
#include "common/activation.h"
#include "matmul/rows.h"

#if PACKED
// Tile `tile` of the weights or of the gate. Past the last tile it is the last.
FN WeightTile matrix_tile(CTX, int expert, int tile, bool is_gate) {
#if GATED
    ptr matrix = is_gate ? args.gate : args.w;
#else
    ptr matrix = args.w;
#endif
    return tile_in(matrix, max(expert, 0), args.n, tile);
}
#endif

FN float combine(int expert, float sum, float gate) {
    return expert < 0 ? 0.0f : GATED == 1 ? sum * activate(gate, ACTIVATION) : activate(sum, ACTIVATION);
}

#define BIAS_ROW(bias) advance(bias, max(expert, 0), args.n, SIZE_OF(BIAS_TYPE))
#define OPENED_ROW advance(args.opened, row, args.n, 4)

// One output, but for the residual.
FN float output_of(CTX, int expert, int row, int column, float sum, float gate) {
#if HAS_BIAS
    sum += load_float(BIAS_ROW(args.bias), column, BIAS_TYPE);
#endif
#if HAS_GATE_BIAS
    gate += load_float(BIAS_ROW(args.gate_bias), column, BIAS_TYPE);
#endif
#if HAS_OPENED
    sum *= load_float(OPENED_ROW, column, F32);
#endif
    return combine(expert, sum, gate);
}

// The column may lie past the row's end.
FN void store_output(CTX, ptr result, int row, int column, float value) {
#if HAS_RESIDUAL
    if (column < args.n) {
        value += load_residual_value(residual_row(row), column);
    }
#endif
    store_result_value(result_row(result, row), column, value);
}

// Loaded apart from the stores, which it may alias, so that several loads can be in flight.
FN Raw load_residual(CTX, int row, int index) {
#if HAS_RESIDUAL
    return load_residual_octet(residual_row(row), index, row < args.m ? args.n : 0);
#else
    return zero_raw();
#endif
}

// Both steps for octet `index` of a row. The octet may lie partly or wholly past its end.
FN void store_output_octet(CTX, int expert, ptr result, int row, int index, Octet sums, Octet gates,
                           Raw residual) {
#if HAS_BIAS
    sums = plus(sums, load_octet(BIAS_ROW(args.bias), index, args.n, BIAS_TYPE));
#endif
#if HAS_GATE_BIAS
    gates = plus(gates, load_octet(BIAS_ROW(args.gate_bias), index, args.n, BIAS_TYPE));
#endif
#if HAS_OPENED
    sums = times(sums, load_octet(OPENED_ROW, index, args.n, F32));
#endif
    EACH(i, 8) { sums.at[i] = combine(expert, sums.at[i], gates.at[i]); }
#if HAS_RESIDUAL
    sums = plus(sums, unpack(residual, RESIDUAL_TYPE));
#endif
    store_result_octet(result_row(result, row), index, sums);
}
