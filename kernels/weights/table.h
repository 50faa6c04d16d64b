// IQ4_NL's sixteen values. table_pair is code_pair for them, as f16 that are TABLE_BIAS too large. Under
// that exponent the low bits count ones.
#define TABLE_BIAS (1024 + 128)

#if defined(HAS_PERMUTE_BYTES)
// A selector with its top bit set gives 0 from these bytes. So one look-up has the magnitudes of the eight
// negative values, and the other has the rest.
FN u32 table_pair(Fragment fragment, int j) {
    u32 codes = permute_bytes(fragment.low[0], 0u, j < 2 ? 0x20u : 0x31u);
    u32 bytes = 0x80808080u - permute_bytes(0x4153687fu, 0x0a162331u, codes) +
                permute_bytes(0x26190d01u, 0x71594535u, codes ^ 0x8888u);
    return permute_bytes(bytes, F16_1024 >> 8, j % 2 == 0 ? 0x4240u : 0x4341u);
}
#elif HAS_TILE && TILE_REGISTERS && HAS_HALF2
// This quartic is within 0.46 of every value, so its last step rounds to the value itself. The probe behind
// TILE_REGISTERS checks that half2_fma rounds once, to the nearest.
FN u32 table_pair(Fragment fragment, int j) {
    u32 t = integer_pair(fragment, j, 1u, 3);
    u32 sum = half2_fma(BOTH(0x4598), t, BOTH(0x4dbd));
    sum = half2_fma(half2_fma(sum, t, BOTH(0xd568)), t, BOTH(0x5977));
    return half2_fma(sum, t, BOTH(F16_1024 + 128 - 104));
}
#else
FN u32 table_entry(u32 code) {
    u32 word = (code & 8u) == 0u ? ((code & 4u) == 0u ? 0x3f2d1801u : 0x766a5d4fu)
                                 : ((code & 4u) == 0u ? 0xa6998d81u : 0xf1d9c5b5u);
    return (word >> (8u * (code & 3u))) & 0xffu;
}

FN u32 table_pair(Fragment fragment, int j) {
    u32 codes = fragment.low[0] >> (4 * j);
    return table_entry(codes) | (table_entry(codes >> 16) << 16) | BOTH(F16_1024);
}
#endif
