// The K best of a row. Each thread holds the best of its own octets. Each of K rounds finds the best
// of those, and only the winner reads its octets again, for the next that comes after.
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

FN u32 key_of(float value) {
    u32 bits = float_bits(value);
    u32 magnitude = bits & 0x7fffffffu;
    return magnitude > 0x7f800000u ? 0xffffffffu
           : bits == magnitude     ? 0x80000000u + magnitude
                                   : 0x80000000u - magnitude;
}

FN bool comes_before(Candidate a, Candidate b) {
    return a.key > b.key || (a.key == b.key && a.place < b.place);
}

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

FN Candidate best_of_all(CTX, Candidate best) {
    sync();
    SMEM(keys)[THREAD] = best.key;
    SMEM(places)[THREAD] = best.place;
    sync();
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

// Leaves the places of the K best in `chosen`, for every thread to read.
FN void select_best(CTX, ptr row, int width) {
    Candidate winner = candidate(0xffffffffu, -1);
    Candidate own = winner;
    for (int rank = 0; rank < K; rank++) {
        if (own.key == winner.key && own.place == winner.place) {
            own = best_after(PASS, row, width, winner);
        }
        winner = best_of_all(PASS, own);
        if (THREAD == 0) {
            SMEM(chosen)[rank] = winner.place;
        }
        sync();
    }
}

FN void store_choice(CTX, int rank, float value, int index) {
    store_float(advance(args.best, GROUP, args.best_stride, 4), rank, value, F32);
    store_u32(advance(args.indices, GROUP, args.indices_stride, 4), rank, to_u32(index));
}
