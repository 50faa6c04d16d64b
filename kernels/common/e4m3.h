// E4M3 floats become f16 by moving their bits, and are then smaller by this factor.
#define E4M3_FACTOR 256.0f

// From the high byte of each half.
FN u32 e4m3_pair(u32 word) { return (word & 0x80008000u) | ((word >> 1) & 0x3f803f80u); }
