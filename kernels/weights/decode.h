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

// A plane's bits for a lane's two rows, in the low bits of each half.
FN u32 field_pair(Fragment fragment, int p, int m) {
    int group = quotient(modulo(fragment.column + meta_column(m), PLANE_SPAN(p)), PLANE_GROUP(p));
    return PLANE_BITS(p) >= 16 ? fragment.meta[m].word[2 * p]
                               : (fragment.meta[m].word[2 * p] >> (group * PLANE_BITS(p))) &
                                     BOTH(MASK_OF(PLANE_BITS(p) % 16));
}

// Under the exponent of 2^23 the low bits of a float count ones, which is faster than a conversion.
FN float small_integer(u32 bits, int less) {
    EXACT float value = bits_float(and_or(bits, 0xffffu, 0x4b000000u)) - (8388608.0f + to_float(less));
    return value;
}

// A plane's value for a lane's upper (0) or lower (1) row.
FN float plane_value(Fragment fragment, int p, int m, int lower) {
    int field = PLANE_FIELD(p);
    if (field == F32) {
        return bits_float(fragment.meta[m].word[2 * p + lower]);
    }
    u32 pair = field_pair(fragment, p, m);
    if (field == F16 || field == BF16) {
        return lower == 0 ? pair_low(pair, field) : pair_high(pair, field);
    }
    u32 bits = (pair >> (16 * lower)) & 0xffu;
    if (field == FIELD_EXPONENT) {
        return bits_float(bits < 2u ? 0x00200000u << bits : (bits - 1u) << 23); // 2^(bits - 128)
    }
    return field == FIELD_SIGNED ? small_integer(bits ^ 128u, 128) : small_integer(bits, 0);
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

FN float weight_value(Fragment fragment, int e) {
    int m = W_METAS == 1 ? 0 : e % 2 + e / 4 * 2;
    int lower = e / 2 % 2;
    float value = code_value(fragment, e);
    float scale = plane_value(fragment, W_SCALE_PLANE, m, lower);
#if W_ZERO_PLANE >= 0
    value -= plane_value(fragment, W_ZERO_PLANE, m, lower);
#endif
#if W_SUBSCALE_PLANE >= 0
    scale *= plane_value(fragment, W_SUBSCALE_PLANE, m, lower);
#endif
#if W_OFFSET_PLANE >= 0
    float offset = plane_value(fragment, W_OFFSET_PLANE, m, lower);
#if W_SUBOFFSET_PLANE >= 0
    offset *= plane_value(fragment, W_SUBOFFSET_PLANE, m, lower);
#endif
    return value * scale + offset;
#else
    return value * scale;
#endif
}
#else
FN float weight_value(Fragment fragment, int e) {
    u32 word = fragment.low[WORD_OF(0, e, W_BITS)];
    return W_TYPE == F32 ? bits_float(word) : e % 2 == 0 ? pair_low(word, W_TYPE) : pair_high(word, W_TYPE);
}
#endif

FN Octet fragment_floats(Fragment fragment) {
    Octet values;
    EACH(e, 8) { values.at[e] = weight_value(fragment, e); }
    return values;
}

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
