// Attention with an online softmax on the matrix unit. It walks the keys KEYS at a time through shared
// memory, with the next step's K and V in flight in registers. A subgroup holds 16 rows of q in tiles.
// VALUE_SUBGROUPS subgroups share those rows: each computes their scores and a part of their result.
#define ROW_SUBGROUPS (ROWS / 16)
#define SUBGROUPS (ROW_SUBGROUPS * VALUE_SUBGROUPS)
#define DIM_TILES CEIL_DIV(DIM, 16)
#define VALUE_TILES CEIL_DIV(DIM_V, 16 * VALUE_SUBGROUPS)
#define KEY_TILES (KEYS / 16)
#define K_OCTETS (2 * DIM_TILES)
#define V_OCTETS (2 * VALUE_TILES * VALUE_SUBGROUPS)
#define K_PITCH (K_OCTETS + 1)
#define V_PITCH (V_OCTETS + 1)
#define V_START (KEYS * K_PITCH)
#define RESULT_PITCH 5
// q before the loop, and the result after it, pass through the space of K and V.
#define STAGE MAX_OF(MAX_OF(V_START + KEYS * V_PITCH, ROWS * K_PITCH), SUBGROUPS * 16 * RESULT_PITCH)
#define SHARED(ARRAY)                                                                                        \
    ARRAY(u32x4, tiles, STAGE + (1 - TILE_REGISTERS) * 128 * SUBGROUPS)                                      \
    ARRAY(float, tops, ROWS)                                                                                 \
    ARRAY(float, totals, ROWS)                                                                               \
    ARRAY(int, seen, KEYS)                                                                                   \
    ARRAY(float, team, THREADS)                                                                              \
    ARRAY(int, arrivals, 1)
DECLARE(SHARED)
#include "attention/work.h"
#include "dialect/team.h"
#include "dialect/tile.h"
#include "dialect/tile_rows.h"

#include "attention/finish.h"

#define FIRST_ROW (SUBGROUP / VALUE_SUBGROUPS * 16)
#define FIRST_VALUE_TILE (SUBGROUP % VALUE_SUBGROUPS * VALUE_TILES)
#define K_ITEMS CEIL_DIV(KEYS * K_OCTETS, THREADS)
#define V_ITEMS CEIL_DIV(KEYS * V_OCTETS, THREADS)
#define Q_ITEMS CEIL_DIV(ROWS * K_OCTETS, THREADS)

STRUCT(Step) {
    Raw k[K_ITEMS];
    Raw v[V_ITEMS];
};
STRUCT(Queries) {
    TileA tile[DIM_TILES];
};
STRUCT(Scores) {
    TileC tile[KEY_TILES];
};
STRUCT(State) {
    TileRows tops;
    TileC totals; // Each column holds the total, from a product with ones: of the weights as rounded.
    TileC sums[VALUE_TILES];
};

// Zeros past the last key, whose rows may hold anything.
FN Step fetch_step(CTX, Work work, int first_key) {
    Step step;
    int end = min(work.end_key, first_key + KEYS);
    EACH(i, K_ITEMS) {
        int slot = THREAD + i * THREADS;
        int key = first_key + slot / K_OCTETS;
        step.k[i] = load_cached(cache_row(PASS, work, key, false), slot % K_OCTETS, DIM, key < end);
    }
    EACH(i, V_ITEMS) {
        int slot = THREAD + i * THREADS;
        int key = first_key + slot / V_OCTETS;
        step.v[i] = load_cached(cache_row(PASS, work, key, true), slot % V_OCTETS, DIM_V, key < end);
    }
    return step;
}

