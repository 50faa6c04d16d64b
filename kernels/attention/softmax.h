// The online softmax of one subgroup's 16 rows, on KEY_TILES tiles of scores at a time. Include this after
// work.h and tile_rows.h.
#define PRODUCT_UNIT (SCALE * SCORE_UNIT)
// Past this maximum, its rounding error would show in the weights if their exponent were one fused operation.
#define LARGEST_FUSED_TOP 4096.0f

STRUCT(Scores) {
    TileC tile[KEY_TILES];
};
STRUCT(Sums) {
    TileC tile[VALUE_TILES];
};
STRUCT(Softmax) {
    Scores scores; // Products of q and k before an update, and weights after it.
    TileRows tops;
    TileRows totals;  // Of this lane's weights alone.
    TileRows factors; // On what was summed before the last update.
};

#define EACH_SCORE(j, i)                                                                                     \
    EACH(j, KEY_TILES)                                                                                       \
        EACH(i, TILE_ELEMENTS)
#define SCORE(softmax, j, i) ELEMENT(softmax.scores.tile[j], i)

FN Scores zero_scores() {
    Scores scores;
    EACH(j, KEY_TILES) { scores.tile[j] = tile_filled(0.0f); }
    return scores;
}

FN Sums zero_sums() {
    Sums sums;
    EACH(d, VALUE_TILES) { sums.tile[d] = tile_filled(0.0f); }
    return sums;
}

FN Softmax empty_softmax() {
    Softmax softmax;
    softmax.scores = zero_scores();
    EACH(s, ROW_SLOTS) {
        softmax.tops.slot[s] = MINUS_INFINITY;
        softmax.totals.slot[s] = 0.0f;
    }
    return softmax;
}

// Raises each row's maximum to cover `unit` times its scores.
FN Softmax raise_tops(CTX, TileMap map, Softmax softmax, float unit) {
    TileRows tops;
    EACH(s, ROW_SLOTS) { tops.slot[s] = MINUS_INFINITY; }
    EACH_SCORE(j, i) { tops.slot[SLOT_OF(i)] = fmax(tops.slot[SLOT_OF(i)], SCORE(softmax, j, i)); }
    tops = tile_rows_reduce(PASS, map, tops, true);
    EACH(s, ROW_SLOTS) {
        float top = fmax(rounded_product(tops.slot[s], unit), softmax.tops.slot[s]);
        softmax.factors.slot[s] = weight_of(softmax.tops.slot[s] - shift_for(top));
        softmax.totals.slot[s] *= softmax.factors.slot[s];
        softmax.tops.slot[s] = top;
    }
    return softmax;
}

#if HAS_MASK
FN Scores add_mask(CTX, Work work, TileMap map, Scores scores, int first_row, int first_key) {
#if TILE_REGISTERS
    // A lane's columns come in pairs, at constant distances from its first.
    if (mask_is_regular(PASS, work, first_key, 16 * KEY_TILES, 2 * SIZE_OF(MASK_TYPE))) {
        EACH(slot, 2) {
            int row = first_row + map.row[2 * slot];
            ptr own = advance(mask_row(PASS, work, row), column_of(PASS, work, first_key) + map.column[0], 1,
                              SIZE_OF(MASK_TYPE));
            EACH(pair, 2 * KEY_TILES) {
                Octet values = load_two(own, 4 * pair, MASK_TYPE);
                EACH(side, 2) {
                    int i = pair % 2 * 4 + 2 * slot + side;
                    ELEMENT(scores.tile[pair / 2], i) =
                        biased(ELEMENT(scores.tile[pair / 2], i), sloped(PASS, work, row, values.at[side]));
                }
            }
        }
        return scores;
    }
#endif
    EACH_SCORE(j, i) {
        int row = first_row + map.row[i];
        float value = mask_value(PASS, work, row, first_key + 16 * j + map.column[i]);
        ELEMENT(scores.tile[j], i) = biased(ELEMENT(scores.tile[j], i), sloped(PASS, work, row, value));
    }
    return scores;
}
#endif

FN Scores hide_unseen(Work work, TileMap map, Scores scores, int first_row, int first_key) {
    EACH_SCORE(j, i) {
        bool visible = in_view(work, first_row + map.row[i], first_key + map.column[i], 16 * j);
        ELEMENT(scores.tile[j], i) = visible ? ELEMENT(scores.tile[j], i) : MINUS_INFINITY;
    }
    return scores;
}

// Most steps need no mask, and then scaling a product and subtracting the maximum are one operation. A second
// branch that changes the scores would slow those steps too, so a mask shares its own with the edges.
FN Softmax update_softmax(CTX, Work work, TileMap map, Softmax softmax, int first_row, int first_key) {
    bool whole = all_in_view(work, first_key, 16 * KEY_TILES);
    bool plain =
        HAS_SOFTCAP == 0 && PRODUCT_UNIT > 0.0f && mask_is_zero(work, first_key) && (HAS_MASK == 0 || whole);
    if (!plain) {
        EACH_SCORE(j, i) { SCORE(softmax, j, i) = scaled(SCORE(softmax, j, i)); }
#if HAS_MASK
        if (!mask_is_zero(work, first_key)) {
            softmax.scores = add_mask(PASS, work, map, softmax.scores, first_row, first_key);
        }
        softmax.scores = hide_unseen(work, map, softmax.scores, first_row, first_key);
#endif
    }
    if (HAS_MASK == 0 && !whole) {
        softmax.scores = hide_unseen(work, map, softmax.scores, first_row, first_key);
    }
    float unit = plain ? PRODUCT_UNIT : 1.0f;
    softmax = raise_tops(PASS, map, softmax, unit);

    bool fused = true;
    TileRows shifts;
    EACH(s, ROW_SLOTS) {
        shifts.slot[s] = shift_for(softmax.tops.slot[s]);
        fused = fused && fabs(shifts.slot[s]) <= LARGEST_FUSED_TOP;
    }
    if (!fused) {
        EACH_SCORE(j, i) {
            SCORE(softmax, j, i) = rounded_product(SCORE(softmax, j, i), unit) - shifts.slot[SLOT_OF(i)];
        }
        EACH(s, ROW_SLOTS) { shifts.slot[s] = 0.0f; }
        unit = 1.0f;
    }
    EACH_SCORE(j, i) {
        SCORE(softmax, j, i) = fast_exp2(SCORE(softmax, j, i) * (unit * (LOG2_E / SCORE_UNIT)) -
                                         shifts.slot[SLOT_OF(i)] * (LOG2_E / SCORE_UNIT));
        softmax.totals.slot[SLOT_OF(i)] += SCORE(softmax, j, i);
    }
    return softmax;
}

FN Sums rescaled(Sums sums, TileRows factors) {
    EACH(d, VALUE_TILES)
        EACH(i, TILE_ELEMENTS) { ELEMENT(sums.tile[d], i) *= factors.slot[SLOT_OF(i)]; }
    return sums;
}
