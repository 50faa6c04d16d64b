// What the mask says about eight keys.

STRUCT(Finding) {
    u32 seen;          // Bit i says that some row sees key i of an octet.
    int highest_seen;  // Diagonal.
    int lowest_biased; // Diagonal, of a value other than 0.
};

FN Finding nothing_found() {
    Finding found;
    found.seen = 0u;
    found.highest_seen = -MAX_POSITION;
    found.lowest_biased = MAX_POSITION;
    return found;
}

FN Finding survey_values(Finding found, Work work, int row, int key, Octet values) {
    int highest = -1;
    int lowest = 8;
    EACH(i, 8) {
        bool seen = values.at[i] != MINUS_INFINITY && in_view(work, row, key, i);
        found.seen |= seen ? 1u << i : 0u;
        highest = seen ? i : highest;
        lowest = values.at[7 - i] != 0.0f ? 7 - i : lowest;
    }
    int diagonal = key - query_of(work, row);
    found.highest_seen = max(found.highest_seen, highest >= 0 ? diagonal + highest : -MAX_POSITION);
    found.lowest_biased = min(found.lowest_biased, lowest < 8 ? diagonal + lowest : MAX_POSITION);
    return found;
}

// Where a row's octet lies, if the mask is regular there.
FN ptr mask_octet(CTX, Work work, int row, int key) {
    return advance(mask_row(PASS, work, row), column_of(PASS, work, key), 1, SIZE_OF(MASK_TYPE));
}

// Adds eight keys to a finding, in the share of the rows that falls to one member of a team. Most octets of a
// causal mask are all 0 or all -inf. The others wait, so that a subgroup takes its few of those together.
FN Finding survey_octet(CTX, Finding found, Work work, int key, int member, int team) {
    int stride = heads_share_mask(PASS) ? GROUP_HEADS : 1;
    int step = team * stride;
    bool regular = mask_is_regular(PASS, work, key, 8, 16);
    bool known = regular || column_of(PASS, work, key) <= -8;
    bool whole = known && all_in_view(work, key, 8);
    NO_UNROLL for (int row = work.rows - 1 - member * stride; row > -stride; row -= SURVEY_BATCH * step) {
        Raw loaded[SURVEY_BATCH];
        EACH(i, SURVEY_BATCH) {
            loaded[i] =
                load_aligned(mask_octet(PASS, work, max(row - i * step, 0), key), 0, regular, MASK_TYPE);
        }
        u32 waiting = 0u;
        EACH(i, SURVEY_BATCH) {
            u32x4 low = loaded[i].low;
            u32x4 more = MASK_TYPE == F32 ? loaded[i].high : low;
            u32 in_all = low.x & low.y & low.z & low.w & more.x & more.y & more.z & more.w;
            u32 in_any = low.x | low.y | low.z | low.w | more.x | more.y | more.z | more.w;
            bool hidden = in_all == in_any && in_any == pack(octet_of(MINUS_INFINITY), MASK_TYPE).low.x;
            bool open = in_any == 0u && whole;
            int diagonal = key - query_of(work, max(row - i * step, 0));
            found.lowest_biased = min(found.lowest_biased, hidden ? diagonal : MAX_POSITION);
            found.highest_seen = max(found.highest_seen, open ? diagonal + 7 : -MAX_POSITION);
            found.seen |= open ? 255u : 0u;
            waiting |= hidden || open || row - i * step <= -stride ? 0u : 1u << i;
        }
        NO_UNROLL while (waiting != 0u) {
            int highest_bit = to_int(float_bits(to_float(waiting)) >> 23) - 127;
            int own = max(row - highest_bit * step, 0);
            waiting ^= 1u << highest_bit;
            Octet values =
                unpack(load_aligned(mask_octet(PASS, work, own, key), 0, regular, MASK_TYPE), MASK_TYPE);
            if (!known) {
                EACH(i, 8) { values.at[i] = mask_value(PASS, work, own, key + i); }
            }
            found = survey_values(found, work, own, key, values);
        }
    }
    return found;
}
