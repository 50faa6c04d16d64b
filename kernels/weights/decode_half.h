// decode.h's formula on pairs of f16. Pair j of a fragment belongs to a lane's upper row if j is even.
//
// Under the exponent of 1024 the low bits of an f16 count ones, so a code is converted by setting that
// exponent and subtracting 1024 along with the zero.
#define F16_ONE 0x3c00
#define F16_64 0x5400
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

// A plane's values for a lane's two rows.
FN u32 plane_halves(Fragment fragment, int p) {
    int field = PLANE_FIELD(p);
    if (field == F16) {
        return field_pair(fragment, p, 0);
    }
    if (field == FIELD_UNSIGNED || field == FIELD_SIGNED) {
        u32 magic = BOTH(F16_1024 + (field == FIELD_SIGNED ? 128 : 0));
        return half2_sub(field_pair(fragment, p, 0) ^ magic, magic);
    }
    return pack_f16(plane_value(fragment, p, 0, 0) * SCALE_FACTOR,
                    plane_value(fragment, p, 0, 1) * SCALE_FACTOR);
}

// (value of the code - fixed or integer zero) / 2^SHRINK
FN u32 centred_pair(Fragment fragment, int j) {
#if W_CODE == CODE_INTEGER
    // Every other 4-bit code is read where it lies. It counts sixteens, which the multiply-add undoes.
    bool raised = W_BITS == 4 && j % 2 == 1;
    u32 codes = raised ? and_or(fragment.low[0] >> (j / 2 * 8), BOTH(0xf0), BOTH(F16_1024))
                       : code_pair(fragment, j, BOTH(F16_1024));
#if W_ZERO_FIELD == FIELD_UNSIGNED
    u32 zero = BOTH((field_pair(fragment, W_ZERO_PLANE, 0) >> (j % 2 * 16)) & 0xffu);
#else
    u32 zero = BOTH(W_FIXED_ZERO);
#endif
    u32 bias =
        BOTH(F16_NEGATIVE + F16_HALVED(raised ? F16_64 : F16_1024, SHRINK)) + (raised ? 16u : 1u) * zero;
    return half2_fma(codes, BOTH(F16_HALVED(F16_ONE, SHRINK + (raised ? 4 : 0))), bias);
#elif W_CODE == CODE_IQ4_TABLE
    return half2_sub(table_pair(fragment, j, BOTH(F16_1024)), BOTH(F16_1024 + TABLE_ZERO));
#elif W_CODE == CODE_E4M3 && W_SCALE_FIELD != F16
    return minifloat_pair(fragment, j);
#else
    return half2_mul(minifloat_pair(fragment, j), pack_f16(MINIFLOAT_FACTOR, MINIFLOAT_FACTOR));
#endif
}

FN u32 decode_pair(Fragment fragment, int j) {
    int lower = j % 2;
    u32 pair = centred_pair(fragment, j);
    u32 scale = both_halves(plane_halves(fragment, W_SCALE_PLANE), lower);
#if W_ZERO_FIELD == F16
    pair = half2_sub(pair, both_halves(plane_halves(fragment, W_ZERO_PLANE), lower));
#endif
#if W_SUBSCALE_PLANE >= 0
    pair = half2_mul(pair, both_halves(plane_halves(fragment, W_SUBSCALE_PLANE), lower));
#endif
#if W_SUBOFFSET_PLANE >= 0
    // The offset is larger than most weights, so what its rounding lost is added back.
    u32 factor = plane_halves(fragment, W_OFFSET_PLANE);
    u32 count = plane_halves(fragment, W_SUBOFFSET_PLANE);
    u32 offset = half2_mul(factor, count);
    u32 excess = half2_fma(factor ^ BOTH(F16_NEGATIVE), count, offset);
    return half2_sub(half2_fma(pair, scale, both_halves(offset, lower)), both_halves(excess, lower));
#elif W_OFFSET_PLANE >= 0
    return half2_fma(pair, scale, both_halves(plane_halves(fragment, W_OFFSET_PLANE), lower));
#else
    return half2_mul(pair, scale);
#endif
}

FN u32x4 fragment_pairs(Fragment f) {
    return make_u32x4(decode_pair(f, 0), decode_pair(f, 1), decode_pair(f, 2), decode_pair(f, 3));
}
