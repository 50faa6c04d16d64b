// Attention with an online softmax in f32 arithmetic, on any device. It walks the keys THREADS at a time:
// a thread scores one key against all rows, a team turns one row's scores into weights, and then a thread
// adds every SLICES-th value to one octet of all rows. K and V go straight from memory to registers.
#define SCORE_PITCH (KEYS + 4)
#define ROW_TEAM (THREADS / ROWS)
#define SLICES (THREADS / VALUE_OCTETS)
#define SHARED(ARRAY)                                                                                        \
    ARRAY(float, q, ROWS * CEIL_DIV(DIM, 8) * 8)                                                             \
    ARRAY(float, scores, MAX_OF(ROWS * SCORE_PITCH, 8 * THREADS))                                            \
    ARRAY(int, seen, KEYS)                                                                                   \
    ARRAY(float, team, THREADS)                                                                              \
    ARRAY(float, staged, MAX_OF(STAGED_HEAD * THREADS / HEAD_TEAM, 1))                                       \
    ARRAY(float, factors, ROWS)                                                                              \
    ARRAY(float, tops, ROWS)                                                                                 \
    ARRAY(float, totals, ROWS)                                                                               \
    ARRAY(u32x2, findings, 32)                                                                               \
    ARRAY(int, arrivals, 1)
DECLARE(SHARED)
#include "attention/work.h"
#include "dialect/team.h"

#include "attention/findings.h"
#include "attention/finish.h"
#include "attention/splits.h"

// This many loads of K or V are in flight in each thread.
#define LOADS 4

STRUCT(Sums) {
    Octet row[ROWS];
};

// Rotated rows are there already, and only their padding and the rows past them have to be filled.
FN void stage_queries(CTX, Work work) {
    for (int item = THREAD; item < ROWS * KEY_OCTETS; item += THREADS) {
#if HAS_ROTATION
        EACH(i, 8) {
            if (item / KEY_OCTETS >= work.rows || item % KEY_OCTETS * 8 + i >= DIM) {
                SMEM(q)[8 * item + i] = 0.0f;
            }
        }
#else
        Octet values = unpack(load_query(PASS, work, item / KEY_OCTETS, item % KEY_OCTETS), Q_TYPE);
        EACH(i, 8) { SMEM(q)[8 * item + i] = values.at[i]; }
#endif
    }
}

FN void score_key(CTX, Work work, int key) {
    float products[ROWS];
    EACH(row, ROWS) { products[row] = 0.0f; }
    CacheRow start = cache_row(PASS, work, key, false);
    NO_UNROLL for (int first = 0; first < KEY_OCTETS; first += LOADS) {
        Raw loaded[LOADS];
        EACH(j, LOADS) { loaded[j] = load_cached(start, first + j, DIM, key < work.end_key); }
        EACH(j, LOADS) {
            if (KEY_OCTETS % LOADS == 0 || first + j < KEY_OCTETS) {
                Octet k = cached_values(loaded[j]);
                EACH(row, ROWS)
                    EACH(i, 8) { products[row] += k.at[i] * SMEM(q)[8 * (row * KEY_OCTETS + first + j) + i]; }
            }
        }
    }
    int seen = 0;
    EACH(row, ROWS) {
        float bias = bias_of(PASS, work, row, key);
        seen = bias == MINUS_INFINITY ? seen : 1;
        SMEM(scores)[row * SCORE_PITCH + THREAD] = biased(scaled(products[row]), bias);
    }
    SMEM(seen)[THREAD] = seen;
}

FN void update_softmax(CTX) {
    int row = THREAD / ROW_TEAM;
    int first = row * SCORE_PITCH + THREAD % ROW_TEAM;
    float before = SMEM(tops)[row];
    float top = before;
    EACH(i, KEYS / ROW_TEAM) { top = fmax(top, SMEM(scores)[first + i * ROW_TEAM]); }
    top = team_max(PASS, top, ROW_TEAM);

    float total = 0.0f;
    EACH(i, KEYS / ROW_TEAM) {
        float weight = weight_of(SMEM(scores)[first + i * ROW_TEAM] - shift_for(top));
        SMEM(scores)[first + i * ROW_TEAM] = weight;
        total += weight;
    }
    total = team_sum(PASS, total, ROW_TEAM);
    sync();
    if (THREAD % ROW_TEAM == 0) {
        float factor = weight_of(before - shift_for(top));
        SMEM(factors)[row] = factor;
        SMEM(tops)[row] = top;
        SMEM(totals)[row] = SMEM(totals)[row] * factor + total;
    }
}

// A value that no row sees is not read, since it may be NaN.
FN Sums add_values(CTX, Work work, Sums sums, int first_key) {
    EACH(row, ROWS)
        EACH(i, 8) { sums.row[row].at[i] *= SMEM(factors)[row]; }
    int count = THREAD < SLICES * VALUE_OCTETS ? min(KEYS, work.end_key - first_key) : 0;
    NO_UNROLL for (int first = THREAD / VALUE_OCTETS * LOADS; first < count; first += SLICES * LOADS) {
        Raw loaded[LOADS];
        EACH(j, LOADS) {
            loaded[j] = load_cached(cache_row(PASS, work, first_key + first + j, true), THREAD % VALUE_OCTETS,
                                    DIM_V, SMEM(seen)[first + j] != 0);
        }
        EACH(j, LOADS) {
            Octet v = cached_values(loaded[j]);
            EACH(row, ROWS)
                EACH(i, 8) { sums.row[row].at[i] += SMEM(scores)[row * SCORE_PITCH + first + j] * v.at[i]; }
        }
    }
    return sums;
}

FN void finish_rows(CTX, Work work, Sums sums) {
    NO_UNROLL for (int pass = 0; pass < work.rows; pass++) {
        EACH(i, 8) { SMEM(scores)[i * THREADS + THREAD] = sums.row[0].at[i]; }
        SHIFT_DOWN(sums.row, ROWS, 1);
        sync();
        if (THREAD < VALUE_OCTETS) {
            Octet all = octet_of(0.0f);
            for (int slice = 0; slice < SLICES; slice++) {
                EACH(i, 8) { all.at[i] += SMEM(scores)[i * THREADS + slice * VALUE_OCTETS + THREAD]; }
            }
            finish_octet(PASS, work, pass, THREAD, weighted(all, SMEM(tops)[pass], SMEM(totals)[pass]));
        }
        sync();
    }
}

KERNEL {
    Work work = locate_item(PASS, GROUP);
    if (work.split >= work.splits) {
        return;
    }
    rotate_and_append(PASS, work);
    work = with_findings(PASS, work);
    stage_queries(PASS, work);
    if (THREAD < ROWS) {
        SMEM(tops)[THREAD] = MINUS_INFINITY;
        SMEM(totals)[THREAD] = 0.0f;
    }
    Sums sums;
    EACH(row, ROWS) { sums.row[row] = octet_of(0.0f); }

    sync();
    NO_UNROLL for (int key = next_step(work, work.first_key); key < work.end_key;
                   key = next_step(work, key + KEYS)) {
        score_key(PASS, work, key + THREAD);
        sync();
        update_softmax(PASS);
        sync();
        sums = add_values(PASS, work, sums, key);
        sync();
    }
    finish_rows(PASS, work, sums);
    merge_if_last(PASS, work);
}
