// From a fragment to the values of its codes, exactly: as floats, or as pairs in the halves of a word.
// Pair j has elements 2j and 2j + 1, and belongs to a lane's upper row if j is even.
#define F16_ONE 0x3c00
#define F16_1024 0x6400
#define F16_NEGATIVE 0x8000
#define F16_HALVED(bits, times) ((bits) - ((times) << 10))

// A pair of codes, `raised` bits up in each half, with `above` in the bits around them.
FN u32 code_pair(Fragment fragment, int j, int raised, u32 above) {
    u32 pair = and_xor(fragment.low[WORD_OF(0, 2 * j, LOW_BITS)] >> (SHIFT_OF(0, 2 * j, LOW_BITS) - raised),
                       BOTH(MASK_OF(LOW_BITS)) << raised, above);
#if HIGH_BITS
    int lift = raised + LOW_BITS - HIGH_SHIFT_OF(0, 2 * j);
    pair |= (lift >= 0 ? fragment.high << max(lift, 0) : fragment.high >> max(-lift, 0)) &
            BOTH(MASK_OF(HIGH_BITS)) << (raised + LOW_BITS);
#endif
    return pair;
}

#if HAS_HALF2
// (code - zero) / 2^shrink in f16. Under the exponent of 1024 the low bits of an f16 count ones, so a code is
// converted where it lies in its byte, by setting that exponent and subtracting 1024 along with the zero.
FN u32 integer_pair(Fragment fragment, int j, u32 zero, int shrink) {
    int raised = SHIFT_OF(0, 2 * j, LOW_BITS) % 8;
    return half2_fma(code_pair(fragment, j, raised, BOTH(F16_1024)),
                     BOTH(F16_HALVED(F16_ONE, shrink + raised)),
                     BOTH(F16_NEGATIVE + F16_HALVED(F16_1024, shrink + raised)) + (BOTH(zero) << raised));
}
#endif

#if W_CODE == CODE_E4M3
#include "common/e4m3.h"
#define MINIFLOAT_FACTOR E4M3_FACTOR
FN u32 minifloat_pair(Fragment fragment, int j) {
    return e4m3_pair(fragment.low[j / 2] << (j % 2 == 0 ? 8 : 0));
}
#elif W_CODE == CODE_E2M1
// As with E4M3, moving the bits gives f16 that are too small by a power of two. MXFP4's values count as twice
// E2M1's, so that its largest scale is an f32.
#define MINIFLOAT_FACTOR 32768.0f
FN u32 minifloat_pair(Fragment fragment, int j) {
    u32 word = fragment.low[0];
    return ((j == 3 ? word >> 3 : word << max(9 - 4 * j, 0)) & BOTH(0x0e00)) |
           ((word << (12 - 4 * j)) & BOTH(0x8000));
}
#elif W_CODE == CODE_IQ4_TABLE
#include "weights/table.h"
#endif

// The field under `mask`, `shift` bits up, less a constant. Under the exponent of 2^23 the low bits of a
// float count ones, which is faster than a conversion. A lower exponent does that for a field where it lies
// in its half.
FN float small_integer(u32 word, int shift, u32 mask, int less) {
    int raised = shift % 16;
    EXACT float value =
        bits_float(and_xor(word >> (shift - raised), mask << raised, to_u32(150 - raised) << 23)) -
        to_float((1 << (23 - raised)) + less);
    return value;
}

// Element e, less the fixed zero.
FN float code_value(Fragment fragment, int e) {
#if W_CODE == CODE_INTEGER && HIGH_BITS == 0
    return small_integer(fragment.low[WORD_OF(0, e, LOW_BITS)], SHIFT_OF(0, e, LOW_BITS), MASK_OF(W_BITS),
                         W_FIXED_ZERO);
#elif W_CODE == CODE_INTEGER
    return small_integer(code_pair(fragment, e / 2, 0, 0u), e % 2 * 16, MASK_OF(W_BITS), W_FIXED_ZERO);
#elif W_CODE == CODE_IQ4_TABLE
    return small_integer(table_pair(fragment, e / 2), e % 2 * 16, 0xffu, 128);
#else
    EXACT float value = f16_value(minifloat_pair(fragment, e / 2) >> (e % 2 * 16)) * MINIFLOAT_FACTOR;
    return value;
#endif
}
