// From a fragment to weights: W = scale * subscale * (value of the code - zero) + offset * suboffset, with
// whichever of those planes the format has. Every kernel that reads packed weights includes this.
#include "weights/load.h"

#if W_CODE != CODE_FLOAT
#include "weights/codes.h"

// The bits of a plane of up to 16 for a lane's two rows, in the low bits of each half.
FN u32 field_pair(u32 word, int column, int p) {
    int bits = min(PLANE_BITS(p), 16);
    return (word >> (modulo(quotient(column, PLANE_GROUP(p)), PLANE_SPAN(p) / PLANE_GROUP(p)) * bits)) &
           BOTH(MASK_OF(bits));
}
#define FIELD_PAIR(fragment, m, p)                                                                           \
    field_pair(fragment.meta[m].word[2 * (p)], fragment.column + meta_column(m), p)

#if HAS_HALF2
FN u32 integer_halves(u32 pair, int field) {
    u32 magic = BOTH(F16_1024 + to_int(field == FIELD_SIGNED) * 128);
    return half2_sub(pair ^ magic, magic);
}
#endif

FN float field_value(u32 pair, u32 whole, int field, int lower) {
#if HAS_HALF2
    // This takes the work from the integer unit, which the codes keep busy.
    if (field == FIELD_UNSIGNED || field == FIELD_SIGNED) {
        pair = integer_halves(pair, field);
        field = F16;
    }
#endif
    if (field == F32) {
        return bits_float(whole);
    }
    if (field == F16 || field == BF16) {
        return lower == 0 ? pair_low(pair, field) : pair_high(pair, field);
    }
    u32 bits = (pair >> (16 * lower)) & 0xffffu;
    if (field == FIELD_EXPONENT) {
        return bits_float(
            to_u32(max(to_int(bits << 23) - (1 << 23), to_int(bits + 1u) << 21))); // 2^(bits - 128)
    }
    return to_float(field == FIELD_SIGNED ? to_int(bits << 24) >> 24 : to_int(bits));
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

// Adds a row's sum with the weights of one group to `total`. `with_codes` is the sum of x times the codes'
// values less `centre`, and `with_ones` is the sum of x.
FN float add_scaled(float total, Affine affine, int centre, float with_codes, float with_ones) {
    if (W_ZERO_PLANE >= 0 || centre != 0) {
        with_codes += (to_float(centre) - affine.zero) * with_ones;
    }
    total += affine.scale * with_codes;
#if W_OFFSET_PLANE >= 0
    total += affine.offset * with_ones;
#endif
    return total;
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
#if SCALES_SUMS
#include "weights/decode_bare.h"
#elif W_CODE == CODE_FLOAT && W_TYPE == TILE_TYPE
FN u32x4 fragment_pairs(Fragment f) { return make_u32x4(f.low[0], f.low[1], f.low[2], f.low[3]); }
#elif W_CODE != CODE_FLOAT && TILE_TYPE == F16 && HAS_HALF2 && W_METAS == 1 && W_FIXED_ZERO >= 0 &&          \
    W_FIXED_ZERO <= (1 << W_BITS) &&                                                                         \
    (W_SCALE_FIELD == F16 || (W_OFFSET_PLANE < 0 && W_ZERO_FIELD != F32 && W_ZERO_FIELD != BF16))
#include "weights/decode_half.h"
#else
FN u32x4 fragment_pairs(Fragment f) { return pack(fragment_floats(f), TILE_TYPE).low; }
#endif
#endif
