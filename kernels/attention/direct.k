// Attention for 8 or 16 rows, on a matrix unit whose tiles are built from registers. K and V go straight
// from memory into tiles, so the loop has no barrier. Each of KEY_SUBGROUPS subgroups takes its own keys of a
// step and keeps its own softmax; they meet in shared memory at the end. VALUE_SUBGROUPS subgroups take the
// same keys, each for a part of the result.
//
// A sum over channels may take them in any order, and the result's may come in any order. So a lane loads
// whole runs of octets: of two keys for a tile of scores, and of the four keys whose scores it gets for V.
#include "attention/common_arrays.h"

#define KEY_TILES (KEYS / 16 / KEY_SUBGROUPS)
#define K_RUNS CEIL_DIV(DIM, 32 * RUN_OCTETS)
#define V_RUNS CEIL_DIV(DIM_V, 64 * RUN_OCTETS * VALUE_SUBGROUPS)
#define DIM_TILES (2 * RUN_OCTETS * K_RUNS)
#define VALUE_TILES (4 * RUN_OCTETS * V_RUNS)
// Eight rows of each subgroup's sums meet at a time.
#define MEETING_OCTETS (2 * VALUE_TILES * VALUE_SUBGROUPS)
#define MEETING_PITCH (2 * MEETING_OCTETS + 1)
#define SHARED(ARRAY)                                                                                        \
    ARRAY(u32x4, queries, 32 * DIM_TILES)                                                                    \
    ARRAY(u32x4, tiles, 8 * KEY_SUBGROUPS * MEETING_PITCH)                                                   \
    COMMON_ARRAYS(ARRAY)
DECLARE(SHARED)
#include "attention/work.h"
#include "dialect/team.h"
#include "dialect/tile.h"
#include "dialect/tile_rows.h"

#include "attention/direct_operands.h"
#include "attention/findings.h"
#include "attention/finish.h"
#include "attention/runs.h"
#include "attention/softmax.h"
#include "attention/splits.h"

#define PREFETCHED_STEPS 3
#define KEY_SUBGROUP (SUBGROUP / VALUE_SUBGROUPS)
#define FIRST_V_RUN (SUBGROUP % VALUE_SUBGROUPS * 8 * V_RUNS)
#define K_KEY(j, i) (16 * (j) + LANE / 4 + 8 * (i))
#define V_KEY(j, i) (16 * (j) + fragment_column(LANE, (i) % 2 + (i) / 2 * 4))
// One lane loads the f32 scale of each key, for all that need it.
#define SCALE_KEY (LANE % (16 * KEY_TILES))

STRUCT(Pages) {
    int scale;
    int k[2 * KEY_TILES];
    int v[4 * KEY_TILES];
};
STRUCT(KeyRuns) {
    Raw run[2 * KEY_TILES * K_RUNS];
    u32 scale;
};
STRUCT(ValueRuns) {
    Raw run[4 * KEY_TILES * V_RUNS];
    u32 scale;
};

// Keys past the end repeat the last, and get no weight.
FN int within(Work work, int key) { return min(key, work.end_key - 1); }

FN Pages fetch_pages(CTX, Work work, int first_key) {
    Pages pages;
    bool whole = PAGE % 16 == 0 && WINDOW == 0;
    EACH(j, KEY_TILES) {
        EACH(i, 2) {
            pages.k[2 * j + i] =
                page_of(PASS, work, within(work, first_key + (whole ? 16 * j : K_KEY(j, i))));
        }
        EACH(i, 4) {
            pages.v[4 * j + i] =
                page_of(PASS, work, within(work, first_key + (whole ? 16 * j : V_KEY(j, i))));
        }
    }
    pages.scale = page_of(PASS, work, within(work, first_key + SCALE_KEY));
    return pages;
}

FN u32 fetch_scale(CTX, Work work, Pages pages, int first_key, bool of_values) {
    CacheRow row = row_in(PASS, work, pages.scale, within(work, first_key + SCALE_KEY), of_values);
    return HAS_SCALES == 1 ? load_u32(row.scale, 0) : 0u;
}

FN Raw scaled_octet(Raw run, int octet, u32 scale) {
    Raw raw = run_octet(run, octet % RUN_OCTETS);
    raw.low.z = HAS_SCALES == 1 ? scale : raw.low.z;
    return raw;
}

