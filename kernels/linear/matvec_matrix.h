// matvec.k on the matrix unit, which needs TILE_REGISTERS. Weights are decoded straight into operand A.
//
// Columns 0 to 3 of operand B are the rows of x over the first half of a chunk, and columns 4 to 7 over the
// second; columns 8 to 15 likewise have rows 4 to 7. Each half of the weights is multiplied by that one B,
// and a lane keeps the sums of the half that its columns belong to. So it applies the metadata of one half
// only, and to sums rather than to weights.
#include "dialect/tile.h"

STRUCT(Sums) {
    float at[8];
};

FN Sums zero_sums() {
    Sums sums;
    EACH(i, 8) { sums.at[i] = 0.0f; }
    return sums;
}

// A lane finds its pairs for two fragments in one u32x4.
FN void stage_octet(CTX, int row, int index, Raw x, int type) {
    u32x4 pairs = to_pairs(x, type, TILE_TYPE);
    EACH(i, 4) {
        SMEM_WORD(tiles, 4 * (row * SLAB_PITCH + index / 4 * 4 + i) + index % 4) = word_of(pairs, i);
    }
}

// Computing IQ4_NL's values takes longer than reading their codes. With SHARED_TABLE, half of them are looked
// up instead: shared memory has operand A's word for each pair of codes.
#define LOOKS_UP (SHARED_TABLE && W_CODE == CODE_IQ4_TABLE)
FN void fill_pairs(CTX) {
#if LOOKS_UP
    for (int i = THREAD; i < 256; i += THREADS) {
        Fragment fragment;
        fragment.low[0] = to_u32(i % 16) | to_u32(i / 16) << 16;
        SMEM(pairs)[i] = BARE_PAIR(fragment, 0);
    }
#endif
}

FN TileA operand_of(CTX, Chunk chunk, int f) {
    u32x4 pairs = fragment_pairs(fragment_of(chunk, f));
#if LOOKS_UP
    u32 codes = (chunk.low[f] & 0x0f0fu) | ((chunk.low[f] >> 12) & 0xf0f0u);
    pairs.x = SMEM(pairs)[codes & 0xffu];
    pairs.z = SMEM(pairs)[codes >> 8];
#endif
    return tile_a_of(pairs);
}

#define SCALINGS (SCALES_SUMS == 1 ? CHUNK_METAS : 1)

// A lane has sums for OWN_ROWS rows of x, each with its upper and its lower row of weights.
#define OWN_ROWS CEIL_DIV(ROWS, 2)
#define ELEMENT_OF(lower, own) ((own) / 2 * 4 + 2 * (lower) + (own) % 2)

FN u32x4 staged_pairs(CTX, int row, int index) {
    return SMEM(tiles)[row * SLAB_PITCH + 8 * index + MEMBER / 16 * 4 + MEMBER % 4];
}

FN Sums multiply_chunk(CTX, Sums sums, Chunk chunk, int first_row, int index) {
    u32x4 x = staged_pairs(PASS, first_row + MEMBER / 4 % MIN_OF(ROWS, 4), index);
    u32x4 more =
        ROWS > 4 ? staged_pairs(PASS, first_row + 4 + MEMBER / 4 % 4, index) : make_u32x4(0u, 0u, 0u, 0u);
    u32 one = pack_pair(1.0f, 1.0f, TILE_TYPE);
    EACH(scaling, SCALINGS) {
        TileC first = tile_filled(0.0f);
        TileC second = first;
        TileC ones = first;
        EACH(step, 2 / SCALINGS) {
            int f = scaling + step;
            TileB b = tile_b_of(make_u32x4(word_of(x, 2 * f), word_of(x, 2 * f + 1), word_of(more, 2 * f),
                                           word_of(more, 2 * f + 1)));
            first = tile_mma(operand_of(PASS, chunk, f), b, first);
            second = tile_mma(operand_of(PASS, chunk, 2 + f), b, second);
            // Only the upper rows sum x. With ones in all of them, NVRTC spills f32 scales and offsets.
            ones = tile_mma(tile_a_of(make_u32x4(one, 0u, one, 0u)), b, ones);
        }
        EACH(lower, 2) {
#if SCALES_SUMS
            Affine affine = affine_of(fragment_of(chunk, scaling), 0, lower);
#endif
            EACH(own, OWN_ROWS) {
                int i = ELEMENT_OF(lower, own);
                float sum = MEMBER % 4 < 2 ? ELEMENT(first, i) : ELEMENT(second, i);
#if SCALES_SUMS
                sums.at[i] = add_scaled(sums.at[i], affine, BARE_CENTRE, BARE_UNIT(lower) * sum,
                                        ELEMENT(ones, ELEMENT_OF(0, own)));
#else
                sums.at[i] += sum;
#endif
            }
        }
    }
    return sums;
}

FN void publish_sums(CTX, Sums sums) {
    EACH(lower, 2)
        EACH(own, OWN_ROWS) {
            float sum = sums.at[ELEMENT_OF(lower, own)];
            sum += shuffle_xor(sum, 2);
            int row = own / 2 * 4 + MEMBER % 4 * 2 + own % 2;
            if (MEMBER % 4 < 2 && row < ROWS) {
                SMEM(partial)[(CREW * ROWS + row) * 16 + fragment_row(MEMBER, 2 * lower)] = sum;
            }
        }
}
