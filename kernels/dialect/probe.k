// A self-test of tiles, run by one subgroup when a device is opened. It multiplies small integers in each
// way that kernels rely on, and sets `faults` if any element is not where the dialect expects it.
#define SHARED(ARRAY) ARRAY(u32x4, tiles, 64 + 128)
DECLARE(SHARED)
#include "dialect/tile.h"
#include "dialect/tile_rows.h"

// Exact in bf16, with no symmetry that could hide a transposition or a permutation.
FN float value_at(CTX, int matrix, int line, int k) {
    return to_float(to_int(to_u32((line * 16 + k + 1) * (args.seed + 2 * matrix)) * 2654435761u >> 28) - 8);
}

FN float product_at(CTX, int row, int column) {
    float sum = 0.0f;
    NO_UNROLL for (int k = 0; k < 16; k++) {
        sum += value_at(PASS, 0, row, k) * value_at(PASS, 1, column, k);
    }
    return sum;
}

FN bool is_product(CTX, TileMap map, TileC c) {
    bool right = true;
    EACH(i, TILE_ELEMENTS) { right = right && ELEMENT(c, i) == product_at(PASS, map.row[i], map.column[i]); }
    return right;
}

KERNEL {
    for (int i = LANE; i < 64; i += LANES) {
        Octet values;
        EACH(e, 8) { values.at[e] = value_at(PASS, i / 32, i / 2 % 16, i % 2 * 8 + e); }
        SMEM(tiles)[i] = pack(values, TILE_TYPE).low;
    }
    sync();
    TileMap map = tile_map(PASS, 64);
    TileB b = tile_load_b(PASS, 32, 2, false);
    TileC a = tile_filled(0.0f);
    EACH(i, TILE_ELEMENTS) { ELEMENT(a, i) = value_at(PASS, 0, map.row[i], map.column[i]); }
    TileC c = tile_mma(tile_as_operand(PASS, map, a), b, tile_filled(0.0f));
    bool right = is_product(PASS, map, c);

#if TILE_REGISTERS
    Octet columns;
    EACH(i, 8) {
        columns.at[i] = value_at(PASS, 1, LANE / 4 + i / 4 * 8, LANE % 4 * 2 + i % 2 + (i & 2) * 4);
    }
    c = tile_mma(tile_load_a(PASS, 0, 2, false), tile_b_of(pack(columns, TILE_TYPE).low), tile_filled(0.0f));
    right = is_product(PASS, map, c) && right;
#if HAS_HALF2
    // In the low half a rounded product would give 0. In the high half, 1024 + 3 / 4 is nearest to 1025.
    u32 zero = to_u32(args.seed) >> 31;
    right = half2_fma(0x3a003fe1u + zero, 0x3c003fe3u, 0x6400c3c4u) == 0x64011306u && right;
#endif
#endif
    if (!right) {
        store_u32(args.faults, 0, 1u);
    }
}