FN KeyRuns fetch_keys(CTX, Work work, Pages pages, int first_key) {
    KeyRuns keys;
    EACH(i, 2 * KEY_TILES) {
        CacheRow row = row_in(PASS, work, pages.k[i], within(work, first_key + K_KEY(i / 2, i % 2)), false);
        EACH(r, K_RUNS) { keys.run[i * K_RUNS + r] = load_run(row, 4 * r + LANE % 4, DIM, true); }
    }
    keys.scale = fetch_scale(PASS, work, pages, first_key, false);
    return keys;
}

FN ValueRuns fetch_values(CTX, Work work, Pages pages, int first_key) {
    ValueRuns values;
    EACH(i, 4 * KEY_TILES) {
        CacheRow row = row_in(PASS, work, pages.v[i], within(work, first_key + V_KEY(i / 4, i % 4)), true);
        EACH(r, V_RUNS) {
            values.run[i * V_RUNS + r] = load_run(row, FIRST_V_RUN + 8 * r + LANE / 4, DIM_V, true);
        }
    }
    values.scale = fetch_scale(PASS, work, pages, first_key, true);
    return values;
}

// q is kept as each lane's registers of each tile.
FN void stage_queries(CTX, Work work) {
    for (int octet = SUBGROUP; octet < DIM_TILES / 2; octet += THREADS / LANES) {
        int index = (octet / RUN_OCTETS * 4 + LANE % 4) * RUN_OCTETS + octet % RUN_OCTETS;
        Raw upper = load_query(PASS, work, LANE / 4, index);
        Raw lower = ROWS > 8 ? load_query(PASS, work, LANE / 4 + 8, index) : zero_raw();
        u32x4 a = query_pairs(to_pairs(upper, Q_TYPE, TILE_TYPE));
        u32x4 b = query_pairs(to_pairs(lower, Q_TYPE, TILE_TYPE));
        SMEM(queries)[64 * octet + LANE] = make_u32x4(a.x, b.x, a.y, b.y);
        SMEM(queries)[64 * octet + 32 + LANE] = make_u32x4(a.z, b.z, a.w, b.w);
    }
}

FN Scores score_keys(CTX, KeyRuns keys) {
    Scores scores = zero_scores();
    u32 scales[2 * KEY_TILES];
    EACH(i, 2 * KEY_TILES) {
        scales[i] = HAS_SCALES == 1 && !SCALES_SCORES ? shuffle_from(keys.scale, K_KEY(i / 2, i % 2)) : 0u;
    }
    EACH(octet, DIM_TILES / 2) {
        TileA first = tile_a_of(SMEM(queries)[64 * octet + LANE]);
        TileA second = tile_a_of(SMEM(queries)[64 * octet + 32 + LANE]);
        EACH(j, KEY_TILES) {
            int at = 2 * j * K_RUNS + octet / RUN_OCTETS;
            u32x4 a = key_pairs(scaled_octet(keys.run[at], octet, scales[2 * j]));
            u32x4 b = key_pairs(scaled_octet(keys.run[at + K_RUNS], octet, scales[2 * j + 1]));
            scores.tile[j] = tile_mma(first, tile_b_of(make_u32x4(a.x, a.y, b.x, b.y)), scores.tile[j]);
            scores.tile[j] = tile_mma(second, tile_b_of(make_u32x4(a.z, a.w, b.z, b.w)), scores.tile[j]);
        }
    }
#if SCALES_SCORES
    EACH(i, 4 * KEY_TILES) {
        float scale = bits_float(shuffle_from(keys.scale, V_KEY(i / 4, i % 4))) * CODE_UNIT;
        EACH(slot, 2) { ELEMENT(scores.tile[i / 4], i / 2 % 2 * 4 + 2 * slot + i % 2) *= scale; }
    }
#endif
    return scores;
}

// Bit 4 j + i says that some row sees V_KEY(j, i), and the top bit that some row sees some key.
#define ANY_SEEN 0x80000000u
#define ALL_SEEN 0xffffffffu
FN u32 survey_step(CTX, Work work, int first_key) {
    u32 seen = first_key < work.end_key ? ALL_SEEN : 0u;
#if HAS_MASK
    if (next_step(work, first_key) != first_key || first_key >= work.end_key) {
        return 0u;
    }
    if (mask_is_zero(work, first_key) && first_key + 16 * KEY_TILES <= work.end_key) {
        return seen;
    }
    seen = 0u;
    EACH(i, 4 * KEY_TILES)
        EACH(s, ROWS / 8) {
            float bias = bias_of(PASS, work, LANE / 4 + 8 * s, first_key + V_KEY(i / 4, i % 4));
            seen |= bias == MINUS_INFINITY ? 0u : ANY_SEEN | (1u << i);
        }
    EACH(i, 5) { seen |= shuffle_bits(seen, 16 >> i) & (i < 3 ? 0xffffffffu : ANY_SEEN); }
#endif
    return seen;
}

