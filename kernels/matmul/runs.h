// The entry point of the matrix kernels. They define multiply(block, first step, end step), which waits for
// the previous launch and ends with a barrier.
//
// Each of the first args.whole workgroups takes one block. Where more of that would leave compute units idle,
// the steps of the other blocks are laid end to end, args.span for each, and each workgroup takes args.run of
// them. A span may end in steps that do not exist, so that no run crosses into the next block. Workgroups
// that share a block leave their sums in args.partials, and the last to arrive adds them up in the order of
// k.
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

FN Sums add_partials(CTX, Sums sums, int starter, int from, int ender) {
    NO_UNROLL for (int first = from; first <= ender; first += MERGE_BATCH) {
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
    int group = GROUP - args.whole;
    int index = group;
    int first = 0;
    int span = STEPS;
    int left = span;
    if (group >= 0) {
        span = args.span;
        index = group * args.run / span;
        first = group * args.run % span;
        left = min(args.run, (args.blocks - args.whole) * span - group * args.run);
    }
    NO_UNROLL for (; left > 0; index++) {
        int count = min(left, span - first);
        Block block = locate_block(PASS, args.whole + index);
        Sums sums = multiply(PASS, block, first, min(first + count, STEPS));
        bool complete = count == span;
        if (!complete) {
            int starter = index * span / args.run;
            int ender = (index * span + span - 1) / args.run;
            // A run that crosses ends with the start of a block, whose rest is often long done.
            complete =
                group == starter && count < args.run && others_have_arrived(PASS, starter, ender - starter);
            int from = starter + 1;
            if (!complete) {
                store_partial(partial_of(PASS, group, starter), sums);
                complete = arrives_last(PASS, starter, ender - starter + 1);
                sums = zero_sums();
                from = starter;
            }
            if (complete) {
                sums = add_partials(PASS, sums, starter, from, ender);
            }
        }
        if (complete) {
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
