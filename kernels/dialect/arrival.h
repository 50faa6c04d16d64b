// Lets the last of several workgroups finish their common work. None waits for another. Needs HAS_ORDERING,
// ARRAY(int, arrivals, 1) among the shared arrays, and the stream's counters as args.counters.

// True in the workgroup that arrives last, which can then load_coherent what all stored with store_coherent.
FN bool arrives_last(CTX, int counter, int expected) {
    sync_memory();
    if (THREAD == 0) {
        device_fence();
        int arrivals = count_up(args.counters, counter) + 1;
        device_fence();
        SMEM(arrivals)[0] = arrivals;
        if (arrivals == expected) {
            reset_count(args.counters, counter);
        }
    }
    sync_memory();
    return SMEM(arrivals)[0] == expected;
}
