// Lets the last of several workgroups finish their common work. None waits for another. Needs HAS_ORDERING,
// ARRAY(int, arrivals, 1) among the shared arrays, and the stream's counters as args.counters.

// Adds `arriving` to a counter, and says whether it has then reached `expected`. If so it is 0 again.
FN bool count_arrival(CTX, int counter, int arriving, int expected) {
    sync_memory();
    if (THREAD == 0) {
        int arrivals = count_up(args.counters, counter, arriving) + arriving;
        SMEM(arrivals)[0] = arrivals;
        if (arrivals == expected) {
            reset_count(args.counters, counter);
        }
    }
    sync_memory();
    return SMEM(arrivals)[0] == expected;
}

// True in the workgroup that arrives last, which can then load_coherent what all stored with store_coherent.
FN bool arrives_last(CTX, int counter, int expected) { return count_arrival(PASS, counter, 1, expected); }

// If this is true the workgroup is the last without arriving, so it need store nothing for the others.
FN bool others_have_arrived(CTX, int counter, int others) { return count_arrival(PASS, counter, 0, others); }
