// matvec.k on the matrix unit, which needs TILE_REGISTERS: weights are decoded straight into operand A, and
// the rows of x, at most 8, are the first columns of operand B.
#include "dialect/tile.h"

#define Sums TileC
FN Sums zero_sums() { return tile_filled(0.0f); }

// A lane finds its pairs for two fragments in one u32x4.
FN void stage_octet(CTX, int row, int index, Raw x, int type) {
    u32x4 pairs = to_pairs(x, type, TILE_TYPE);
    EACH(i, 4) {
        SMEM_WORD(tiles, 4 * (row * SLAB_PITCH + index / 4 * 4 + i) + index % 4) = word_of(pairs, i);
    }
}

FN Sums multiply_chunk(CTX, Sums sums, Chunk chunk, int index) {
    EACH(side, 2) {
        u32x4 x = SMEM(tiles)[MEMBER / 4 % ROWS * SLAB_PITCH + 8 * index + 4 * side + MEMBER % 4];
        EACH(f, 2) {
            TileB b = tile_b_of(make_u32x4(word_of(x, 2 * f), word_of(x, 2 * f + 1), 0u, 0u));
            sums = tile_mma(tile_a_of(fragment_pairs(fragment_of(chunk, 2 * side + f))), b, sums);
        }
    }
    return sums;
}

FN void publish_sums(CTX, Sums sums) {
    EACH(i, 4) {
        int row = fragment_column(MEMBER, i);
        if (row < ROWS) {
            SMEM(partial)[(CREW * ROWS + row) * 16 + fragment_row(MEMBER, i)] = ELEMENT(sums, i);
        }
    }
}
