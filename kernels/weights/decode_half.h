// decode.h's formula on pairs of f16.

// A scale that is not an f16 is rounded to one. Codes are then shrunk to about 1 and the scale grown as
// much, so that it leaves f16's range only where the weights do.
#if W_SCALE_FIELD == F16 || W_CODE != CODE_INTEGER
#define SHRINK 0
#else
#define SHRINK (W_BITS - 1)
#endif
#if W_CODE == CODE_E4M3 && W_SCALE_FIELD != F16
#define SCALE_FACTOR MINIFLOAT_FACTOR
#else
#define SCALE_FACTOR to_float(1 << SHRINK)
#endif

// The planes' values for a lane's two rows. An integer zero stays an integer.
STRUCT(Halves) {
    u32 zero;
    u32 subscale;
    u32 scale;
    u32 offset;
    u32 excess; // What rounding added to the offset, which is larger than most weights.
};

FN Halves halves_of(Fragment fragment) {
    Halves halves;
#if W_SCALE_FIELD == F16
    halves.scale = FIELD_PAIR(fragment, 0, W_SCALE_PLANE);
#else
    halves.scale = pack_f16(affine_of(fragment, 0, 0).scale * SCALE_FACTOR,
                            affine_of(fragment, 0, 1).scale * SCALE_FACTOR);
#endif
#if W_ZERO_PLANE >= 0
    halves.zero = FIELD_PAIR(fragment, 0, W_ZERO_PLANE);
#else
    halves.zero = BOTH(W_FIXED_ZERO);
#endif
#if W_SUBSCALE_PLANE >= 0
    halves.subscale = integer_halves(FIELD_PAIR(fragment, 0, W_SUBSCALE_PLANE), W_SUBSCALE_FIELD);
#endif
#if W_OFFSET_PLANE >= 0
    halves.offset = FIELD_PAIR(fragment, 0, W_OFFSET_PLANE);
#endif
#if W_SUBOFFSET_PLANE >= 0
    u32 factor = halves.offset;
    u32 count = integer_halves(FIELD_PAIR(fragment, 0, W_SUBOFFSET_PLANE), W_SUBOFFSET_FIELD);
    halves.offset = half2_mul(factor, count);
    halves.excess = half2_fma(factor ^ BOTH(F16_NEGATIVE), count, halves.offset);
#endif
    return halves;
}

// (value of the code - zero) / 2^SHRINK
FN u32 centred_pair(Fragment fragment, Halves halves, int j) {
#if W_CODE == CODE_INTEGER
    u32 pair =
        integer_pair(fragment, j, W_ZERO_FIELD == F16 ? 0u : (halves.zero >> (j % 2 * 16)) & 0x1ffu, SHRINK);
#if W_ZERO_FIELD == F16
    pair = half2_sub(pair, both_halves(halves.zero, j % 2));
#endif
    return pair;
#elif W_CODE == CODE_IQ4_TABLE
    return half2_sub(table_pair(fragment, j), BOTH(F16_1024 + 128));
#elif W_CODE == CODE_E4M3 && W_SCALE_FIELD != F16
    return minifloat_pair(fragment, j);
#else
    return half2_mul(minifloat_pair(fragment, j), pack_f16(MINIFLOAT_FACTOR, MINIFLOAT_FACTOR));
#endif
}

FN u32x4 fragment_pairs(Fragment fragment) {
    Halves halves = halves_of(fragment);
    u32 pairs[4];
    EACH(j, 4) {
        u32 pair = centred_pair(fragment, halves, j);
#if W_SUBSCALE_PLANE >= 0
        pair = half2_mul(pair, both_halves(halves.subscale, j % 2));
#endif
#if W_OFFSET_PLANE >= 0
        pair = half2_fma(pair, both_halves(halves.scale, j % 2), both_halves(halves.offset, j % 2));
#else
        pair = half2_mul(pair, both_halves(halves.scale, j % 2));
#endif
#if W_SUBOFFSET_PLANE >= 0
        pair = half2_sub(pair, both_halves(halves.excess, j % 2));
#endif
        pairs[j] = pair;
    }
    return make_u32x4(pairs[0], pairs[1], pairs[2], pairs[3]);
}
