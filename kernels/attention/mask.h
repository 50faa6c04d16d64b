// Which keys a row sees, and what is added to their scores.
//
// With SURVEYED, survey.k has cut the keys of each unit into at most 32 sections of whole steps, and has left
// a finding for each. Steps in sections where nothing is seen are skipped. The mask's highest diagonal (key
// less query) with a visible value becomes a limit like causality's, and a section with only zeros up to that
// diagonal needs no mask. So a causal mask is read only once.
#define SURVEY_BATCH 4

// Whether causality, the window and the work's end let a row see the key that is `further` past `key`. Where
// that is a constant, it takes no register.
FN bool in_view(Work work, int row, int key, int further) {
    int position = work.position + query_of(work, row);
    int end = CAUSAL == 0 ? work.end_key : min(work.end_key, position + 1);
#if SURVEYED
    end = min(end, query_of(work, row) + work.diagonal + 1);
#endif
    return further < end - key && (WINDOW == 0 || further > position - key - WINDOW);
}

// The same for all rows and `count` keys.
FN bool all_in_view(Work work, int key, int count) {
    return in_view(work, 0, key, count - 1) && in_view(work, ROWS - 1, key, 0);
}

#if HAS_MASK
FN bool heads_share_mask(CTX) { return args.mask_strides[1] == 0; }
FN int column_of(CTX, Work work, int key) { return key - max(0, work.keys - args.mask_width); }

FN ptr mask_row(CTX, Work work, int row) {
    return AT3(args.mask, args.mask_strides, work.batch, head_of(work, row), place_of(work, row), MASK_TYPE);
}

// Whether the mask has columns for `count` keys, and they start on a multiple of `bytes` in every row.
FN bool mask_is_regular(CTX, Work work, int key, int count, int bytes) {
    int column = column_of(PASS, work, key);
    int steps = column | args.mask_strides[0] | args.mask_strides[1] | args.mask_strides[2];
    return column >= 0 && column + count <= args.mask_width &&
           ((address_bits(args.mask) | to_u32(steps) * to_u32(SIZE_OF(MASK_TYPE))) & to_u32(bytes - 1)) == 0u;
}

FN float mask_value(CTX, Work work, int row, int key) {
    int column = column_of(PASS, work, key);
    float value = load_float(mask_row(PASS, work, row), max(0, min(column, args.mask_width - 1)), MASK_TYPE);
    return column >= 0 ? value : 0.0f;
}

FN float sloped(CTX, Work work, int row, float value) {
#if HAS_SLOPES
    float slope = load_float(args.slopes, head_of(work, row), F32);
    value = value == MINUS_INFINITY ? value : value * slope;
#endif
    return value;
}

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

// Most octets of a causal mask are all 0 or all -inf.
FN Finding survey_raw(Finding found, Work work, int row, int key, Raw raw) {
    u32x4 more = MASK_TYPE == F32 ? raw.high : raw.low;
    u32 in_all = raw.low.x & raw.low.y & raw.low.z & raw.low.w & more.x & more.y & more.z & more.w;
    u32 in_any = raw.low.x | raw.low.y | raw.low.z | raw.low.w | more.x | more.y | more.z | more.w;
    int diagonal = key - query_of(work, row);
    if (in_all == in_any && in_any == pack(octet_of(MINUS_INFINITY), MASK_TYPE).low.x) {
        found.lowest_biased = min(found.lowest_biased, diagonal);
    } else if (in_any == 0u && all_in_view(work, key, 8)) {
        found.seen = 255u;
        found.highest_seen = max(found.highest_seen, diagonal + 7);
    } else {
        found = survey_values(found, work, row, key, unpack(raw, MASK_TYPE));
    }
    return found;
}

// Adds eight keys to a finding, in the share of the rows that falls to one member of a team.
FN Finding survey_octet(CTX, Finding found, Work work, int key, int member, int team) {
    int stride = heads_share_mask(PASS) ? GROUP_HEADS : 1;
    int row = work.rows - 1 - member * stride;
    if (mask_is_regular(PASS, work, key, 8, 16)) {
        NO_UNROLL for (; row > -stride; row -= SURVEY_BATCH * team * stride) {
            Raw loaded[SURVEY_BATCH];
            EACH(i, SURVEY_BATCH) {
                ptr own = mask_row(PASS, work, max(row - i * team * stride, 0));
                loaded[i] = load_aligned(advance(own, column_of(PASS, work, key), 1, SIZE_OF(MASK_TYPE)), 0,
                                         true, MASK_TYPE);
            }
            EACH(i, SURVEY_BATCH) {
                found = survey_raw(found, work, max(row - i * team * stride, 0), key, loaded[i]);
            }
        }
    } else {
        NO_UNROLL for (; row > -stride; row -= team * stride) {
            Octet values;
            EACH(i, 8) { values.at[i] = mask_value(PASS, work, max(row, 0), key + i); }
            found = survey_values(found, work, max(row, 0), key, values);
        }
    }
    return found;
}

