// Hands a subgroup's sums to finish.h, with shuffles. Needs TILE_REGISTERS. Include this after softmax.h.

// The four lanes of a row hold two values each of the four octets in two tiles. Each ends up with one octet.
FN Octet own_octet(TileC first, TileC second, int slot) {
    Octet octet;
    EACH(i, 4) {
        octet.at[i] = ELEMENT(first, i / 2 * 4 + 2 * slot + i % 2);
        octet.at[4 + i] = ELEMENT(second, i / 2 * 4 + 2 * slot + i % 2);
    }
    EACH(level, 2)
        EACH(i, 8) {
            if ((i & (2 << level)) == 0) {
                bool upper = (LANE & (1 << level)) != 0;
                float low = octet.at[i];
                float high = octet.at[i + (2 << level)];
                float traded = shuffle_xor(upper ? low : high, 1 << level);
                octet.at[i] = upper ? traded : low;
                octet.at[i + (2 << level)] = upper ? high : traded;
            }
        }
    return octet;
}

FN void finish_tiles(CTX, Work work, TileMap map, Softmax softmax, Sums sums, int first_row, int first_tile) {
    TileRows totals = tile_rows_reduce(PASS, map, softmax.totals, false);
    EACH(slot, 2)
        EACH(pair, CEIL_DIV(VALUE_TILES, 2)) {
            Octet own = own_octet(sums.tile[2 * pair], sums.tile[min(2 * pair + 1, VALUE_TILES - 1)], slot);
            if (VALUE_TILES % 2 == 0 || 4 * pair + LANE % 4 < 2 * VALUE_TILES) {
                finish_octet(PASS, work, first_row + map.row[2 * slot], 2 * first_tile + 4 * pair + LANE % 4,
                             weighted(own, softmax.tops.slot[slot], totals.slot[slot]));
            }
        }
}
