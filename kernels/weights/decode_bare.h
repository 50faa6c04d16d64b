// For SCALES_SUMS: a fragment's bare codes as operand A. Each is exactly (code_value - BARE_CENTRE) divided
// by its row's BARE_UNIT.
#define SHIFTS_CODES (W_ZERO_PLANE >= 0 || W_OFFSET_PLANE >= 0)
#if W_CODE == CODE_INTEGER && TILE_TYPE == F16 && (SHIFTS_CODES || !HAS_HALF2)
// Where the sum of x is needed anyway, codes stay as they are: subnormals, the lower row's a little higher
// up.
#define BARE_CENTRE (-W_FIXED_ZERO)
#define BARE_UNIT(lower) to_float(1 << (24 - (lower) * LOW_BITS % 8))
#define BARE_PAIR(fragment, j) code_pair(fragment, j, j % 2 * LOW_BITS % 8, 0u)
#elif W_CODE == CODE_INTEGER && TILE_TYPE == F16
#define BARE_CENTRE ((1 << (W_BITS - 1)) - W_FIXED_ZERO)
#define BARE_PAIR(fragment, j) integer_pair(fragment, j, 1u << (W_BITS - 1), 0)
#elif W_CODE == CODE_INTEGER && W_BITS < 8
// Under the exponent of 128 the low bits of a bf16 count ones.
#define BARE_CENTRE (-128 - W_FIXED_ZERO)
#define BARE_PAIR(fragment, j) code_pair(fragment, j, 0, BOTH(0x4300))
#elif W_CODE == CODE_IQ4_TABLE && TILE_TYPE == F16
#define BARE_CENTRE (-TABLE_BIAS)
#define BARE_PAIR table_pair
#elif TILE_TYPE == F16
#define BARE_CENTRE 0
#define BARE_UNIT(lower) MINIFLOAT_FACTOR
#define BARE_PAIR minifloat_pair
#else
#define BARE_CENTRE ((W_CODE == CODE_INTEGER ? 128 : 0) - W_FIXED_ZERO)
#define BARE_PAIR(fragment, j)                                                                               \
    pack_bf16(code_value(fragment, 2 * j) - to_float(BARE_CENTRE),                                           \
              code_value(fragment, 2 * j + 1) - to_float(BARE_CENTRE))
#endif
#ifndef BARE_UNIT
#define BARE_UNIT(lower) 1.0f
#endif

FN u32x4 fragment_pairs(Fragment f) {
    return make_u32x4(BARE_PAIR(f, 0), BARE_PAIR(f, 1), BARE_PAIR(f, 2), BARE_PAIR(f, 3));
}
