// Turns octets of the cache into the pairs that direct.k multiplies.
//
// With HALF_CODES, quantized values are decoded two at a time in f16. A word then gives its channels in the
// order 0, 2, 1, 3. The f32 scales of keys go onto their scores, since rounding one would move a large score
// far.
#define HALF_CODES (KV_FORMAT != FLOATS && TILE_TYPE == F16 && HAS_HALF2 == 1)
#define SCALES_SCORES (HALF_CODES && HAS_SCALES == 1)

// Two keys' values, channel by channel, as the pairs that a product sums over.
STRUCT(Couples) {
    u32 channel[8];
};

#if HALF_CODES
// Codes shrink to about 1 and f32 scales grow as much, so that those leave f16's range only where values do.
#if KV_FORMAT == SCALED_FP8
#define CODE_UNIT E4M3_FACTOR
#elif KV_FORMAT == SCALED_INT8
#define CODE_UNIT 64.0f
#define ZERO_CODES 0x4c804c80u
#elif KV_FORMAT == BLOCKS_Q8_0
#define ZERO_CODES 0x64806480u
#endif

// The even or the odd bytes of a word. An integer is placed in the mantissa of a constant, which then goes.
FN u32 code_pair(u32 word, int odd, u32 nibble) {
#if KV_FORMAT == SCALED_FP8
    return e4m3_pair(odd == 1 ? word : word << 8);
#elif KV_FORMAT == BLOCKS_Q4_0
    return half2_sub(and_xor(word >> (to_u32(8 * odd) + nibble), 0x000f000fu, 0x64006400u), 0x64086408u);
#else
    return half2_sub(and_xor(word >> (8 * odd), 0x00ff00ffu, ZERO_CODES), ZERO_CODES);
#endif
}

// Byte i of one word and byte j of another.
#if KV_FORMAT == SCALED_FP8 && defined(HAS_PERMUTE_BYTES)
// With their signs extended they need only one mask.
FN u32 byte_pair(u32 first, int i, u32 second, int j, u32 nibble) {
    return (permute_bytes(first, second, to_u32(0xc480 + 0x11 * i + 0x1100 * j)) * 128u) & 0xbf80bf80u;
}
#else
// They are the same byte of two words, or two apart in one word.
FN u32 byte_pair(u32 first, int i, u32 second, int j, u32 nibble) {
    return code_pair(i == j ? join_halves(first, second, i / 2) : first, i % 2, nibble);
}
#endif

FN u32x4 query_pairs(u32x4 q) {
    return make_u32x4(join_halves(q.x, q.y, 0), join_halves(q.x, q.y, 1), join_halves(q.z, q.w, 0),
                      join_halves(q.z, q.w, 1));
}

FN u32x4 key_pairs(Raw raw) {
    u32 pairs[4];
    EACH(i, 4) {
        u32 word = word_of(raw.low, i / 2);
        pairs[i] = byte_pair(word, i % 2, word, i % 2 + 2, raw.low.w);
        pairs[i] = HAS_SCALES == 1 ? pairs[i] : half2_mul(pairs[i], both_halves(raw.low.z, 0));
    }
    return make_u32x4(pairs[0], pairs[1], pairs[2], pairs[3]);
}

FN Couples coupled(Raw first, Raw second) {
#if HAS_SCALES
    u32 scales = pack_f16(bits_float(first.low.z) * CODE_UNIT, bits_float(second.low.z) * CODE_UNIT);
#else
    u32 scales = join_halves(first.low.z, second.low.z, 0);
#endif
    Couples couples;
    EACH(i, 8) {
        u32 pair =
            byte_pair(word_of(first.low, i / 4), i % 4, word_of(second.low, i / 4), i % 4, first.low.w);
        couples.channel[i] = half2_mul(pair, scales);
    }
    return couples;
}
#else
#define query_pairs(q) (q)
#define key_pairs cached_pairs

FN Couples coupled(Raw first, Raw second) {
    Couples couples;
#if CACHE_HOLDS_TILES
    EACH(i, 8) {
        couples.channel[i] = join_halves(word_of(first.low, i / 2), word_of(second.low, i / 2), i % 2);
    }
#else
    Octet a = cached_values(first);
    Octet b = cached_values(second);
    EACH(i, 8) { couples.channel[i] = pack_pair(a.at[i], b.at[i], TILE_TYPE); }
#endif
    return couples;
}
#endif
