// The entry point of the kernels that multiply blocks. They define multiply(block, first step, end step),
// which waits for the previous launch and ends with a barrier, and SUM(sums, i) for a thread's SUM_COUNT
// sums.
//
// Each of the first args.whole workgroups takes one block. Where more of that would leave compute units idle,
// the steps of the other blocks are laid end to end, args.span for each, and each workgroup takes args.run of
// them. A span may end in steps that do not exist, so that no run crosses into the next block. Workgroups
// that share a block leave their sums in args.partials, and the last to arrive adds them up in the order of
// k.
#define STEPS max(CEIL_DIV(K, STEP), 1)

#if SPLITS
#include "dialect/arrival.h"

#define SUMS_VECTORS (SUM_COUNT / 4)
#define MERGE_BATCH MAX_OF(1, 16 / SUMS_VECTORS)

// A workgroup has two slots: for a block that it starts, and for one that an earlier workgroup started.
FN ptr partial_of(CTX, int group, int starter) {
    return skip(args.partials,
                16 * ((2 * group + (group == starter ? 1 : 0)) * SUMS_VECTORS * THREADS + THREAD));
}

FN void store_partial(ptr partial, Sums sums) {
    EACH(v, SUMS_VECTORS) {
        store_coherent(
            partial, v * THREADS,
            bits_of4(SUM(sums, 4 * v), SUM(sums, 4 * v + 1), SUM(sums, 4 * v + 2), SUM(sums, 4 * v + 3)));
    }
}

FN Sums add_partials(CTX, Sums sums, int starter, int from, int ender) {
    NO_UNROLL for (int first = from; first <= ender; first += MERGE_BATCH) {
        EACH(g, MERGE_BATCH)
            EACH(v, SUMS_VECTORS) {
                u32x4 words = load_coherent(partial_of(PASS, min(first + g, ender), starter), v * THREADS);
                EACH(i, 4) {
                    SUM(sums, 4 * v + i) +=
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
    // PoCL 3.1 miscompiles a branch with barriers in it, so the portable tier skips empty blocks itself.
    if (EXPERTS == 0 || HAS_TILE == 0 || block.row < block.end_row) {
        store_sums(PASS, block, multiply(PASS, block, 0, STEPS));
    }
}
#endif
