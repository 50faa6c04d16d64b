// How matvec.k brings x into shared memory. A team stages one row, after its norm. Each of its threads has
// the loads for BATCH octets in flight at once. Threads past the last team repeat a row, and stage nothing.
#define ROW_MEMBER (THREAD % ROW_TEAM)
#define OWN_ROW (THREAD / ROW_TEAM % STAGED_ROWS)
#define STAGED_OCTETS (GATHERS == 1 ? CEIL_DIV(W_K, 8) : 8 * SLAB)
#define BATCH                                                                                                \
    MIN_OF(CEIL_DIV(STAGED_OCTETS, ROW_TEAM), HAS_NORM == 0 ? 6 : ROWS == 1 || THREADS <= 512 ? 2 : 1)
#define ROW_IS_ONE_BATCH (W_K <= 8 * BATCH * ROW_TEAM)

STRUCT(Batch) {
    Raw x[BATCH];
    Raw gamma[BATCH];
};

// A branch around each load would make it wait for the one before, so alignment is tested once.
FN Batch fetch_batch(CTX, ptr row, int first, bool with_gamma) {
    Batch batch;
#if HAS_NORM
    ptr gamma = args.gamma;
#else
    ptr gamma = row;
#endif
    int gamma_width = HAS_NORM == 1 && with_gamma ? W_K : 0;
    if (X_LAYOUT < PLANES && X_WIDTH % 8 == 0 && (ALIGNED == 1 || is_aligned(row)) &&
        (HAS_NORM == 0 || is_aligned(gamma))) {
        EACH(j, BATCH) {
            int index = first + j * ROW_TEAM;
            batch.x[j] = load_aligned(row, index, 8 * index < X_WIDTH, X_TYPE);
            batch.gamma[j] = load_aligned(gamma, index, HAS_NORM == 1 && 8 * index < gamma_width, F32);
        }
    } else {
        EACH(j, BATCH) {
            batch.x[j] = load_x(row, first + j * ROW_TEAM, X_WIDTH);
#if HAS_NORM
            batch.gamma[j] = load_raw(gamma, first + j * ROW_TEAM, gamma_width, F32);
#endif
        }
    }
    return batch;
}

FN float squares_in(Batch batch) {
    float squares = 0.0f;
    EACH(j, BATCH) { squares += sum_of_squares(unpack(batch.x[j], X_TYPE)); }
    return squares;
}

// The factor that gives a row a mean square of 1. `batch` is the thread's first.
FN float norm_factor(CTX, ptr row, Batch batch) {
    float squares = squares_in(batch);
    NO_UNROLL for (int first = BATCH * ROW_TEAM; first < CEIL_DIV(W_K, 8); first += 3 * BATCH * ROW_TEAM) {
        EACH(i, 3) {
            squares += squares_in(fetch_batch(PASS, row, first + i * BATCH * ROW_TEAM + ROW_MEMBER, false));
        }
    }
    return rsqrt(team_sum(PASS, squares, ROW_TEAM) / to_float(W_K) + EPS);
}

// `batch` is the thread's first of this slab. With GATHERS the whole row counts as slab 0.
FN void stage_slab(CTX, ptr row, float factor, int slab, Batch batch) {
    NO_UNROLL for (int first = 0; first < STAGED_OCTETS; first += BATCH * ROW_TEAM) {
        if (first > 0) {
            batch = fetch_batch(PASS, row, 8 * slab + first + ROW_MEMBER, true);
        }
        EACH(j, BATCH) {
            Raw x = batch.x[j];
#if HAS_NORM
            x = pack(times(unpack(x, X_TYPE), times(unpack(batch.gamma[j], F32), octet_of(factor))), F32);
#endif
            int index = first + ROW_MEMBER + j * ROW_TEAM;
            if (index < STAGED_OCTETS && THREAD < STAGED_ROWS * ROW_TEAM) {
#if GATHERS
                keep_natural(PASS, index, x, HAS_NORM == 1 ? F32 : X_TYPE);
#else
                stage_octet(PASS, STAGE_ROW(slab) + OWN_ROW, index, x, HAS_NORM == 1 ? F32 : X_TYPE);
#endif
            }
        }
    }
}
