// The entry point of the matrix kernels. They define multiply(block, first step, end step), which waits for
// the previous launch and ends with a barrier.
//
// Usually a workgroup takes one block. Where that would leave compute units idle, the steps of all blocks
// are laid end to end and each workgroup takes args.run of them. Workgroups that share a block leave their
// sums in args.partials, and the last to arrive adds them up in the order of k.
#define STEPS max(CEIL_DIV(K, STEP), 1)

#if SPLITS
#include "dialect/arrival.h"

#define TILE_VECTORS (TILE_ELEMENTS / 4)
#define SUMS_VECTORS (TILES_M * TILES_N * TILE_VECTORS)
#define MERGE_BATCH MAX_OF(1, 16 / SUMS_VECTORS)

// A workgroup has two slots: for a block that it starts, and for one that an earlier workgroup started.
FN ptr partial_of(CTX, int group, int starter) {
    return skip(args.partials,
                16 * ((2 * group + (group == starter ? 1 : 0)) * SUMS_VECTORS * THREADS + THREAD));
}

FN void store_partial(ptr partial, Sums sums) {
    EACH(t, TILES_M * TILES_N)
        EACH(v, TILE_VECTORS) {
            store_coherent(partial, (t * TILE_VECTORS + v) * THREADS,
                           bits_of4(ELEMENT(sums.tile[t], 4 * v), ELEMENT(sums.tile[t], 4 * v + 1),
                                    ELEMENT(sums.tile[t], 4 * v + 2), ELEMENT(sums.tile[t], 4 * v + 3)));
        }
}

FN Sums add_partials(CTX, int starter, int ender) {
    Sums sums = zero_sums();
    NO_UNROLL for (int first = starter; first <= ender; first += MERGE_BATCH) {
        EACH(g, MERGE_BATCH)
            EACH(t, TILES_M * TILES_N)
                EACH(v, TILE_VECTORS) {
                    u32x4 words = load_coherent(partial_of(PASS, min(first + g, ender), starter),
                                                (t * TILE_VECTORS + v) * THREADS);
                    EACH(i, 4) {
                        ELEMENT(sums.tile[t], 4 * v + i) +=
                            g == 0 || first + g <= ender ? bits_float(word_of(words, i)) : 0.0f;
                    }
                }
    }
    return sums;
}

EARLY_KERNEL {
    int index = GROUP;
    int first = 0;
    int left = STEPS;
    if (args.run > 0) {
        index = GROUP * args.run / STEPS;
        first = GROUP * args.run % STEPS;
        left = min(args.run, args.blocks * STEPS - GROUP * args.run);
    }
    NO_UNROLL for (; left > 0; index++) {
        int count = min(left, STEPS - first);
        Block block = locate_block(PASS, index);
        Sums sums = multiply(PASS, block, first, first + count);
        bool whole = count == STEPS;
        if (!whole) {
            int starter = index * STEPS / args.run;
            int ender = (index * STEPS + STEPS - 1) / args.run;
            store_partial(partial_of(PASS, GROUP, starter), sums);
            whole = arrives_last(PASS, starter, ender - starter + 1);
            if (whole) {
                sums = add_partials(PASS, starter, ender);
            }
        }
        if (whole) {
            store_sums(PASS, block, sums);
        }
        sync();
        left -= count;
        first = 0;
    }
}
#else
EARLY_KERNEL {
    Block block = locate_block(PASS, GROUP);
    if (EXPERTS == 0 || block.row < block.end_row) {
        store_sums(PASS, block, multiply(PASS, block, 0, STEPS));
    }
}
#endif
