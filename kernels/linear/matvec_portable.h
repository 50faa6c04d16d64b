// matvec.k without the matrix unit. A thread sums its own columns of two rows of weights.
STRUCT(Sums) {
    float at[ROWS * 2];
};

FN Sums zero_sums() {
    Sums sums;
    EACH(i, ROWS * 2) { sums.at[i] = 0.0f; }
    return sums;
}

#if X_GROUP
#include "weights/decode_bytes.h"

// x is in int8, as prepare.k leaves it.
FN void stage_octet(CTX, int row, int index, Raw x, int type) {
    SMEM(tiles)[row * SLAB_PITCH + index] = x.low;
}

FN Sums multiply_chunk(CTX, Sums sums, Chunk chunk, int first_row, int index) {
    EACH(group, 64 / X_GROUP) {
        int first = group * X_GROUP / 16;
        EACH(lower, 2) {
            Affine affine = affine_of(fragment_of(chunk, first), 0, lower);
            u32 bytes[X_GROUP / 16];
            EACH(f, X_GROUP / 16) { bytes[f] = fragment_bytes(fragment_of(chunk, first + f), lower); }
            EACH(row, ROWS) {
                int dot = 0;
                u32x4 x;
                EACH(f, X_GROUP / 16) {
                    x = SMEM(
                        tiles)[(first_row + row) * SLAB_PITCH + 8 * index + 2 * (first + f) + MEMBER % 4 / 2];
                    dot = dot4(bytes[f], MEMBER % 2 == 0 ? x.x : x.y, dot);
                }
                sums.at[2 * row + lower] =
                    add_scaled(sums.at[2 * row + lower], affine, BYTE_CENTRE, to_float(dot) * bits_float(x.z),
                               0.25f * bits_float(x.w));
            }
        }
    }
    return sums;
}
#else
// The four columns that a lane has in a fragment lie side by side.
FN void stage_octet(CTX, int row, int index, Raw x, int type) {
    Octet values = unpack(x, type);
    EACH(i, 8) {
        SMEM_WORD(slab, row * SLAB * 64 + index / 2 * 16 + i / 2 * 4 + index % 2 * 2 + i % 2) =
            float_bits(values.at[i]);
    }
}

// Where a group is whole fragments, its metadata is applied to sums rather than to weights.
#if W_PLANES && W_METAS == 1
#define GROUP_FRAGMENTS (W_COMMON_GROUP % 64 == 0 ? 4 : W_COMMON_GROUP % 32 == 0 ? 2 : 1)

FN Octet factors_of(Fragment fragment) {
    Octet values;
    EACH(e, 8) { values.at[e] = code_value(fragment, e); }
    return values;
}

FN float add_group(float total, Fragment first, int lower, float with_codes, float with_ones) {
    return add_scaled(total, affine_of(first, 0, lower), 0, with_codes, with_ones);
}
#else
#define GROUP_FRAGMENTS 4

FN Octet factors_of(Fragment fragment) { return fragment_floats(fragment); }
FN float add_group(float total, Fragment first, int lower, float sum, float with_ones) { return total + sum; }
#endif

FN Sums multiply_chunk(CTX, Sums sums, Chunk chunk, int first_row, int index) {
    EACH(group, 4 / GROUP_FRAGMENTS) {
        Sums own = zero_sums();
        float ones[ROWS];
        EACH(row, ROWS) { ones[row] = 0.0f; }
        EACH(step, GROUP_FRAGMENTS) {
            int f = group * GROUP_FRAGMENTS + step;
            Octet factors = factors_of(fragment_of(chunk, f));
            EACH(row, ROWS) {
                u32x4 x = SMEM(slab)[(first_row + row) * SLAB * 16 + 16 * index + 4 * f + MEMBER % 4];
                EACH(e, 8) {
                    own.at[2 * row + e / 2 % 2] += factors.at[e] * bits_float(word_of(x, e / 4 * 2 + e % 2));
                }
                EACH(i, 4) { ones[row] += bits_float(word_of(x, i)); }
            }
        }
        EACH(i, 2 * ROWS) {
            sums.at[i] = add_group(sums.at[i], fragment_of(chunk, group * GROUP_FRAGMENTS), i % 2, own.at[i],
                                   ones[i / 2]);
        }
    }
    return sums;
}
#endif

// Four threads hold parts of each sum. Without subgroups each publishes its own.
FN void publish_sums(CTX, Sums sums) {
    EACH(i, ROWS * 2) {
        float sum = team_sum(PASS, sums.at[i], 4 / CREW_PARTS);
        if (MEMBER % 4 < CREW_PARTS) {
            SMEM(partial)
            [((CREW * CREW_PARTS + MEMBER % 4) * ROWS + i / 2) * 16 + i % 2 * 8 + MEMBER / 4] = sum;
        }
    }
}
