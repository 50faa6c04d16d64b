// Work on the rows of a C tile: where an element lies, reducing rows, and turning sums into an operand.
// With TILE_REGISTERS this stays in registers. Otherwise it passes through 128 u32x4 of `tiles` for each
// subgroup, from `scratch` on, and the driver's layout is learnt by loading a tile of indices.

// A lane keeps one value for each of its rows in ROW_SLOTS slots; element i belongs to SLOT_OF(i).
#if TILE_REGISTERS
#define ROW_SLOTS 2
#define SLOT_OF(i) ((i) / 2 % 2)
#else
#define ROW_SLOTS TILE_ELEMENTS
#define SLOT_OF(i) (i)
#endif
STRUCT(TileRows) {
    float slot[ROW_SLOTS];
};

STRUCT(TileMap) {
    int scratch;
    int row[TILE_ELEMENTS];
    int column[TILE_ELEMENTS];
};

#if TILE_REGISTERS

FN TileMap tile_map(CTX, int scratch) {
    TileMap map;
    map.scratch = scratch;
    EACH(i, 8) {
        map.row[i] = fragment_row(LANE, i);
        map.column[i] = fragment_column(LANE, i);
    }
    return map;
}

// The maximum or the sum of what all lanes have for each row.
FN TileRows tile_rows_reduce(CTX, TileMap map, TileRows rows, bool maximum) {
    EACH(slot, 2)
        EACH(level, 2) {
            float other = shuffle_xor(rows.slot[slot], 1 << level);
            rows.slot[slot] = maximum ? fmax(rows.slot[slot], other) : rows.slot[slot] + other;
        }
    return rows;
}

FN TileA tile_as_operand(CTX, TileMap map, TileC c) {
    Octet values;
    EACH(i, 8) { values.at[i] = ELEMENT(c, i); }
    return tile_a_of(pack(values, TILE_TYPE).low);
}

#else

#define SUMS_PITCH 5
#define SECOND_SCRATCH (16 * SUMS_PITCH)
#define OPERAND_PITCH 3

FN TileMap tile_map(CTX, int scratch) {
    TileMap map;
    map.scratch = scratch + 128 * SUBGROUP;
    for (int i = LANE; i < 64; i += LANES) {
        float first = to_float(4 * i);
        SMEM(tiles)[map.scratch + i] = bits_of4(first, first + 1.0f, first + 2.0f, first + 3.0f);
    }
    subgroup_sync();
    TileC places = tile_load_c(PASS, map.scratch, 4);
    subgroup_sync();
    EACH(i, TILE_ELEMENTS) {
        map.row[i] = to_int(ELEMENT(places, i)) >> 4;
        map.column[i] = to_int(ELEMENT(places, i)) & 15;
    }
    return map;
}

FN TileRows tile_rows_reduce(CTX, TileMap map, TileRows rows, bool maximum) {
    TileC c = tile_filled(0.0f);
    EACH(i, TILE_ELEMENTS) { ELEMENT(c, i) = rows.slot[i]; }
    tile_store(PASS, c, map.scratch, SUMS_PITCH, false);
    subgroup_sync();
    for (int row = LANE; row < 16; row += LANES) {
        float all = maximum ? MINUS_INFINITY : 0.0f;
        EACH(side, 2) {
            Octet values = stored_octet(PASS, map.scratch + row * SUMS_PITCH + 2 * side);
            EACH(i, 8) { all = maximum ? fmax(all, values.at[i]) : all + values.at[i]; }
        }
        SMEM(tiles)[map.scratch + SECOND_SCRATCH + row] = bits_of4(all, all, all, all);
    }
    subgroup_sync();
    EACH(i, TILE_ELEMENTS) {
        rows.slot[i] = bits_float(SMEM(tiles)[map.scratch + SECOND_SCRATCH + map.row[i]].x);
    }
    return rows;
}

FN TileA tile_as_operand(CTX, TileMap map, TileC c) {
    tile_store(PASS, c, map.scratch, SUMS_PITCH, false);
    subgroup_sync();
    for (int i = LANE; i < 32; i += LANES) {
        Octet values = stored_octet(PASS, map.scratch + i / 2 * SUMS_PITCH + i % 2 * 2);
        SMEM(tiles)
        [map.scratch + SECOND_SCRATCH + i / 2 * OPERAND_PITCH + i % 2] = pack(values, TILE_TYPE).low;
    }
    subgroup_sync();
    return tile_load_a(PASS, map.scratch + SECOND_SCRATCH, OPERAND_PITCH, false);
}

#endif
