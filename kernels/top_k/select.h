// The K best of a row. Each thread holds the best of its own octets. In a round those that could be among the
// K read their octets again, for the next that comes after. All that beat every such successor are then
// chosen. A row with a thread for each value needs only their ranks.
#define SHARED(ARRAY)                                                                                        \
    ARRAY(u32, keys, THREADS)                                                                                \
    ARRAY(int, places, THREADS)                                                                              \
    ARRAY(int, chosen, MAX_OF(K, 1))                                                                         \
    OTHER_SHARED(ARRAY)
DECLARE(SHARED)

// `key` orders as the value does. It is 0 for no candidate.
STRUCT(Candidate) {
    u32 key;
    int place;
};

FN Candidate candidate(u32 key, int place) {
    Candidate made;
    made.key = key;
    made.place = place;
    return made;
}
#define BEFORE_ALL candidate(0xffffffffu, -1)

FN u32 key_of(float value) {
    u32 bits = float_bits(value);
    u32 magnitude = bits & 0x7fffffffu;
    return magnitude > 0x7f800000u ? 0xffffffffu
           : bits == magnitude     ? 0x80000000u + magnitude
                                   : 0x80000000u - magnitude;
}

FN bool comes_before(Candidate a, Candidate b) { return a.key == b.key ? a.place < b.place : a.key > b.key; }

FN Candidate best_after(CTX, ptr row, int width, Candidate previous) {
    Candidate best = candidate(0u, 0);
    for (int first = THREAD; first < CEIL_DIV(width, 8); first += 4 * THREADS) {
        Raw loaded[4];
        EACH(j, 4) { loaded[j] = load_raw(row, first + j * THREADS, width, X_TYPE); }
        EACH(j, 4) {
            Octet values = unpack(loaded[j], X_TYPE);
            EACH(i, 8) {
                Candidate next = candidate(key_of(values.at[i]), 8 * (first + j * THREADS) + i);
                if (next.place < width && next.key > best.key && comes_before(previous, next)) {
                    best = next;
                }
            }
        }
    }
    return best;
}

FN void publish(CTX, Candidate own) {
    sync();
    SMEM(keys)[THREAD] = own.key;
    SMEM(places)[THREAD] = own.place;
    sync();
}

FN Candidate best_of_all(CTX, Candidate best) {
    publish(PASS, best);
    for (int distance = THREADS / 2; distance > 0; distance /= 2) {
        if (THREAD < distance) {
            Candidate other = candidate(SMEM(keys)[THREAD + distance], SMEM(places)[THREAD + distance]);
            if (comes_before(other, candidate(SMEM(keys)[THREAD], SMEM(places)[THREAD]))) {
                SMEM(keys)[THREAD] = other.key;
                SMEM(places)[THREAD] = other.place;
            }
        }
        sync();
    }
    return candidate(SMEM(keys)[0], SMEM(places)[0]);
}

// How many threads' candidates come before this one's.
FN int rank_of(CTX, Candidate own) {
    publish(PASS, own);
    int rank = 0;
    for (int first = 0; first < THREADS; first += 16) {
        EACH(i, 16) {
            rank += to_int(comes_before(candidate(SMEM(keys)[first + i], SMEM(places)[first + i]), own));
        }
    }
    return rank;
}

// Leaves the places of the K best in `chosen`, for every thread to read.
FN void select_best(CTX, ptr row, int width) {
#if K == 1
    int place = best_of_all(PASS, best_after(PASS, row, width, BEFORE_ALL)).place;
    if (THREAD == 0) {
        SMEM(chosen)[0] = place;
    }
    sync();
#elif WIDTH <= THREADS
    int rank =
        rank_of(PASS, candidate(THREAD < WIDTH ? key_of(load_float(row, THREAD, X_TYPE)) : 0u, THREAD));
    if (rank < K) {
        SMEM(chosen)[rank] = THREAD;
    }
    sync();
#else
    Candidate own = best_after(PASS, row, width, BEFORE_ALL);
    for (int done = 0; done < K;) {
        int rank = done + rank_of(PASS, own);
        bool contends = own.key != 0u && rank < K;
        Candidate next = best_after(PASS, row, contends ? width : 0, own);
        bool wins = comes_before(own, best_of_all(PASS, next)) && contends;
        if (wins) {
            SMEM(chosen)[rank] = own.place;
            own = next;
        }
        done = to_int(best_of_all(PASS, candidate(wins ? to_u32(rank + 1) : 0u, 0)).key);
    }
#endif
}

FN void store_choice(CTX, int rank, float value, int index) {
    store_float(advance(args.best, GROUP, args.best_stride, 4), rank, value, F32);
    store_u32(advance(args.indices, GROUP, args.indices_stride, 4), rank, to_u32(index));
}
