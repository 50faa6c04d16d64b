// For products with int8 activations: the four codes that a lane has in one row of a fragment, as signed
// bytes. Each is code_value - BYTE_CENTRE. They are those of the lane's columns 0, 8, 1 and 9, from its
// first.
#if W_CODE == CODE_INTEGER
#define BYTE_CENTRE (W_BITS / 8 * 128 - W_FIXED_ZERO)
FN u32 byte_pair(Fragment fragment, int j) { return code_pair(fragment, j, 0, 0u) ^ BOTH(W_BITS / 8 * 128); }
#elif W_CODE == CODE_IQ4_TABLE
#define BYTE_CENTRE 0
FN u32 byte_pair(Fragment fragment, int j) { return (table_pair(fragment, j) & BOTH(0xff)) ^ BOTH(128); }
#else
#define BYTE_CENTRE 0
FN u32 byte_pair(Fragment fragment, int j) {
    return (to_u32(to_int(code_value(fragment, 2 * j))) & 0xffu) |
           ((to_u32(to_int(code_value(fragment, 2 * j + 1))) & 0xffu) << 16);
}
#endif

FN u32 fragment_bytes(Fragment fragment, int lower) {
    return byte_pair(fragment, lower) | (byte_pair(fragment, 2 + lower) << 8);
}