// A value that the mask hides from every row is staged as zeros, since 0 * NaN is NaN.
FN void stage_step(CTX, Step step) {
    EACH(i, K_ITEMS) {
        int slot = THREAD + i * THREADS;
        if (slot < KEYS * K_OCTETS) {
            SMEM(tiles)[slot + slot / K_OCTETS] = cached_pairs(step.k[i]);
        }
    }
    EACH(i, V_ITEMS) {
        int slot = THREAD + i * THREADS;
        if (slot < KEYS * V_OCTETS) {
            bool seen = HAS_MASK == 0 || SMEM(seen)[slot / V_OCTETS] != 0;
            SMEM(tiles)
            [V_START + slot + slot / V_OCTETS] = seen ? cached_pairs(step.v[i]) : zero_raw().low;
        }
    }
}

// Notes which of a step's keys some row sees, and returns whether there is one.
#define KEY_TEAM (THREADS / KEYS)
FN bool survey_mask(CTX, Work work, int first_key) {
    float seen = 0.0f;
    for (int row = THREAD % KEY_TEAM; row < work.rows; row += KEY_TEAM) {
        seen = bias_of(PASS, work, row, first_key + THREAD / KEY_TEAM) == MINUS_INFINITY ? seen : 1.0f;
    }
    seen = team_max(PASS, seen, KEY_TEAM);
    if (THREAD % KEY_TEAM == 0) {
        SMEM(seen)[THREAD / KEY_TEAM] = to_int(seen);
    }
    return team_max(PASS, seen, THREADS) != 0.0f;
}

FN Queries load_queries(CTX, Work work) {
    NO_UNROLL for (int first = THREAD; first < ROWS * K_OCTETS; first += 4 * THREADS) {
        Raw loaded[MIN_OF(Q_ITEMS, 4)];
        EACH(i, MIN_OF(Q_ITEMS, 4)) {
            loaded[i] =
                load_query(PASS, work, (first + i * THREADS) / K_OCTETS, (first + i * THREADS) % K_OCTETS);
        }
        EACH(i, MIN_OF(Q_ITEMS, 4)) {
            int slot = first + i * THREADS;
            if (slot < ROWS * K_OCTETS) {
                SMEM(tiles)[slot + slot / K_OCTETS] = to_pairs(loaded[i], Q_TYPE, TILE_TYPE);
            }
        }
    }
    sync();
    Queries queries;
    EACH(d, DIM_TILES) { queries.tile[d] = tile_load_a(PASS, FIRST_ROW * K_PITCH + 2 * d, K_PITCH, false); }
    return queries;
}

FN Scores score_keys(CTX, Work work, TileMap map, Queries queries, int first_key) {
    Scores scores;
    EACH(j, KEY_TILES) { scores.tile[j] = tile_filled(0.0f); }
    EACH(d, DIM_TILES)
        EACH(j, KEY_TILES) {
            scores.tile[j] = tile_mma(
                queries.tile[d], tile_load_b(PASS, 16 * j * K_PITCH + 2 * d, K_PITCH, false), scores.tile[j]);
        }
    EACH(j, KEY_TILES)
        EACH(i, TILE_ELEMENTS) { ELEMENT(scores.tile[j], i) = scaled(ELEMENT(scores.tile[j], i)); }
    if (!unbiased(work, first_key)) {
        EACH(j, KEY_TILES)
            EACH(i, TILE_ELEMENTS) {
                float bias = bias_of(PASS, work, FIRST_ROW + map.row[i], first_key + 16 * j + map.column[i]);
                ELEMENT(scores.tile[j], i) = biased(ELEMENT(scores.tile[j], i), bias);
            }
    }
    return scores;
}

