// From a fragment to weights: W = scale * subscale * (value of the code - zero) + offset * suboffset, with
// whichever of those planes the format has. Every kernel that reads packed weights includes this.
#include "weights/load.h"

#define BOTH(bits) (to_u32(bits) * 0x00010001u)
#define MASK_OF(bits) to_u32((1 << (bits)) - 1)

#if W_CODE != CODE_FLOAT
// The codes of elements 2j and 2j + 1, in the low bits of each half, with `above` in the bits over them.
FN u32 code_pair(Fragment fragment, int j, u32 above) {
    u32 pair = and_or(fragment.low[WORD_OF(0, 2 * j, LOW_BITS)] >> SHIFT_OF(0, 2 * j, LOW_BITS),
                      BOTH(MASK_OF(LOW_BITS)), above);
#if HIGH_BITS
    int lift = LOW_BITS - SHIFT_OF(0, 2 * j, HIGH_BITS);
    pair |= (lift >= 0 ? fragment.high << max(lift, 0) : fragment.high >> max(-lift, 0)) &
            BOTH(MASK_OF(HIGH_BITS) << LOW_BITS);
#endif
    return pair;
}

#if W_CODE == CODE_E4M3
// Minifloats become f16 by moving their bits, and are then smaller by a power of two.
#define MINIFLOAT_FACTOR 256.0f
FN u32 minifloat_pair(Fragment fragment, int j) {
    u32 word = fragment.low[j / 2] << (j % 2 == 0 ? 8 : 0);
    return (word & BOTH(0x8000)) | ((word >> 1) & BOTH(0x3f80));
}
#elif W_CODE == CODE_E2M1
// MXFP4's values count as twice E2M1's, so that its largest scale is an f32.
#define MINIFLOAT_FACTOR 32768.0f
FN u32 minifloat_pair(Fragment fragment, int j) {
    u32 word = fragment.low[0] << (12 - 4 * j);
    return (word & BOTH(0x8000)) | ((word >> 3) & BOTH(0x0e00));
}
#elif W_CODE == CODE_IQ4_TABLE
// code_pair for IQ4_NL's sixteen values, each plus TABLE_ZERO.
#define TABLE_ZERO 128
FN u32 table_pair(Fragment fragment, int j, u32 above) {
    u32x4 table = make_u32x4(0x3f2d1801u, 0x766a5d4fu, 0xa6998d81u, 0xf1d9c5b5u);
    return and_or(look_up_pair(table, fragment.low[0], j), BOTH(0xff), above);
}
#endif

// The bits of a plane of up to 16 for a lane's two rows, in the low bits of each half.
FN u32 field_pair(u32 word, int column, int p) {
    int bits = min(PLANE_BITS(p), 16);
    return (word >> (modulo(quotient(column, PLANE_GROUP(p)), 16 / bits) * bits)) & BOTH(MASK_OF(bits));
}
#define FIELD_PAIR(fragment, m, p)                                                                           \
    field_pair(fragment.meta[m].word[2 * (p)], fragment.column + meta_column(m), p)

// Under the exponent of 2^23 the low bits of a float count ones, which is faster than a conversion.
FN float small_integer(u32 bits, int less) {
    EXACT float value = bits_float(and_or(bits, 0xffffu, 0x4b000000u)) - (8388608.0f + to_float(less));
    return value;
}

FN float field_value(u32 pair, u32 whole, int field, int lower) {
    u32 bits = (pair >> (16 * lower)) & 0xffffu;
    if (field == F32) {
        return bits_float(whole);
    }
    if (field == F16 || field == BF16) {
        return pair_low(bits, field);
    }
    if (field == FIELD_EXPONENT) {
        return bits_float(bits < 2u ? 0x00200000u << bits : (bits - 1u) << 23); // 2^(bits - 128)
    }
    return small_integer(bits ^ (field == FIELD_SIGNED ? 128u : 0u), field == FIELD_SIGNED ? 128 : 0);
}
// A plane's value for a lane's upper (0) or lower (1) row.
#define PLANE_VALUE(fragment, m, lower, p, field)                                                            \
    field_value(FIELD_PAIR(fragment, m, p), fragment.meta[m].word[2 * (p) + lower], field, lower)

