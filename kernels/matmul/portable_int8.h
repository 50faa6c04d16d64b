// portable.k for x in int8, as linear/prepare.k leaves it. A step is X_GROUP values of k, whose products are
// summed as integers. Shared memory has four k to a line. Two more lines follow: the scales, then x's sums
// and what the weights add for each unit of those.
#include "weights/decode_bytes.h"

#define SCALE_LINE (STEP / 4)

FN void stage_x(CTX, int line, int slot, Raw x) {
    int row = slot / (STEP / 8);
    int index = slot % (STEP / 8);
    EACH(i, 2) {
        SMEM_WORD(x, line * X_PITCH + (2 * index + i) * X_PITCH + row) = word_of(x.low, i);
        if (index == 0) {
            SMEM_WORD(x, line * X_PITCH + (SCALE_LINE + i) * X_PITCH + row) = word_of(x.low, 2 + i);
        }
    }
}

FN void stage_w(CTX, int line, int slot, Fetched w) {
    EACH(lower, 2) {
        int place = w_place(slot / 32 * 16 + fragment_row(slot % 32, 2 * lower));
        EACH(f, STEP / 16) {
            SMEM_WORD(w, line * W_PITCH + (4 * f + slot % 4) * W_PITCH + place) =
                fragment_bytes(w.fragment[f], lower);
        }
        if (slot % 4 == 0) {
            Affine affine = affine_of(w.fragment[0], 0, lower);
            SMEM_WORD(w, line * W_PITCH + SCALE_LINE * W_PITCH + place) = float_bits(affine.scale);
            SMEM_WORD(w, line * W_PITCH + (SCALE_LINE + 1) * W_PITCH + place) =
                float_bits(add_scaled(0.0f, affine, BYTE_CENTRE, 0.0f, 1.0f));
        }
    }
}

FN Sums multiply_step(CTX, int line, Sums sums) {
    EACH(matrix, MATRICES) {
        int dots[ROWS * 8];
        EACH(i, ROWS * 8) { dots[i] = 0; }
        NO_UNROLL for (int first = 0; first < STEP / 4; first += 2) {
            EACH(j, 2)
                EACH(i, ROWS * 8) {
                    dots[i] =
                        dot4(OWN_X(line + first + j, i / 8), OWN_W(line + first + j, matrix, i % 8), dots[i]);
                }
        }
        EACH(i, ROWS * 8) {
            float sum = to_float(dots[i]) * bits_float(OWN_X(line + SCALE_LINE, i / 8));
            sums.octet[i / 8 * MATRICES + matrix].at[i % 8] +=
                sum * bits_float(OWN_W(line + SCALE_LINE, matrix, i % 8)) +
                bits_float(OWN_X(line + SCALE_LINE + 1, i / 8)) *
                    bits_float(OWN_W(line + SCALE_LINE + 1, matrix, i % 8));
        }
    }
    return sums;
}
