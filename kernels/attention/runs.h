// Reads aligned rows of the cache in runs of RUN_OCTETS octets, so that quantized ones too move in wide
// loads. A run of two lies in a Raw as 16 bytes in `low` and its scale in high.z. A block's bytes start at
// any even address, so there `low` and high.xy are the aligned words around them, and high.w says where they
// start.
#if RUN_OCTETS == 1
#define load_run load_cached
#define run_octet(run, i) (run)
#else
// Zeros past the row's end, or unless `wanted`.
FN Raw load_run(CacheRow row, int index, int width, bool wanted) {
    Raw run = zero_raw();
    if (wanted && 16 * index < width) {
#if HAS_SCALES
        run.low = load_u32x4(row.start, index);
        run.high.z = load_u32(row.scale, 0);
#else
        ptr block = block_of(row, 2 * index);
        int first = 2 + codes_of(2 * index);
        int early = to_int(address_bits(block) + to_u32(first)) & 6;
        ptr words = aligned_down(skip(block, first), 8);
        u32x2 a = load_u32x2(words, 0);
        u32x2 b = load_u32x2(words, 1);
        u32x2 c = load_u32x2(words, early == 0 ? 1 : 2);
        run =
            raw_of(make_u32x4(a.x, a.y, b.x, b.y),
                   make_u32x4(c.x, c.y, load_u16(block, 0), to_u32(8 * early) | (nibble_of(2 * index) << 8)));
#endif
    }
    return run;
}

// As load_cached gives it.
FN Raw run_octet(Raw run, int i) {
#if HAS_SCALES
    u32x4 octet = make_u32x4(word_of(run.low, 2 * i), word_of(run.low, 2 * i + 1), run.high.z, 0u);
#else
    u32 words[3];
    EACH(j, 3) {
        int at = 2 * i + j;
        u32 here = at < 4 ? word_of(run.low, at) : run.high.x;
        u32 next = at < 3 ? word_of(run.low, at + 1) : word_of(run.high, at - 3);
        words[j] = (run.high.w & 32u) == 0u ? here : next;
    }
    u32x4 octet = make_u32x4(funnel_shift(words[0], words[1], run.high.w & 16u),
                             funnel_shift(words[1], words[2], run.high.w & 16u), run.high.z, run.high.w >> 8);
#endif
    return raw_of(octet, octet);
}
#endif
