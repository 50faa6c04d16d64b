// Tiles on VK_KHR_cooperative_matrix. A tile is a grid of parts in the shape that the device reports.
#include "dialect/fragment.h"

#if TILE_TYPE == F16
#define Factor float16_t
#define factor_of(bits) unpackFloat2x16(bits).x
#define high_factor_of(bits) unpackFloat2x16(bits).y
#else
#define Factor bfloat16_t
#define factor_of(bits) uintBitsToBFloat16EXT(unpackUint2x16(bits).x)
#define high_factor_of(bits) uintBitsToBFloat16EXT(unpackUint2x16(bits).y)
#endif

#define PartA coopmat<Factor, gl_ScopeSubgroup, MATRIX_M, MATRIX_K, gl_MatrixUseA>
#define PartB coopmat<Factor, gl_ScopeSubgroup, MATRIX_K, MATRIX_N, gl_MatrixUseB>
#define PartC coopmat<float, gl_ScopeSubgroup, MATRIX_M, MATRIX_N, gl_MatrixUseAccumulator>
#define PARTS_M (16 / MATRIX_M)
#define PARTS_N (16 / MATRIX_N)
#define PARTS_K (16 / MATRIX_K)
#define PART_ELEMENTS (MATRIX_M * MATRIX_N / LANES)
#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor
#define COLUMN_MAJOR gl_CooperativeMatrixLayoutColumnMajor

STRUCT(TileA) {
    PartA part[PARTS_M * PARTS_K];
};
STRUCT(TileB) {
    PartB part[PARTS_N * PARTS_K];
};
STRUCT(TileC) {
    PartC part[PARTS_M * PARTS_N];
};

#if TILE_REGISTERS
// The layout that the probe recognises, from NVIDIA's driver: lanes hold what fragment.h says, but in a
// 16 x 16 A or C a lane's four elements of its first row come before those of its second.
#define DRIVER_ORDER(i) ((i) % 2 + (i) / 2 % 2 * 4 + (i) / 4 * 2)
#define ELEMENT(tile, i)                                                                                     \
    (tile).part[(i) / PART_ELEMENTS][MATRIX_N == 16 ? DRIVER_ORDER(i) : (i) % PART_ELEMENTS]
#else
#define ELEMENT(tile, i) (tile).part[(i) / PART_ELEMENTS][(i) % PART_ELEMENTS]
#endif

#if TILE_REGISTERS
FN TileA tile_a_of(u32x4 pairs) {
    TileA a;
    a.part[0] = PartA(Factor(0));
    EACH(i, 4) {
        a.part[0][DRIVER_ORDER(2 * i)] = factor_of(pairs[i]);
        a.part[0][DRIVER_ORDER(2 * i + 1)] = high_factor_of(pairs[i]);
    }
    return a;
}

FN TileB tile_b_of(u32x4 pairs) {
    TileB b;
    EACH(n, PARTS_N) { b.part[n] = PartB(Factor(0)); }
    EACH(i, 4) {
        b.part[i * PARTS_N / 4][2 * i % (8 / PARTS_N)] = factor_of(pairs[i]);
        b.part[i * PARTS_N / 4][2 * i % (8 / PARTS_N) + 1] = high_factor_of(pairs[i]);
    }
    return b;
}
#endif

FN TileC tile_filled(float value) {
    TileC c;
    EACH(i, PARTS_M * PARTS_N) { c.part[i] = PartC(value); }
    return c;
}

FN TileC tile_mma(TileA a, TileB b, TileC c) {
    EACH(m, PARTS_M)
        EACH(n, PARTS_N)
            EACH(k, PARTS_K) {
                c.part[m * PARTS_N + n] =
                    coopMatMulAdd(a.part[m * PARTS_K + k], b.part[n * PARTS_K + k], c.part[m * PARTS_N + n]);
            }
    return c;
}

FN TileA tile_load_a(CTX, int at, int pitch, bool transposed) {
    TileA a;
    EACH(m, PARTS_M)
        EACH(k, PARTS_K) {
            if (transposed) {
                coopMatLoad(a.part[m * PARTS_K + k], SMEM(tiles),
                            at + k * MATRIX_K * pitch + m * MATRIX_M / 8, pitch, COLUMN_MAJOR);
            } else {
                coopMatLoad(a.part[m * PARTS_K + k], SMEM(tiles),
                            at + m * MATRIX_M * pitch + k * MATRIX_K / 8, pitch, ROW_MAJOR);
            }
        }
    return a;
}

FN TileB tile_load_b(CTX, int at, int pitch, bool transposed) {
    TileB b;
    EACH(n, PARTS_N)
        EACH(k, PARTS_K) {
            if (transposed) {
                coopMatLoad(b.part[n * PARTS_K + k], SMEM(tiles),
                            at + k * MATRIX_K * pitch + n * MATRIX_N / 8, pitch, ROW_MAJOR);
            } else {
                coopMatLoad(b.part[n * PARTS_K + k], SMEM(tiles),
                            at + n * MATRIX_N * pitch + k * MATRIX_K / 8, pitch, COLUMN_MAJOR);
            }
        }
    return b;
}

FN void tile_store(CTX, TileC c, int at, int pitch, bool transposed) {
    EACH(m, PARTS_M)
        EACH(n, PARTS_N) {
            if (transposed) {
                coopMatStore(c.part[m * PARTS_N + n], SMEM(tiles),
                             at + n * MATRIX_N * pitch + m * MATRIX_M / 4, pitch, COLUMN_MAJOR);
            } else {
                coopMatStore(c.part[m * PARTS_N + n], SMEM(tiles),
                             at + m * MATRIX_M * pitch + n * MATRIX_N / 4, pitch, ROW_MAJOR);
            }
        }
}

FN TileC tile_load_c(CTX, int at, int pitch) {
    TileC c;
    EACH(m, PARTS_M)
        EACH(n, PARTS_N) {
            coopMatLoad(c.part[m * PARTS_N + n], SMEM(tiles), at + m * MATRIX_M * pitch + n * MATRIX_N / 4,
                        pitch, ROW_MAJOR);
        }
    return c;
}
