// Sorts pairs of a token and an expert by expert, and cuts each expert's run into blocks of BLOCK_M.
//
// Workgroup e handles expert e, and one more handles the ids that name none. An expert whose run starts at
// place s owns the slots from s / BLOCK_M + e up to the next expert's, which is enough for its blocks and
// needs no count but its own. A slot is (expert or -1, first place, end of the run, unused).
#define SHARED(ARRAY)                                                                                        \
    ARRAY(int, earlier, THREADS)                                                                             \
    ARRAY(int, own, THREADS)
DECLARE(SHARED)

FN int group_of(CTX, int pair) { return to_int(min(load_u32(args.ids, pair), to_u32(EXPERTS))); }

KERNEL {
    int share = CEIL_DIV(args.pairs, THREADS);
    int first = min(THREAD * share, args.pairs);
    int last = min(first + share, args.pairs);
    int earlier = 0;
    int own = 0;
    for (int pair = first; pair < last; pair++) {
        int group = group_of(PASS, pair);
        earlier += group < GROUP ? 1 : 0;
        own += group == GROUP ? 1 : 0;
    }
    SMEM(earlier)[THREAD] = earlier;
    SMEM(own)[THREAD] = own;
    sync();

    int start = 0;
    int count = 0;
    int before = 0;
    for (int thread = 0; thread < THREADS; thread++) {
        before = thread == THREAD ? count : before;
        start += SMEM(earlier)[thread];
        count += SMEM(own)[thread];
    }
    for (int pair = first; pair < last; pair++) {
        if (group_of(PASS, pair) == GROUP) {
            store_u32(args.sorted, start + before, to_u32(pair));
            before++;
        }
    }
    for (int block = THREAD; block <= (start + count) / BLOCK_M - start / BLOCK_M; block += THREADS) {
        store_u32x4(args.slots, start / BLOCK_M + GROUP + block,
                    make_u32x4(to_u32(GROUP < EXPERTS ? GROUP : -1), to_u32(start + block * BLOCK_M),
                               to_u32(start + count), 0u));
    }
}
