// Where keys and values lie, and how they are read. Shared by every tier.
//
// With PAGE, the first axis of k and v counts pages and not sequences. In an 8- or 4-bit KV_FORMAT a Raw
// holds an octet's bytes in its first two words and their scale in the third, so that holding one waits for
// no load.
#include "cache/formats.h"

STRUCT(CacheRow) {
    ptr start;
    ptr scale;
    int first_channel; // With C4_VALUES a row of v starts at its pixel. -1 for other rows.
    int block_stride;
};

// Whether K and V can reach the matrix unit as they are.
#define CACHE_HOLDS_TILES (KV_FORMAT == FLOATS && KV_TYPE == TILE_TYPE)

// The index on the first axis of k and v, for a key before the work's end.
FN int page_of(CTX, Work work, int key) {
#if PAGE
    return load_int(advance(args.page_table, work.batch, args.paging[1], 4),
                    to_int(to_u32(key) / to_u32(PAGE)));
#else
    return work.batch;
#endif
}

// A page number outside the pool counts as its last.
FN CacheRow row_in(CTX, Work work, int outer, int key, bool of_values) {
#if PAGE
    outer = to_int(min(to_u32(outer), to_u32(args.paging[0] - 1)));
    key = to_int(to_u32(key) % to_u32(PAGE));
#endif
    CacheRow row;
    row.start = of_values ? AT3(args.v, args.v_strides, outer, key, work.kv_head, KV_TYPE)
                          : AT3(args.k, args.k_strides, outer, key, work.kv_head, KV_TYPE);
#if C4_VALUES
    row.start = of_values ? AT2(args.v, args.v_strides, outer, key, KV_TYPE) : row.start;
    row.first_channel = of_values ? work.kv_head * DIM_V : -1;
    row.block_stride = args.v_strides[2];
#endif
    row.scale = row.start;
#if HAS_SCALES
    row.scale = of_values ? AT3(args.v_scale, args.v_scale_strides, outer, key, work.kv_head, F32)
                          : AT3(args.k_scale, args.k_scale_strides, outer, key, work.kv_head, F32);
#endif
    return row;
}

// A key past the work's end has no page, and its row must not be read.
FN CacheRow cache_row(CTX, Work work, int key, bool of_values) {
    return row_in(PASS, work, PAGE == 0 || key < work.end_key ? page_of(PASS, work, key) : 0, key, of_values);
}

#if KV_FORMAT == FLOATS
// Octet `index` of a row of `width` values. It is zeros past the row's end, or unless `wanted`.
FN Raw load_cached(CacheRow row, int index, int width, bool wanted) {
#if C4_VALUES
    if (row.first_channel >= 0) {
        return load_span(row.start, row.first_channel + 8 * index, wanted ? width - 8 * index : 0,
                         row.block_stride, DIM_V % 4 == 0, KV_TYPE);
    }
#endif
#if ALIGNED
    return load_aligned(row.start, index, wanted && 8 * index < width, KV_TYPE);
#else
    return load_raw(row.start, index, wanted ? width : 0, KV_TYPE);
#endif
}

#define cached_values(raw) unpack(raw, KV_TYPE)
#define cached_pairs(raw) to_pairs(raw, KV_TYPE, TILE_TYPE)
#else
// Where an octet lies. A block of 32 starts with its f16 scale. Q4_0 has its second half in the high nibbles
// of its first.
#define BLOCK_OCTETS (KV_FORMAT == BLOCKS_Q8_0 ? 4 : 2)
FN ptr block_of(CacheRow row, int index) { return skip(row.start, index / 4 * (2 + 8 * BLOCK_OCTETS)); }
FN int codes_of(int index) { return index % BLOCK_OCTETS * 8; }
FN u32 nibble_of(int index) { return to_u32(index % 4 / BLOCK_OCTETS * 4); }

#if HAS_SCALES
FN ptr code_at(CacheRow row, int channel) {
#if C4_VALUES
    if (row.first_channel >= 0) {
        return channel_at(row.start, row.first_channel + channel, row.block_stride, BLOCKS, U8);
    }
#endif
    return skip(row.start, channel);
}

FN u32x2 load_codes(CacheRow row, int index, int width) {
    if (ALIGNED == 1 && (C4_VALUES == 0 || row.first_channel < 0)) {
        return load_u32x2(row.start, index);
    }
#if C4_VALUES && ALIGNED
    if (((address_bits(row.start) | to_u32(row.block_stride)) & 3u) == 0u) {
        return make_u32x2(load_u32(code_at(row, 8 * index), 0), load_u32(code_at(row, 8 * index + 4), 0));
    }
#endif
    u32 bytes[8];
    EACH(i, 8) {
        bytes[i] = 8 * index + i < width ? load_u8(code_at(row, 8 * index + i), 0) << (i % 4 * 8) : 0u;
    }
    return make_u32x2(bytes[0] | bytes[1] | bytes[2] | bytes[3], bytes[4] | bytes[5] | bytes[6] | bytes[7]);
}
#endif

FN Raw load_cached(CacheRow row, int index, int width, bool wanted) {
    Raw raw = zero_raw();
    if (wanted && 8 * index < width) {
#if HAS_SCALES
        u32x2 words = load_codes(row, index, width);
        raw.low = make_u32x4(words.x, words.y, load_u32(row.scale, 0), 0u);
#else
        ptr block = block_of(row, index);
        int first = 1 + codes_of(index) / 2;
        raw.low = make_u32x4(load_u16(block, first) | (load_u16(block, first + 1) << 16),
                             load_u16(block, first + 2) | (load_u16(block, first + 3) << 16),
                             load_u16(block, 0), nibble_of(index));
#endif
    }
    return raw;
}

// One byte of a word, less `zero`. Placing it in the mantissa of 2^23 is faster than converting it.
FN float byte_less(u32 word, int byte, float zero) {
#ifdef HAS_PERMUTE_BYTES
    u32 bits = permute_bytes(word, 0x4b000000u, 0x7440u + to_u32(byte));
#else
    u32 bits = ((word >> (8 * byte)) & 0xffu) | 0x4b000000u;
#endif
    EXACT float value = bits_float(bits) - (8388608.0f + zero);
    return value;
}

FN Octet cached_values(Raw raw) {
    float scale = HAS_SCALES == 1 ? bits_float(raw.low.z) : f16_value(raw.low.z);
    Octet values;
    EACH(i, 8) {
        u32 word = word_of(raw.low, i / 4);
#if KV_FORMAT == SCALED_FP8
        u32 pair = e4m3_pair(i % 2 == 0 ? word << 8 : word);
        values.at[i] = (i % 4 < 2 ? f16_value(pair) : f16_high_value(pair)) * (E4M3_FACTOR * scale);
#elif KV_FORMAT == BLOCKS_Q4_0
        values.at[i] = byte_less((word >> raw.low.w) & 0x0f0f0f0fu, i % 4, 8.0f) * scale;
#else
        values.at[i] = byte_less(word ^ 0x80808080u, i % 4, 128.0f) * scale;
#endif
    }
    return values;
}

#define cached_pairs(raw) pack(cached_values(raw), TILE_TYPE).low
#endif