// Column n of tile 4 * octet + w is channel 2 w + n / 8 of the octet that lanes 4 * (n % 8) and on loaded.
FN Sums add_values(CTX, TileMap map, Sums sums, Scores weights, ValueRuns values, u32 seen) {
    EACH(j, KEY_TILES) {
        TileA a = tile_as_operand(PASS, map, weights.tile[j]);
        u32 scales[4];
        EACH(i, 4) { scales[i] = HAS_SCALES == 1 ? shuffle_from(values.scale, V_KEY(j, i)) : 0u; }
        // A value that the mask hides from every row counts as 0, since 0 * NaN is NaN.
        if (HAS_MASK == 1 && seen != ALL_SEEN) {
            EACH(i, 4) {
                if (((seen >> (4 * j + i)) & 1u) == 0u) {
                    scales[i] = 0u;
                    EACH(r, V_RUNS) { values.run[(4 * j + i) * V_RUNS + r] = zero_raw(); }
                }
            }
        }
        EACH(octet, VALUE_TILES / 4) {
            Couples couples[2];
            EACH(i, 2) {
                int at = (4 * j + 2 * i) * V_RUNS + octet / RUN_OCTETS;
                couples[i] = coupled(scaled_octet(values.run[at], octet, scales[2 * i]),
                                     scaled_octet(values.run[at + V_RUNS], octet, scales[2 * i + 1]));
            }
            EACH(w, 4) {
                TileB b = tile_b_of(make_u32x4(couples[0].channel[2 * w], couples[1].channel[2 * w],
                                               couples[0].channel[2 * w + 1], couples[1].channel[2 * w + 1]));
                sums.tile[4 * octet + w] = tile_mma(a, b, sums.tile[4 * octet + w]);
            }
        }
    }
    return sums;
}

// Tiles have 16 rows. With constants in those that do not exist, the compiler leaves out their arithmetic.
FN Softmax without_spare_rows(Softmax softmax) {
#if ROWS == 8
    EACH_SCORE(j, i) { SCORE(softmax, j, i) = SLOT_OF(i) == 0 ? SCORE(softmax, j, i) : 0.0f; }
    softmax.tops.slot[1] = softmax.totals.slot[1] = 0.0f;
    softmax.factors.slot[1] = 1.0f;
#endif
    return softmax;
}

FN void hand_in(CTX, Sums sums, float top, float total, int slot) {
    int line = (8 * KEY_SUBGROUP + LANE / 4) * MEETING_PITCH;
    EACH(octet, VALUE_TILES / 4)
        EACH(side, 2) {
            Octet own;
            EACH(i, 8) { own.at[i] = ELEMENT(sums.tile[4 * octet + i / 2], i % 2 * 4 + 2 * slot + side); }
            int run = FIRST_V_RUN + octet / RUN_OCTETS * 8 + LANE % 4 * 2 + side;
            int at = line + run * RUN_OCTETS + octet % RUN_OCTETS;
            Raw raw = pack(own, F32);
            SMEM(tiles)[at] = raw.low;
            SMEM(tiles)[at + MEETING_OCTETS] = raw.high;
        }
    if (FIRST_V_RUN == 0 && LANE % 4 == 0) {
        SMEM(tiles)[line + 2 * MEETING_OCTETS] = bits_of4(top, total, 0.0f, 0.0f);
    }
}

FN Weighted handed_in(CTX, int row, int index) {
    Weighted parts[KEY_SUBGROUPS];
    float top = MINUS_INFINITY;
    EACH(subgroup, KEY_SUBGROUPS) {
        int line = (8 * subgroup + row) * MEETING_PITCH;
        parts[subgroup] = stored_part(SMEM(tiles)[line + index], SMEM(tiles)[line + MEETING_OCTETS + index],
                                      SMEM(tiles)[line + 2 * MEETING_OCTETS]);
        top = fmax(top, parts[subgroup].top);
    }
    Weighted all = nothing_under(top);
    EACH(subgroup, KEY_SUBGROUPS) { all = plus_part(all, parts[subgroup]); }
    return all;
}