STRUCT(Affine) {
    float zero;
    float scale;
    float offset;
};

FN Affine affine_of(Fragment fragment, int m, int lower) {
    Affine affine;
    affine.zero = affine.offset = 0.0f;
    affine.scale = PLANE_VALUE(fragment, m, lower, W_SCALE_PLANE, W_SCALE_FIELD);
#if W_ZERO_PLANE >= 0
    affine.zero = PLANE_VALUE(fragment, m, lower, W_ZERO_PLANE, W_ZERO_FIELD);
#endif
#if W_SUBSCALE_PLANE >= 0
    affine.scale *= PLANE_VALUE(fragment, m, lower, W_SUBSCALE_PLANE, W_SUBSCALE_FIELD);
#endif
#if W_OFFSET_PLANE >= 0
    affine.offset = PLANE_VALUE(fragment, m, lower, W_OFFSET_PLANE, W_OFFSET_FIELD);
#endif
#if W_SUBOFFSET_PLANE >= 0
    affine.offset *= PLANE_VALUE(fragment, m, lower, W_SUBOFFSET_PLANE, W_SUBOFFSET_FIELD);
#endif
    return affine;
}

FN float code_value(Fragment fragment, int e) {
#if W_CODE == CODE_INTEGER && HIGH_BITS == 0
    u32 word = fragment.low[WORD_OF(0, e, LOW_BITS)] >> SHIFT_OF(0, e, LOW_BITS);
    EXACT float value =
        bits_float(and_or(word, MASK_OF(LOW_BITS), 0x4b000000u)) - (8388608.0f + to_float(W_FIXED_ZERO));
    return value;
#elif W_CODE == CODE_INTEGER
    return small_integer(code_pair(fragment, e / 2, 0u) >> (e % 2 * 16), W_FIXED_ZERO);
#elif W_CODE == CODE_IQ4_TABLE
    return small_integer(table_pair(fragment, e / 2, 0u) >> (e % 2 * 16), TABLE_ZERO);
#else
    EXACT float value = f16_value(minifloat_pair(fragment, e / 2) >> (e % 2 * 16)) * MINIFLOAT_FACTOR;
    return value;
#endif
}

FN Octet fragment_floats(Fragment fragment) {
    Affine affines[2 * W_METAS];
    EACH(i, 2 * W_METAS) { affines[i] = affine_of(fragment, i / 2, i % 2); }
    Octet values;
    EACH(e, 8) {
        Affine affine = affines[(e % 2 + e / 4 * 2) % W_METAS * 2 + e / 2 % 2];
        values.at[e] = (code_value(fragment, e) - affine.zero) * affine.scale;
#if W_OFFSET_PLANE >= 0
        values.at[e] += affine.offset;
#endif
    }
    return values;
}
#elif W_TYPE == F32
FN Octet fragment_floats(Fragment fragment) {
    Octet values;
    EACH(e, 8) { values.at[e] = bits_float(fragment.low[e]); }
    return values;
}
#else
FN Octet fragment_floats(Fragment f) {
    u32x4 pairs = make_u32x4(f.low[0], f.low[1], f.low[2], f.low[3]);
    return unpack(raw_of(pairs, pairs), W_TYPE);
}
#endif

// fragment_pairs: a fragment as operand A. f16 arithmetic does it in half the instructions, but only where
// rounding the metadata to f16 would change no weight by more than its own last bit.
#if HAS_TILE
#if W_CODE == CODE_FLOAT && W_TYPE == TILE_TYPE
FN u32x4 fragment_pairs(Fragment f) { return make_u32x4(f.low[0], f.low[1], f.low[2], f.low[3]); }
#elif W_CODE != CODE_FLOAT && TILE_TYPE == F16 && HAS_HALF2 && W_METAS == 1 && W_FIXED_ZERO >= 0 &&          \
    W_FIXED_ZERO <= (1 << W_BITS) &&                                                                         \
    (W_SCALE_FIELD == F16 || (W_OFFSET_PLANE < 0 && W_ZERO_FIELD != F32 && W_ZERO_FIELD != BF16))
#include "weights/decode_half.h"
#else
FN u32x4 fragment_pairs(Fragment f) { return pack(fragment_floats(f), TILE_TYPE).low; }
#endif
#endif