// The keys of an octet that some row sees, for a team within a subgroup.
#if SUBGROUP_SIZE
FN u32 seen_in_octet(CTX, Work work, int key, int team) {
    u32 seen = survey_octet(PASS, nothing_found(), work, key, THREAD % team, team).seen;
    UNROLL for (int lanes = 1; lanes < team; lanes *= 2) { seen |= shuffle_bits(seen, lanes); }
    return seen;
}
#endif
#endif

// What is added to a score: the mask's value, or -inf for a key that the row cannot see.
FN float bias_of(CTX, Work work, int row, int key) {
#if HAS_MASK
    float bias = sloped(PASS, work, row, mask_value(PASS, work, row, key));
#else
    float bias = 0.0f;
#endif
    return in_view(work, row, key, 0) ? bias : MINUS_INFINITY;
}

#if SURVEYED
FN int section_of(Work work, int key) { return (key - work.first_visible) >> work.section_bits; }

#if SUBGROUP_SIZE
#define READERS MIN_OF(SUBGROUP_SIZE, 32)
#define EACH_OTHER_READER(lanes) UNROLL for (int lanes = 1; lanes < READERS; lanes *= 2)
#else
#define READERS 1
#endif

// Units that differ only in their KV head have the same findings if their heads share the mask.
FN Work with_findings(CTX, Work work) {
    work.seen_sections = work.biased_sections = 0xffffffffu;
    if (args.sections == 0 || work.splits == 0 || work.first_key >= work.end_key) {
        return work;
    }
    int first = 32 * (heads_share_mask(PASS) ? work.unit / KV_HEADS : work.unit);
    int last = section_of(work, work.end_key - 1);
    u32x2 found[32 / READERS];
    work.diagonal = -MAX_POSITION;
    EACH(i, 32 / READERS) {
        found[i] = load_u32x2(args.findings, first + min(i * READERS + THREAD % READERS, last));
        work.diagonal = max(work.diagonal, to_int(found[i].x));
    }
#if SUBGROUP_SIZE
    EACH_OTHER_READER(lanes) {
        work.diagonal = max(work.diagonal, to_int(shuffle_bits(to_u32(work.diagonal), lanes)));
    }
#endif
    work.seen_sections = work.biased_sections = 0u;
    EACH(i, 32 / READERS) {
        u32 bit = 1u << (i * READERS + THREAD % READERS);
        work.seen_sections |= to_int(found[i].x) > -MAX_POSITION ? bit : 0u;
        work.biased_sections |= to_int(found[i].y) <= work.diagonal ? bit : 0u;
    }
#if SUBGROUP_SIZE
    EACH_OTHER_READER(lanes) {
        work.seen_sections |= shuffle_bits(work.seen_sections, lanes);
        work.biased_sections |= shuffle_bits(work.biased_sections, lanes);
    }
#endif
    work.diagonal = uniform_int(work.diagonal);
    work.biased_sections = to_u32(uniform_int(to_int(work.biased_sections)));
    work.seen_sections = to_u32(uniform_int(to_int(work.seen_sections))) & (0xffffffffu >> (31 - last));
    work.end_key = max(work.first_key, min(work.end_key, query_of(work, ROWS - 1) + work.diagonal + 1));
    return work;
}

FN bool mask_is_zero(Work work, int key) {
    return ((work.biased_sections >> section_of(work, key)) & 1u) == 0u;
}

// The first step from `key` on that may have a visible key, or a place at or past the work's end.
FN int next_step(Work work, int key) {
    u32 ahead = key < work.end_key ? work.seen_sections >> section_of(work, key) : 0u;
    if (ahead == 0u) {
        return work.end_key;
    }
    NO_UNROLL for (; (ahead & 1u) == 0u; ahead >>= 1) {
        key = work.first_visible + ((section_of(work, key) + 1) << work.section_bits);
    }
    return key;
}
#else
FN Work with_findings(CTX, Work work) { return work; }
#define mask_is_zero(work, key) (HAS_MASK == 0)
#define next_step(work, key) (key)
#endif
