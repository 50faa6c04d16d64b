// CHAINS independent chains of multiply-adds, on floats or on tiles, from registers alone.
#define SHARED(ARRAY) ARRAY(u32x4, tiles, 32)
DECLARE(SHARED)
#if HAS_TILE
#include "dialect/tile.h"
#endif

KERNEL {
    float total = 0.0f;
#if HAS_TILE
    // Operands with varied bits, since a matrix unit draws less power on zeros and may then run faster.
    for (int i = THREAD; i < 32; i += THREADS) {
        Octet values;
        EACH(e, 8) { values.at[e] = to_float((8 * i + e) * 7919 % 1021 - 510) / 1021.0f; }
        SMEM(tiles)[i] = pack(values, TILE_TYPE).low;
    }
    sync();
    TileA a = tile_load_a(PASS, 0, 2, false);
    TileB b = tile_load_b(PASS, 0, 2, true);
    TileC sums[CHAINS];
    EACH(i, CHAINS) { sums[i] = tile_filled(to_float(i)); }
    NO_UNROLL for (int round = 0; round < args.rounds; round++) {
        EACH(i, CHAINS) { sums[i] = tile_mma(a, b, sums[i]); }
    }
    EACH(i, CHAINS)
        EACH(e, TILE_ELEMENTS) { total += ELEMENT(sums[i], e); }
#else
    float factor = 1.0f / to_float(THREAD + args.rounds);
    float sums[CHAINS];
    EACH(i, CHAINS) { sums[i] = to_float(i); }
    NO_UNROLL for (int round = 0; round < args.rounds; round++) {
        EACH(i, CHAINS) { sums[i] = sums[i] * factor + 1.0f; }
    }
    EACH(i, CHAINS) { total += sums[i]; }
#endif
    if (total == 0.123f) {
        store_u32(args.memory, 0, 1u);
    }
}
