// Rearranges a checkpoint's weights into layout.h, or with UNPACK back again. Bits are moved, never
// converted. A thread takes one lane of one chunk, and a share of its tile's planes. An importer says where a
// container keeps things, in the manner of bits.h: move_code(row, column) and, for planes, move_field(plane,
// row, group).
DECLARE(NO_SHARED)
#include "weights/layout.h"

#define TILE_THREADS (32 * W_CHUNKS)
#define CODES(row) advance(args.codes, row, args.pitches[0], 1)
#define SCALES(row) advance(args.scales, row, args.pitches[1], 1)
#define ZEROS(row) advance(args.zeros, row, args.pitches[2], 1)
#define OFFSETS(row) advance(args.offsets, row, args.pitches[3], 1)

#if defined(IMPORT_GGUF)
#include "weights/gguf.h"
FN u32 move_field(CTX, int p, int row, int group, u32 value) {
    return move_row_field(CODES(row), p, group * PLANE_GROUP(p), value);
}
#else
#include "weights/bits.h"
#endif
#if defined(IMPORT_PLAIN)
#include "weights/import_plain.h"
#elif defined(IMPORT_GPTQ)
#include "weights/import_gptq.h"
#elif defined(IMPORT_ROW_STREAMS)
#include "weights/import_row_streams.h"
#elif defined(IMPORT_MNN)
#include "weights/import_mnn.h"
#endif

// A lane moves its codes in units: single f32, or else pairs in the halves of a word.
#define UNIT_CODES (W_BITS == 32 ? 1 : 2)
#define UNIT_MASK(bits) ((bits) == 32 ? 0xffffffffu : BOTH(MASK_OF((bits) % 32)))

// Padding is not written back. It is 0, but for a row's codes, which repeat its last and so stay as finite.
FN u32 move_unit(CTX, int row, int column, u32 unit) {
    u32 found = 0u;
#if defined(IMPORT_GGUF)
    if (row < args.n && column < W_K) {
        found = move_row_pair(CODES(row), column, unit);
    }
#else
    NO_UNROLL for (int e = 0;
                   e < UNIT_CODES && row < args.n && (column + e < W_K || (UNPACK == 0 && W_PLANES > 0));
                   e++) {
        int source = min(column + e, W_K - 1);
#if HAS_ORDER
        source = load_int(args.order, source);
#elif W_PERMUTED
        source = source_column(args.tiles, args.n, source);
#endif
        u32 mask = 0xffffffffu >> (32 - W_BITS);
        found |= (move_code(PASS, row, source, (unit >> (16 * e)) & mask) & mask) << (16 * e);
    }
#endif
    return found;
}

FN u32 word_to_move(ptr words, int i) { return UNPACK == 1 ? load_u32(words, i) : 0u; }

FN void keep_moved(ptr words, int i, u32 word) {
    if (UNPACK == 0) {
        store_u32(words, i, word);
    }
}

// The high parts of all a lane's codes fit in two words.
FN void move_codes(CTX, int tile, int chunk, int lane) {
    ptr words = skip(weight_tile(args.tiles, tile), chunk * 128 * W_BITS);
    NO_UNROLL for (int part = 0; part < MAX_OF(HIGH_BITS, 1); part++) {
        u32 high = HIGH_BITS > 0 ? word_to_move(words, HIGH_PLACE(part, lane)) : 0u;
        NO_UNROLL for (int word = part * LOWS_IN_HIGH; word < (part + 1) * LOWS_IN_HIGH; word++) {
            u32 low = word_to_move(words, LOW_PLACE(word, lane));
            NO_UNROLL for (int i = word * 32 / LOW_BITS; i < (word + 1) * 32 / LOW_BITS; i += UNIT_CODES) {
                int low_shift = SHIFT_OF(i / 8, i % 8, LOW_BITS);
                int high_shift = HIGH_SHIFT_OF(i / 8, i % 8);
                u32 unit = move_unit(PASS, 16 * tile + fragment_row(lane, i % 8),
                                     64 * chunk + i / 8 * 16 + fragment_column(lane, i % 8),
                                     ((low >> low_shift) & UNIT_MASK(LOW_BITS)) |
                                         ((high >> high_shift) & UNIT_MASK(HIGH_BITS)) << (LOW_BITS % 32));
                if (UNPACK == 0) {
                    low |= (unit & UNIT_MASK(LOW_BITS)) << low_shift;
                    high |= ((unit >> (LOW_BITS % 32)) & UNIT_MASK(HIGH_BITS)) << high_shift;
                }
            }
            keep_moved(words, LOW_PLACE(word, lane), low);
        }
        if (HIGH_BITS > 0) {
            keep_moved(words, HIGH_PLACE(part, lane), high);
        }
    }
}

#if W_PLANES
FN void move_plane(CTX, int tile, int p, int first) {
    ptr words = skip(weight_tile(args.tiles, tile), 4 * PLANE_START(p));
    int per_half = PLANE_SPAN(p) / PLANE_GROUP(p);
    for (int word = first; word < PLANE_PLACE(p, CEIL_DIV(64 * W_CHUNKS, PLANE_SPAN(p)), 0);
         word += TILE_THREADS) {
        int place = word / PLANE_WORDS(p);
        u32 given = word_to_move(words, word);
        u32 found = 0u;
        NO_UNROLL for (int i = 0; i < 32 / PLANE_BITS(p); i++) {
            int row = 16 * tile + 8 * (PLANE_WORDS(p) == 2 ? word % 2 : i / per_half) + place % 8;
            int group = place / 8 * per_half + i % per_half;
            if (row < args.n && group <= (W_K - 1) / PLANE_GROUP(p)) {
                u32 value = (given >> (i * PLANE_BITS(p))) & (0xffffffffu >> (32 - PLANE_BITS(p)));
                found |= move_field(PASS, p, row, group, value) << (i * PLANE_BITS(p));
            }
        }
        keep_moved(words, word, found);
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
    move_codes(PASS, tile, chunks % W_CHUNKS, THREAD % 32);
#if W_PLANES
    EACH(p, W_PLANES) { move_plane(PASS, tile, p, first); }
#endif
#if HAS_ORDER
    for (int column = first; tile == 0 && column < W_TILE_BYTES / 4; column += TILE_THREADS) {
        store_u32(column_order(args.tiles, args.n), column, column < W_K ? load_u32(args.order, column) : 0u);
    }
#endif
}