// Raises each row's maximum to cover `scores`, and scales what was summed under the old one.
FN State update_softmax(CTX, TileMap map, State state, Scores scores) {
    TileC highest = scores.tile[0];
    EACH(j, KEY_TILES)
        EACH(i, TILE_ELEMENTS) {
            ELEMENT(highest, i) = fmax(ELEMENT(highest, i), ELEMENT(scores.tile[j], i));
        }
    TileRows tops = tile_row_max(PASS, map, highest);
    TileRows factors;
    EACH(s, ROW_SLOTS) {
        float top = fmax(tops.slot[s], state.tops.slot[s]);
        factors.slot[s] = weight_of(state.tops.slot[s] - shift_for(top));
        state.tops.slot[s] = top;
    }
    EACH(i, TILE_ELEMENTS) {
        ELEMENT(state.totals, i) *= factors.slot[SLOT_OF(i)];
        EACH(d, VALUE_TILES) { ELEMENT(state.sums[d], i) *= factors.slot[SLOT_OF(i)]; }
    }
    return state;
}

FN State add_values(CTX, TileMap map, State state, Scores scores) {
    EACH(j, KEY_TILES) {
        EACH(i, TILE_ELEMENTS) {
            ELEMENT(scores.tile[j], i) =
                weight_of(ELEMENT(scores.tile[j], i) - shift_for(state.tops.slot[SLOT_OF(i)]));
        }
        TileA weights = tile_as_operand(PASS, map, scores.tile[j]);
        state.totals = tile_mma(weights, tile_ones(), state.totals);
        EACH(d, VALUE_TILES) {
            TileB values =
                tile_load_b(PASS, V_START + 16 * j * V_PITCH + 2 * (FIRST_VALUE_TILE + d), V_PITCH, true);
            state.sums[d] = tile_mma(weights, values, state.sums[d]);
        }
    }
    return state;
}

FN void finish_rows(CTX, Work work, TileMap map, State state) {
    if (FIRST_VALUE_TILE == 0) {
        EACH(i, TILE_ELEMENTS) {
            if (map.column[i] == 0) {
                SMEM(tops)[FIRST_ROW + map.row[i]] = state.tops.slot[SLOT_OF(i)];
                SMEM(totals)[FIRST_ROW + map.row[i]] = ELEMENT(state.totals, i);
            }
        }
    }
    sync();
    int scratch = SUBGROUP * 16 * RESULT_PITCH;
    NO_UNROLL for (int pass = 0; pass < VALUE_TILES; pass++) {
        tile_store(PASS, state.sums[0], scratch, RESULT_PITCH, false);
        SHIFT_DOWN(state.sums, VALUE_TILES, 1);
        subgroup_sync();
        NO_UNROLL for (int item = LANE; item < 32; item += LANES) {
            int row = FIRST_ROW + item / 2;
            Octet sums = stored_octet(PASS, scratch + item / 2 * RESULT_PITCH + item % 2 * 2);
            finish_octet(PASS, work, row, 2 * (FIRST_VALUE_TILE + pass) + item % 2,
                         weighted(sums, SMEM(tops)[row], SMEM(totals)[row]));
        }
        subgroup_sync();
    }
}

KERNEL {
    Work work = locate_work(PASS, GROUP / args.splits, GROUP % args.splits);
    if (work.split >= work.splits) {
        return;
    }
    Step step = fetch_step(PASS, work, work.first_key);
    Queries queries = load_queries(PASS, work);
    TileMap map = tile_map(PASS, STAGE);
    State state;
    EACH(s, ROW_SLOTS) { state.tops.slot[s] = MINUS_INFINITY; }
    state.totals = tile_filled(0.0f);
    EACH(d, VALUE_TILES) { state.sums[d] = tile_filled(0.0f); }

    NO_UNROLL for (int key = work.first_key; key < work.end_key; key += KEYS) {
#if HAS_MASK
        bool wanted = survey_mask(PASS, work, key);
#else
        bool wanted = true;
#endif
        sync();
        stage_step(PASS, step);
        step = fetch_step(PASS, work, key + KEYS);
        sync();
        if (wanted) {
            Scores scores = score_keys(PASS, work, map, queries, key);
            state = add_values(PASS, map, update_softmax(PASS, map, state, scores), scores);
        }
    }
    finish_rows(PASS, work, map, state);
    merge_if_last(PASS, work);
}
