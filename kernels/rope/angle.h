// Angles in fixed point: a frequency is a 64-bit fraction of a turn, so position * frequency wraps exactly
// and is as accurate at position 2^30 as at 1. The built-in sin and cos promise too little for f32.
STRUCT(Rotation) {
    float cosine;
    float sine;
};

FN Rotation rotation_at(int position, u32x2 frequency) {
    u32 distance = position < 0 ? 0u - to_u32(position) : to_u32(position);
    u32 phase = distance * frequency.y + high_product(distance, frequency.x);
    phase = position < 0 ? 0u - phase : phase;

    u32 quadrant = (phase + 0x20000000u) >> 30;
    float x = to_float(to_int(phase - (quadrant << 30))) * 1.46291808e-9f; // 2 pi / 2^32
    float square = x * x;
    float sine = x + x * square *
                         (-1.0f / 6.0f + square * (1.0f / 120.0f +
                                                   square * (-1.0f / 5040.0f + square * (1.0f / 362880.0f))));
    float cosine =
        1.0f +
        square * (-0.5f + square * (1.0f / 24.0f + square * (-1.0f / 720.0f + square * (1.0f / 40320.0f))));

    float sign = quadrant >= 2u ? -1.0f : 1.0f;
    Rotation rotation;
    rotation.cosine = sign * ((quadrant & 1u) == 0u ? cosine : -sine);
    rotation.sine = sign * ((quadrant & 1u) == 0u ? sine : cosine);
    return rotation;
}

#if HAS_FACTORS
// 64-bit integers, with the low word in x.
FN u32x2 wide_sum(u32x2 a, u32 b) { return make_u32x2(a.x + b, a.y + (a.x + b < b ? 1u : 0u)); }

FN u32 word_shifted(u32 word, int left) {
    return left >= 32 || left <= -32 ? 0u : left >= 0 ? word << left : word >> -left;
}
FN u32x2 wide_shifted(u32x2 a, int left) {
    return make_u32x2(word_shifted(a.x, left) | word_shifted(a.y, left + 32),
                      word_shifted(a.x, left - 32) | word_shifted(a.y, left));
}

// frequency / factor to 56 bits. The reciprocal of the factor's significand comes in three digits of 21 bits.
// Each is a float's estimate that errs low, and the next makes up for it from the exact remainder.
FN u32x2 divided_frequency(u32x2 frequency, float factor) {
    u32 bits = float_bits(factor);
    u32 divisor = (bits & 0x7fffffu) | 0x800000u;
    float estimate = 2097150.0f / to_float(divisor);
    u32 remainder = 0x800000u;
    u32x2 reciprocal = make_u32x2(0u, 0u); // 2^86 / divisor
    EACH(i, 3) {
        u32 digit = to_u32(to_float(remainder) * estimate);
        remainder = (remainder << 21) - digit * divisor;
        reciprocal = wide_sum(wide_shifted(reciprocal, 21), digit);
    }
    u32x2 product = make_u32x2(frequency.y * reciprocal.y, high_product(frequency.y, reciprocal.y));
    product = wide_sum(product, high_product(frequency.y, reciprocal.x));
    product = wide_sum(product, high_product(frequency.x, reciprocal.y));
    product = wide_shifted(product, 128 - to_int((bits >> 23) & 0xffu));
    return factor < 0.0f ? make_u32x2(~product.x, ~product.y) : product;
}
#endif
