// Where keys and values lie, and how they are read. Shared by every tier.
//
// With PAGE, the first axis of k and v counts pages and not sequences. In an 8- or 4-bit KV_FORMAT a Raw
// holds an octet's bytes in its first two words and their scale in the third, so that holding one waits for
// no load.
#define FLOATS 0
#define SCALED_INT8 1
#define SCALED_FP8 2
#define BLOCKS_Q8_0 3
#define BLOCKS_Q4_0 4

STRUCT(CacheRow) {
    ptr start;
    ptr scale;
};

// A key past the work's end has no page, and is never read. A page number past the pool's counts as its last.
FN CacheRow cache_row(CTX, Work work, int key, bool of_values) {
    int outer = work.batch;
#if PAGE
    ptr table = advance(args.page_table, work.batch, args.paging[1], 4);
    outer = key < work.end_key ? to_int(min(load_u32(table, key / PAGE), to_u32(args.paging[0] - 1))) : 0;
    key %= PAGE;
#endif
    CacheRow row;
    row.start = of_values ? AT3(args.v, args.v_strides, outer, key, work.kv_head, KV_TYPE)
                          : AT3(args.k, args.k_strides, outer, key, work.kv_head, KV_TYPE);
#if HAS_SCALES
    row.scale = of_values ? AT3(args.v_scale, args.v_scale_strides, outer, key, work.kv_head, F32)
                          : AT3(args.k_scale, args.k_scale_strides, outer, key, work.kv_head, F32);
#endif
    return row;
}

#if KV_FORMAT == FLOATS
// Octet `index` of a row of `width` values. It is zeros past the row's end, or unless `wanted`.
FN Raw load_cached(CacheRow row, int index, int width, bool wanted) {
#if ALIGNED
    return load_aligned(row.start, index, wanted && 8 * index < width, KV_TYPE);
#else
    return load_raw(row.start, index, wanted ? width : 0, KV_TYPE);
#endif
}

#define cached_values(raw) unpack(raw, KV_TYPE)
#define cached_pairs(raw) to_pairs(raw, KV_TYPE, TILE_TYPE)
#else
FN Raw load_cached(CacheRow row, int index, int width, bool wanted) {
    Raw raw = zero_raw();
    if (wanted && 8 * index < width) {
#if HAS_SCALES && ALIGNED
        u32x2 words = load_u32x2(row.start, index);
        raw.low = make_u32x4(words.x, words.y, load_u32(row.scale, 0), 0u);
#elif HAS_SCALES
        u32 bytes[8];
        EACH(i, 8) {
            bytes[i] = 8 * index + i < width ? load_u8(row.start, 8 * index + i) << (i % 4 * 8) : 0u;
        }
        raw.low = make_u32x4(bytes[0] | bytes[1] | bytes[2] | bytes[3],
                             bytes[4] | bytes[5] | bytes[6] | bytes[7], load_u32(row.scale, 0), 0u);
#else
        // A block of 32 starts with its f16 scale. Q4_0 has its second half in the high nibbles of its first.
        int octets = KV_FORMAT == BLOCKS_Q8_0 ? 4 : 2;
        ptr block = skip(row.start, index / 4 * (2 + 8 * octets));
        int first = 1 + index % octets * 4;
        raw.low = make_u32x4(load_u16(block, first) | (load_u16(block, first + 1) << 16),
                             load_u16(block, first + 2) | (load_u16(block, first + 3) << 16),
                             load_u16(block, 0), to_u32(index % 4 / 2 * 4));
#endif
    }
    return raw;
}

FN Octet cached_values(Raw raw) {
    float scale = HAS_SCALES == 1 ? bits_float(raw.low.z) : f16_value(raw.low.z);
    Octet values;
    EACH(i, 8) {
        u32 byte = (word_of(raw.low, i / 4) >> (i % 4 * 8)) & 0xffu;
#if KV_FORMAT == SCALED_FP8
        values.at[i] = e4m3_value(byte) * scale;
#elif KV_FORMAT == BLOCKS_Q4_0
        values.at[i] = to_float(to_int((byte >> raw.low.w) & 15u) - 8) * scale;
#else
        values.at[i] = to_float(to_int(byte << 24) >> 24) * scale;
#endif
    }
    return values;
}

#define cached_pairs(raw) pack(cached_values(raw), TILE_TYPE).low
#endif
