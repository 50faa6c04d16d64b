// Packed weights: the one layout that every kernel reads, whatever the format.
//
// A matrix is a run of tiles of 16 rows, W_TILE_BYTES each. A tile holds its codes, then its planes.
// - Codes come in chunks of 64 columns. A chunk is four 16 x 16 fragments (see fragment.h), so a lane has 16
//   pairs of codes in it. A code is cut into a low and a high part whose widths are powers of two. Each part
//   of a pair sits at the same place in the two halves of a word, so that one mask gets both. A chunk holds
//   the low parts as [run of up to 4 words][lane], then the high parts likewise. A word of high parts
//   interleaves those of several low words, as far apart as they are there, so that one shift serves several.
// - A plane has one value for each group of columns of each row: scales, zeros and so on. A word holds rows
//   r and r + 8 in its two halves, for as many groups as fit: [span of groups][r]. An f32 takes a word.
// Rows and columns past the matrix hold finite values.
#include "dialect/fragment.h"

#define CODE_FLOAT 0
#define CODE_INTEGER 1
#define CODE_E4M3 2
#define CODE_E2M1 3
#define CODE_IQ4_TABLE 4
// After F32, F16 and BF16:
#define FIELD_UNSIGNED 3
#define FIELD_SIGNED 4
#define FIELD_EXPONENT 5

#if W_BITS == 3
#define LOW_BITS 2
#elif W_BITS == 5 || W_BITS == 6
#define LOW_BITS 4
#else
#define LOW_BITS W_BITS
#endif
#define HIGH_BITS (W_BITS - LOW_BITS)
#define W_CHUNKS CEIL_DIV(W_K, 64)

#define BOTH(bits) (to_u32(bits) * 0x00010001u)
#define MASK_OF(bits) to_u32((1 << (bits)) - 1)
FN int quotient(int value, int divisor) { return to_int(to_u32(value) / to_u32(divisor)); }
FN int modulo(int value, int divisor) { return to_int(to_u32(value) % to_u32(divisor)); }

// A part that is `bits` wide has that many words in a lane. These find element e of fragment f in them.
#define WORD_OF(f, e, bits) ((bits) == 32 ? 8 * (f) + (e) : (4 * (f) + (e) / 2) * (bits) / 16)
#define SHIFT_OF(f, e, bits) ((bits) == 32 ? 0 : (4 * (f) + (e) / 2) * (bits) % 16 + (e) % 2 * 16)
#define LOWS_IN_HIGH (LOW_BITS / MAX_OF(HIGH_BITS, 1))
#define HIGH_SHIFT_OF(f, e) (SHIFT_OF(f, e, LOW_BITS) + WORD_OF(f, e, LOW_BITS) % LOWS_IN_HIGH * HIGH_BITS)
// In words from the start of a chunk, for word `word` of a part.
#define LOW_PLACE(word, lane) ((word) / 4 * 128 + (lane) * MIN_OF(LOW_BITS, 4) + (word) % 4)
#define HIGH_PLACE(word, lane) (32 * LOW_BITS + (lane) * HIGH_BITS + (word))

// PLANE_SPAN(p) is the columns that one word of plane p covers.
#define PLANE_WORDS(p) (1 + PLANE_BITS(p) / 32)
#define PLANE_PLACE(p, span, row) (((span) * 8 + (row)) * PLANE_WORDS(p))

FN ptr weight_tile(ptr weights, int tile) { return advance(weights, tile, W_TILE_BYTES, 1); }

// For a permuted matrix of n rows: which column of the checkpoint each packed column is, as i32.
FN ptr column_order(ptr weights, int n) { return weight_tile(weights, CEIL_DIV(n, 16)); }

// The bound keeps weights that were never packed from sending a kernel outside a row.
FN int source_column(ptr weights, int n, int column) {
    return to_int(min(load_u32(column_order(weights, n), column), to_u32(W_K - 1)));
}
