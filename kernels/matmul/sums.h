// A subgroup's part of a block's sums.
STRUCT(Sums) {
    TileC tile[TILES_M * TILES_N];
};
#define SUM_COUNT (TILES_M * TILES_N * TILE_ELEMENTS)
#define SUM(sums, i) ELEMENT((sums).tile[(i) / TILE_ELEMENTS], (i) % TILE_ELEMENTS)

FN Sums zero_sums() {
    Sums sums;
    EACH(i, TILES_M * TILES_N) { sums.tile[i] = tile_filled(0.0f); }
    return sums;
}
