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
