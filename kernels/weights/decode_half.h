// decode.h's formula on pairs of f16. Pair j of a fragment belongs to a lane's upper row if j is even.
//
// Under the exponent of 1024 the low bits of an f16 count ones, so a code is converted by setting that
// exponent and subtracting 1024 along with the zero.
#define F16_ONE 0x3c00
#define F16_1024 0x6400
#define F16_NEGATIVE 0x8000
#define F16_HALVED(bits, times) ((bits) - ((times) << 10))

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

FN u32 integer_halves(u32 pair, int field) {
    u32 magic = BOTH(F16_1024 + to_int(field == FIELD_SIGNED) * 128);
    return half2_sub(pair ^ magic, magic);
}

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
    // Every other 4-bit code is read where it lies, `raised` bits up, which the multiply-add undoes.
#if W_BITS == 4
    int raised = j % 2 * 4;
    u32 codes = and_or(fragment.low[0] >> (j / 2 * 8), BOTH(15) << raised, BOTH(F16_1024));
#else
    int raised = 0;
    u32 codes = code_pair(fragment, j, BOTH(F16_1024));
#endif
    u32 zero = W_ZERO_FIELD == F16 ? 0u : BOTH((halves.zero >> (j % 2 * 16)) & 0x1ffu);
    u32 bias = BOTH(F16_NEGATIVE + F16_HALVED(F16_1024, SHRINK + raised)) + (zero << raised);
    u32 pair = half2_fma(codes, BOTH(F16_HALVED(F16_ONE, SHRINK + raised)), bias);
#if W_ZERO_FIELD == F16
    pair = half2_sub(pair, both_halves(halves.zero, j % 2));
#endif
    return pair;
#elif W_CODE == CODE_IQ4_TABLE
    return half2_sub(table_pair(fragment, j, BOTH(F16_1024)), BOTH(F16_1024 + TABLE_ZERO));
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
