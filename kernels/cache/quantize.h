// Floats into the codes and scales of an 8- or 4-bit KV_FORMAT. Each step is one correctly rounded f32
// operation, those of ggml's reference for its blocks, so every device stores the same bytes.
#include "cache/formats.h"

#if KV_FORMAT != FLOATS
#define INFINITY_BITS 0x7f800000u
// 2^-100. Values that all lie below it are stored as zeros, which keeps subnormals out of the arithmetic.
#define LEAST_BITS 0x0d800000u
#define LARGEST_CODE (KV_FORMAT == SCALED_FP8 ? 448.0f : KV_FORMAT == BLOCKS_Q4_0 ? 8.0f : 127.0f)

// a / b for positive normal floats with a normal quotient. A GPU's division is a few units off, so the
// remainder of the significands corrects it.
FN float rounded_quotient(float a, float b) {
    u32 dividend = (float_bits(a) & 0x7fffffu) | 0x800000u;
    u32 divisor = (float_bits(b) & 0x7fffffu) | 0x800000u;
    u32 lower = dividend < divisor ? 1u : 0u;
    u32 digits = to_u32(to_float(dividend << lower) / to_float(divisor) * 8388608.0f) - 8u;
    digits += ((dividend << (23u + lower)) - digits * divisor + divisor / 2u) / divisor;
    return bits_float((((float_bits(a) >> 23) - (float_bits(b) >> 23) + 126u - lower) << 23) + digits);
}

// NaN counts as infinite, since fmax would drop it.
FN float magnitude_of(float value) { return bits_float(min(float_bits(value) & 0x7fffffffu, INFINITY_BITS)); }

FN float largest_of(Octet values, float largest) {
    EACH(i, 8) { largest = fmax(largest, magnitude_of(values.at[i])); }
    return largest;
}

STRUCT(Scaling) {
    float scale; // NaN for values that are not all finite.
    float inverse;
};

FN Scaling scaling_for(float largest) {
    u32 bits = float_bits(largest);
    bool usual = bits >= LEAST_BITS && bits < INFINITY_BITS;
    float scale = rounded_quotient(usual ? largest : 1.0f, LARGEST_CODE);
    Scaling scaling;
    scaling.scale = usual ? scale : bits_float(bits < LEAST_BITS ? 0u : 0x7fc00000u);
    scaling.inverse = usual ? rounded_quotient(1.0f, scale) : 0.0f;
    return scaling;
}

FN u32 cache_code(float value, float inverse) {
    EXACT float product = value * inverse;
#if KV_FORMAT == SCALED_FP8
    // To nearest even. Below 2^-6 a step is 2^-9, as it is for an f32 at 2^14.
    float size = fmin(fabs(product), 448.0f);
    u32 bits = float_bits(size);
    u32 code = size < 0.015625f ? float_bits(size + 16384.0f) & 15u
                                : ((bits + 0x7ffffu + ((bits >> 20) & 1u)) >> 20) - 960u;
    return product < 0.0f && code != 0u ? code | 0x80u : code;
#elif KV_FORMAT == BLOCKS_Q4_0
    // Clamping first keeps the product and the sum from fusing.
    return to_u32(fmin(product, 7.0f) + 8.5f) & 15u;
#else
    int code = (to_int(2.0f * fabs(product)) + 1) >> 1;
    return to_u32(product < 0.0f ? -code : code) & 0xffu;
#endif
}

#if HAS_SCALES
// Stores the first `count` values, if that is under 8. Other threads may be storing the bytes beside them.
FN void store_codes(ptr codes, int count, Octet values, float inverse) {
    u32 words[2];
    words[0] = words[1] = 0u;
    EACH(i, 8) { words[i / 4] |= cache_code(values.at[i], inverse) << (i % 4 * 8); }
    if (count >= 8 && (address_bits(codes) & 7u) == 0u) {
        store_u32x2(codes, 0, make_u32x2(words[0], words[1]));
    } else {
        NO_UNROLL for (int i = 0; i < min(count, 8); i++) {
            replace_bits(codes, i, 0xffu, (i < 4 ? words[0] : words[1]) >> (i % 4 * 8));
        }
    }
}
#else
STRUCT(BlockValues) {
    Octet octet[4];
};

// Block `index` of a row: its f16 scale, then its codes. Q4_0 has its second half in the high nibbles of its
// first, and a scale of the sign that makes its first largest value -8.
FN void store_block(ptr row, int index, BlockValues values) {
    float largest = 0.0f;
    bool negative = false;
    EACH(i, 32) {
        float value = values.octet[i / 8].at[i % 8];
        negative = magnitude_of(value) > largest ? value < 0.0f : negative;
        largest = fmax(largest, magnitude_of(value));
    }
    Scaling scaling = scaling_for(largest);
    bool flipped = KV_FORMAT == BLOCKS_Q4_0 && !negative;
    float inverse = flipped ? -scaling.inverse : scaling.inverse;

    int pairs = KV_FORMAT == BLOCKS_Q8_0 ? 16 : 8;
    ptr block = skip(row, index * (2 + 2 * pairs));
    store_u16(block, 0, (pack_f16(scaling.scale, 0.0f) & 0x7fffu) | (flipped ? 0x8000u : 0u));
    EACH(pair, pairs) {
        u32 codes = 0u;
        EACH(i, 2) {
            codes |= cache_code(values.octet[pair / 4].at[pair % 4 * 2 + i], inverse) << (8 * i);
#if KV_FORMAT == BLOCKS_Q4_0
            codes |= cache_code(values.octet[2 + pair / 4].at[pair % 4 * 2 + i], inverse) << (8 * i + 4);
#endif
        }
        store_u16(block, 1 + pair, codes);
    }
}
#endif
#endif
