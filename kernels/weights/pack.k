// Rearranges a checkpoint's weights into layout.h. Bits are moved, never converted.
// A thread writes one lane of one chunk, and a share of its tile's planes. An importer defines
// source_code(row, column) and, if the format has planes, source_field(plane, row, group).
DECLARE(NO_SHARED)
#include "weights/layout.h"

#define TILE_THREADS (32 * W_CHUNKS)
#define SOURCE(row) advance(args.source, row, args.pitches[0], 1)
#define SCALES(row) advance(args.scales, row, args.pitches[1], 1)
#define ZEROS(row) advance(args.zeros, row, args.pitches[2], 1)
#define OFFSETS(row) advance(args.offsets, row, args.pitches[3], 1)

// Field `index` of a stream of fields up to 8 bits wide, which start at the lowest bit of each byte.
FN u32 stream_field(ptr bytes, int index, int bits) {
    int first = index / 8 * bits + index % 8 * bits / 8;
    int shift = index % 8 * bits % 8;
    u32 both = load_u8(bytes, first) | (shift + bits > 8 ? load_u8(bytes, first + 1) << 8 : 0u);
    return (both >> shift) & to_u32((1 << bits) - 1);
}

// The same for a stream that runs down a column of words, `pitch` bytes apart.
FN u32 column_field(ptr words, int pitch, int column, int index, int bits) {
    ptr row = advance(words, index / 32 * bits + index % 32 * bits / 32, pitch, 1);
    int shift = index % 32 * bits % 32;
    u32 both = (load_u32(row, column) >> shift) |
               (shift + bits > 32 ? load_u32(skip(row, pitch), column) << (32 - shift) : 0u);
    return both & to_u32((1 << bits) - 1);
}

#if defined(IMPORT_PLAIN)
#include "weights/import_plain.h"
#elif defined(IMPORT_GGUF)
#include "weights/import_gguf.h"
#elif defined(IMPORT_GPTQ)
#include "weights/import_gptq.h"
#elif defined(IMPORT_ROW_STREAMS)
#include "weights/import_row_streams.h"
#else
#include "weights/import_mnn.h"
#endif

// Padding repeats the last row, and the last column of quantized weights. It meets zeros or is dropped.
FN u32 padded_code(CTX, int row, int column) {
    int source = min(column, W_K - 1);
#if W_PERMUTED
    source = load_int(args.order, source);
#endif
    return W_CODE != CODE_FLOAT || column < W_K ? source_code(PASS, min(row, args.n - 1), source) : 0u;
}

// Word `word` of the part that is `bits` wide and starts at bit `from` of each code.
FN u32 part_word(CTX, int tile, int chunk, int lane, int word, int bits, int from) {
    u32 packed = 0u;
    NO_UNROLL for (int i = word * 32 / bits; i < (word + 1) * 32 / bits; i++) {
        u32 code = padded_code(PASS, 16 * tile + fragment_row(lane, i % 8),
                               64 * chunk + i / 8 * 16 + fragment_column(lane, i % 8));
        packed |= ((code >> from) & (0xffffffffu >> (32 - bits))) << SHIFT_OF(i / 8, i % 8, bits);
    }
    return packed;
}

FN void pack_codes(CTX, int tile, int chunk, int lane) {
    ptr target = skip(weight_tile(args.result, tile), chunk * 128 * W_BITS);
    NO_UNROLL for (int word = 0; word < LOW_BITS; word++) {
        store_u32(target, LOW_PLACE(word, lane), part_word(PASS, tile, chunk, lane, word, LOW_BITS, 0));
    }
#if HIGH_BITS
    NO_UNROLL for (int word = 0; word < HIGH_BITS; word++) {
        store_u32(target, HIGH_PLACE(word, lane),
                  part_word(PASS, tile, chunk, lane, word, HIGH_BITS, LOW_BITS));
    }
#endif
}

#if W_PLANES
FN void pack_plane(CTX, int tile, int p, int first) {
    int per_half = PLANE_SPAN(p) / PLANE_GROUP(p);
    for (int word = first; word < PLANE_PLACE(p, CEIL_DIV(64 * W_CHUNKS, PLANE_SPAN(p)), 0);
         word += TILE_THREADS) {
        int place = word / PLANE_WORDS(p);
        u32 packed = 0u;
        NO_UNROLL for (int i = 0; i < 32 / PLANE_BITS(p); i++) {
            int lower = PLANE_WORDS(p) == 2 ? word % 2 : i / per_half;
            int group = min(place / 8 * per_half + i % per_half, (W_K - 1) / PLANE_GROUP(p));
            packed |= source_field(PASS, p, min(16 * tile + 8 * lower + place % 8, args.n - 1), group)
                      << (i * PLANE_BITS(p));
        }
        store_u32(weight_tile(args.result, tile), PLANE_START(p) + word, packed);
    }
}
#endif

KERNEL {
    int chunks = GROUP * (THREADS / 32) + THREAD / 32;
    int tile = chunks / W_CHUNKS;
    int first = chunks % W_CHUNKS * 32 + THREAD % 32;
    if (tile >= CEIL_DIV(args.n, 16)) {
        return;
    }
    pack_codes(PASS, tile, chunks % W_CHUNKS, THREAD % 32);
#if W_PLANES
    EACH(p, W_PLANES) { pack_plane(PASS, tile, p, first); }
#endif
#if W_PERMUTED
    for (int column = first; tile == 0 && column < W_TILE_BYTES / 4; column += TILE_THREADS) {
        store_u32(column_order(args.result, args.n), column,
                  column < W_K ? load_u32(args.order, column) : 0u);
    }
#endif
}
