// Activations, accurate to a few f32 roundings, and finite for every finite input.
#define ACT_NONE 0
#define ACT_RELU 1
#define ACT_RELU6 2
#define ACT_GELU 3
#define ACT_GELU_TANH 4
#define ACT_SILU 5

FN float sigmoid(float x) { return fast_reciprocal(1.0f + fast_exp2(fmin(-x * LOG2_E, 128.0f))); }

FN float hyperbolic_tangent(float x) {
    // Near 0 the difference cancels, so a series takes over.
    float square = x * x;
    float series =
        x + x * square *
                (-1.0f / 3.0f +
                 square * (2.0f / 15.0f + square * (-17.0f / 315.0f + square * (62.0f / 2835.0f))));
    return square < 0.09f ? series : 2.0f * sigmoid(2.0f * x) - 1.0f;
}

// The normal distribution function, from erfc(z) = t exp(P(t) - z^2) with t = 1 / (1 + z/2).
// P is a least-squares fit for z up to 12, off by at most 8e-7.
FN float normal_below(float x) {
    float z = fabs(x) * 0.707106781f;
    float t = fast_reciprocal(1.0f + 0.5f * z);
    float p = 0.766508491f - 0.191361853f * t;
    p = -0.0517255394f + t * (0.373203851f + t * (-1.02670196f + t * p));
    p = -1.26544495f + t * (0.998055864f + t * (0.39746531f + t * p));
    float tail = 0.5f * t * fast_exp2((p - z * z) * LOG2_E);
    return x < 0.0f ? tail : 1.0f - tail;
}

// Drivers may turn a comparison into fmin, which drops a NaN, so the bits decide.
FN bool is_nan(float x) { return (float_bits(x) & 0x7fffffffu) > 0x7f800000u; }

FN float activate(float x, int activation) {
    if (activation == ACT_RELU) {
        return x < 0.0f ? 0.0f : x;
    }
    if (activation == ACT_RELU6) {
        return x < 0.0f ? 0.0f : x > 6.0f ? 6.0f : x;
    }
    if (activation == ACT_GELU) {
        return x * normal_below(x);
    }
    if (activation == ACT_GELU_TANH) {
        return x * sigmoid(1.59576912f * (x + 0.044715f * x * x * x));
    }
    if (activation == ACT_SILU) {
        return x * sigmoid(x);
    }
    return x;
}