FN void finish_rows(CTX, Work work, TileMap map, Softmax softmax, Sums sums) {
    TileRows totals = tile_rows_reduce(PASS, map, softmax.totals, false);
    NO_UNROLL for (int first = 0; first < work.rows; first += 8) {
        if (ROWS == 8 || first == 0) {
            hand_in(PASS, sums, softmax.tops.slot[0], totals.slot[0], 0);
        } else {
            hand_in(PASS, sums, softmax.tops.slot[1], totals.slot[1], 1);
        }
        sync();
        NO_UNROLL for (int item = THREAD; item < min(work.rows - first, 8) * VALUE_OCTETS; item += THREADS) {
            int row = item / VALUE_OCTETS;
            finish_octet(PASS, work, first + row, item % VALUE_OCTETS,
                         handed_in(PASS, row, item % VALUE_OCTETS));
        }
        sync();
    }
}

// The launch before may still be writing the cache, so the first keys and values only go as far as L2.
FN void prefetch_keys(CTX, Work work) {
#if HAS_DEPENDENT_LAUNCH
    int end = work.splits > 0 ? min(work.first_key + PREFETCHED_STEPS * KEYS, work.end_key) : 0;
    for (int key = work.first_key + THREAD; key < end; key += THREADS) {
        EACH(side, 2 - C4_VALUES) {
            CacheRow row = cache_row(PASS, work, key, side == 1);
            EACH(i, CEIL_DIV(side == 1 ? V_ROW_BYTES : K_ROW_BYTES, LINE_BYTES)) {
                prefetch_line(skip(row.start, LINE_BYTES * i));
            }
            if (HAS_SCALES == 1) {
                prefetch_line(row.scale);
            }
        }
    }
#endif
}

EARLY_KERNEL {
    Work work = locate_item(PASS, GROUP);
    prefetch_keys(PASS, work);
    wait_for_previous();
    if (work.split >= work.splits) {
        return;
    }
    int key = work.first_key + KEY_SUBGROUP * 16 * KEY_TILES;
    Pages pages;
    KeyRuns keys;
    ValueRuns values;
    u32 seen = 0u;
    // The first loads are in flight while q is prepared, unless the cache has to be written first.
    bool appends = new_keys(work) > 0;
    if (key < work.end_key) {
        pages = fetch_pages(PASS, work, key);
        if (!appends) {
            keys = fetch_keys(PASS, work, pages, key);
            values = fetch_values(PASS, work, pages, key);
        }
    }
    rotate_and_append(PASS, work);
    work = with_findings(PASS, work);
    if (key < work.end_key) {
        if (appends) {
            keys = fetch_keys(PASS, work, pages, key);
            values = fetch_values(PASS, work, pages, key);
        }
        pages = fetch_pages(PASS, work, key + KEYS);
        seen = survey_step(PASS, work, key);
    }
    stage_queries(PASS, work);
    sync();

    TileMap map = tile_map(PASS, 0);
    Softmax softmax = empty_softmax();
    Sums sums = zero_sums();
    // Waiting for one load waits for all, so memory is busy only from a step's last load to its end. The next
    // V is therefore loaded VALUES_LEAD phases before this one's registers are free.
    NO_UNROLL for (; key < work.end_key; key += KEYS) {
        u32 seen_next = survey_step(PASS, work, key + KEYS);
        Pages later = fetch_pages(PASS, work, key + 2 * KEYS);
        bool wanted = HAS_MASK == 0 || seen != 0u;
        ValueRuns next = values;
        if (VALUES_LEAD == 2 && seen_next != 0u) {
            next = fetch_values(PASS, work, pages, key + KEYS);
        }
        if (wanted) {
            softmax.scores = score_keys(PASS, keys);
        }
        if (seen_next != 0u) {
            keys = fetch_keys(PASS, work, pages, key + KEYS);
            if (VALUES_LEAD == 1) {
                next = fetch_values(PASS, work, pages, key + KEYS);
            }
        }
        if (wanted) {
            softmax =
                without_spare_rows(update_softmax(PASS, work, map, without_spare_rows(softmax), 0, key));
            sums = add_values(PASS, map, rescaled(sums, softmax.factors), softmax.scores, values, seen);
        }
        if (VALUES_LEAD == 0 && seen_next != 0u) {
            next = fetch_values(PASS, work, pages, key + KEYS);
        }
        values = next;
        seen = seen_next;
        pages = later;
    }
    finish_rows(PASS, work, map, softmax, sums);
    merge_if_last(PASS, work);
}
