// Attention with an online softmax on the matrix unit. It walks the keys KEYS at a time through shared
// memory, with the next step's K and V in flight in registers. A subgroup holds 16 rows of q in tiles.
// VALUE_SUBGROUPS subgroups share those rows: each computes a part of their result, and their scores. With
// SPLITS_DIM it holds only a part of q, and the parts of the scores meet in shared memory.
#include "attention/common_arrays.h"

#define ROW_SUBGROUPS (ROWS / 16)
#define SUBGROUPS (ROW_SUBGROUPS * VALUE_SUBGROUPS)
#define DIM_PARTS (SPLITS_DIM == 1 ? VALUE_SUBGROUPS : 1)
#define DIM_TILES CEIL_DIV(DIM, 16 * DIM_PARTS)
#define VALUE_TILES CEIL_DIV(DIM_V, 16 * VALUE_SUBGROUPS)
#define KEY_TILES (KEYS / 16)
#define K_OCTETS (2 * DIM_TILES * DIM_PARTS)
#define V_OCTETS (2 * VALUE_TILES * VALUE_SUBGROUPS)
#define K_PITCH (K_OCTETS + 1)
#define V_PITCH (V_OCTETS + 1)
#define V_START (KEYS * K_PITCH)
#define RESULT_PITCH 5
// q before the loop, and the result after it, pass through the space of K and V.
#define PARTS_START (V_START + KEYS * V_PITCH)
#define PARTS_END (PARTS_START + SPLITS_DIM * SUBGROUPS * KEY_TILES * 16 * RESULT_PITCH)
#define STAGE MAX_OF(MAX_OF(PARTS_END, ROWS * K_PITCH), SUBGROUPS * 16 * RESULT_PITCH)
#define SHARED(ARRAY)                                                                                        \
    ARRAY(u32x4, tiles, STAGE + (1 - TILE_REGISTERS) * 128 * SUBGROUPS)                                      \
    ARRAY(float, tops, ROWS)                                                                                 \
    ARRAY(float, totals, ROWS)                                                                               \
    ARRAY(ptr, rows, 2 * (1 + HAS_SCALES) * KEYS)                                                            \
    COMMON_ARRAYS(ARRAY)
DECLARE(SHARED)
#include "attention/work.h"
#include "dialect/team.h"
#include "dialect/tile.h"
#include "dialect/tile_rows.h"

#include "attention/findings.h"
#include "attention/finish.h"
#include "attention/softmax.h"
#include "attention/splits.h"

#define FIRST_ROW (SUBGROUP / VALUE_SUBGROUPS * 16)
#define FIRST_VALUE_TILE (SUBGROUP % VALUE_SUBGROUPS * VALUE_TILES)
#define FIRST_DIM_TILE (SUBGROUP % DIM_PARTS * DIM_TILES)
#define K_ITEMS CEIL_DIV(KEYS * K_OCTETS, THREADS)
#define V_ITEMS CEIL_DIV(KEYS * V_OCTETS, THREADS)
#define Q_ITEMS CEIL_DIV(ROWS * K_OCTETS, THREADS)

// A thread's octets of one step's K, or V.
STRUCT(Lines) {
    Raw octet[MAX_OF(K_ITEMS, V_ITEMS)];
};
STRUCT(Queries) {
    TileA tile[DIM_TILES];
};

// One thread finds the rows of each key for all, a step ahead of their loads. It loads their page before
// that.
FN int fetch_page(CTX, Work work, int first_key) {
    bool wanted = PAGE == 0 || (THREAD < KEYS && first_key + THREAD < work.end_key);
    return wanted ? page_of(PASS, work, first_key + THREAD) : 0;
}

FN void share_rows(CTX, Work work, int first_key, int page) {
    if (THREAD < KEYS) {
        EACH(side, 2) {
            CacheRow row = row_in(PASS, work, page, first_key + THREAD, side == 1);
            SMEM(rows)[(side + 2 * HAS_SCALES) * KEYS + THREAD] = row.scale;
            SMEM(rows)[side * KEYS + THREAD] = row.start;
        }
    }
}

// Zeros past the last key, whose rows may hold anything.
FN Lines fetch_lines(CTX, Work work, int first_key, bool of_values) {
    int octets = of_values ? V_OCTETS : K_OCTETS;
    CacheRow row = row_in(PASS, work, 0, 0, of_values);
    Lines lines;
    EACH(i, MAX_OF(K_ITEMS, V_ITEMS)) {
        int slot = THREAD + i * THREADS;
        int at = (of_values ? KEYS : 0) + min(slot / octets, KEYS - 1);
        row.start = SMEM(rows)[at];
        row.scale = SMEM(rows)[at + 2 * HAS_SCALES * KEYS];
        lines.octet[i] = load_cached(row, slot % octets, of_values ? DIM_V : DIM,
                                     slot / octets < min(work.end_key - first_key, KEYS));
    }
    return lines;
}

FN void stage_keys(CTX, Lines keys) {
    EACH(i, K_ITEMS) {
        int slot = THREAD + i * THREADS;
        if (slot < KEYS * K_OCTETS) {
            SMEM(tiles)[slot + slot / K_OCTETS] = cached_pairs(keys.octet[i]);
        }
    }
}

FN void stage_values(CTX, Lines values) {
    EACH(i, V_ITEMS) {
        int slot = THREAD + i * THREADS;
        if (slot < KEYS * V_OCTETS) {
            SMEM(tiles)[V_START + slot + slot / V_OCTETS] = cached_pairs(values.octet[i]);
        }
    }
}

// Adding one to an exponent of all ones carries into the sign.
FN bool all_finite(u32x4 pairs) {
    u32 exponents = TILE_TYPE == F16 ? 0x7c007c00u : 0x7f807f80u;
    u32 carries = 0u;
    EACH(i, 4) { carries |= (word_of(pairs, i) & exponents) + (0x80008000u - exponents); }
    return (carries & 0x80008000u) == 0u;
}

// 0 * NaN is NaN, so such values must go if the mask hides them from every row. They are rare.
FN void clear_hidden_values(CTX, Work work, int first_key) {
    NO_UNROLL for (int slot = THREAD; slot < KEYS * V_OCTETS; slot += THREADS) {
        int at = V_START + slot + slot / V_OCTETS;
        bool stays = all_finite(SMEM(tiles)[at]);
        NO_UNROLL for (int row = 0; row < work.rows && !stays; row++) {
            stays = bias_of(PASS, work, row, first_key + slot / V_OCTETS) != MINUS_INFINITY;
        }
        if (!stays) {
            SMEM(tiles)[at] = make_u32x4(0u, 0u, 0u, 0u);
        }
    }
}

FN void stage_query(CTX, int slot, Raw raw) {
    if (slot < ROWS * K_OCTETS) {
        SMEM(tiles)[slot + slot / K_OCTETS] = to_pairs(raw, Q_TYPE, TILE_TYPE);
    }
}

FN Queries load_queries(CTX, Work work) {
    if (queries_are_aligned(PASS)) {
        Raw loaded[Q_ITEMS];
        EACH(i, Q_ITEMS) {
            int slot = THREAD + i * THREADS;
            loaded[i] = load_aligned(query_row(PASS, work, slot / K_OCTETS), slot % K_OCTETS,
                                     slot % K_OCTETS < KEY_OCTETS, Q_TYPE);
        }
        EACH(i, Q_ITEMS) { stage_query(PASS, THREAD + i * THREADS, loaded[i]); }
    } else {
        NO_UNROLL for (int slot = THREAD; slot < ROWS * K_OCTETS; slot += THREADS) {
            stage_query(PASS, slot, load_query(PASS, work, slot / K_OCTETS, slot % K_OCTETS));
        }
    }
    sync();
    Queries queries;
    EACH(d, DIM_TILES) {
        queries.tile[d] = tile_load_a(PASS, FIRST_ROW * K_PITCH + 2 * (FIRST_DIM_TILE + d), K_PITCH, false);
    }
    return queries;
}

FN int part_at(int subgroup, int j) { return PARTS_START + (subgroup * KEY_TILES + j) * 16 * RESULT_PITCH; }

FN Scores score_keys(CTX, Queries queries) {
    Scores scores = zero_scores();
    EACH(d, DIM_TILES)
        EACH(j, KEY_TILES) {
            scores.tile[j] =
                tile_mma(queries.tile[d],
                         tile_load_b(PASS, 16 * j * K_PITCH + 2 * (FIRST_DIM_TILE + d), K_PITCH, false),
                         scores.tile[j]);
        }
#if SPLITS_DIM
    EACH(j, KEY_TILES) { tile_store(PASS, scores.tile[j], part_at(SUBGROUP, j), RESULT_PITCH, false); }
    sync();
    scores = zero_scores();
    EACH(part, DIM_PARTS)
        EACH(j, KEY_TILES) {
            TileC other = tile_load_c(PASS, part_at(SUBGROUP - SUBGROUP % DIM_PARTS + part, j), RESULT_PITCH);
            EACH(i, TILE_ELEMENTS) { ELEMENT(scores.tile[j], i) += ELEMENT(other, i); }
        }
#endif
    return scores;
}

FN Sums add_values(CTX, TileMap map, Sums sums, Scores weights) {
    EACH(j, KEY_TILES) {
        TileA a = tile_as_operand(PASS, map, weights.tile[j]);
        EACH(d, VALUE_TILES) {
            TileB values =
                tile_load_b(PASS, V_START + 16 * j * V_PITCH + 2 * (FIRST_VALUE_TILE + d), V_PITCH, true);
            sums.tile[d] = tile_mma(a, values, sums.tile[d]);
        }
    }
    return sums;
}

#if TILE_REGISTERS
#include "attention/finish_tiles.h"

FN void finish_rows(CTX, Work work, TileMap map, Softmax softmax, Sums sums) {
    finish_tiles(PASS, work, map, softmax, sums, FIRST_ROW, FIRST_VALUE_TILE);
}
#else
FN void finish_rows(CTX, Work work, TileMap map, Softmax softmax, Sums sums) {
    TileRows totals = tile_rows_reduce(PASS, map, softmax.totals, false);
    if (FIRST_VALUE_TILE == 0) {
        EACH(i, TILE_ELEMENTS) {
            if (map.column[i] == 0) {
                SMEM(tops)[FIRST_ROW + map.row[i]] = softmax.tops.slot[SLOT_OF(i)];
                SMEM(totals)[FIRST_ROW + map.row[i]] = totals.slot[SLOT_OF(i)];
            }
        }
    }
    sync();
    int scratch = SUBGROUP * 16 * RESULT_PITCH;
    NO_UNROLL for (int pass = 0; pass < VALUE_TILES; pass++) {
        tile_store(PASS, sums.tile[0], scratch, RESULT_PITCH, false);
        SHIFT_DOWN(sums.tile, VALUE_TILES, 1);
        subgroup_sync();
        NO_UNROLL for (int item = LANE; item < 32; item += LANES) {
            int row = FIRST_ROW + item / 2;
            Octet own = stored_octet(PASS, scratch + item / 2 * RESULT_PITCH + item % 2 * 2);
            finish_octet(PASS, work, row, 2 * (FIRST_VALUE_TILE + pass) + item % 2,
                         weighted(own, SMEM(tops)[row], SMEM(totals)[row]));
        }
        subgroup_sync();
    }
}
#endif

KERNEL {
    Work work = locate_item(PASS, GROUP);
    if (work.split >= work.splits) {
        return;
    }
    rotate_and_append(PASS, work);
    work = with_findings(PASS, work);
    int key = next_step(work, work.first_key);
    int next = next_step(work, key + KEYS);
    int page = fetch_page(PASS, work, key);
    int next_page = fetch_page(PASS, work, next);
    share_rows(PASS, work, key, page);
    sync();
    Lines keys = fetch_lines(PASS, work, key, false);
    Lines values = fetch_lines(PASS, work, key, true);
    Queries queries = load_queries(PASS, work);
    share_rows(PASS, work, next, next_page);
    TileMap map = tile_map(PASS, STAGE);
    Softmax softmax = empty_softmax();
    Sums sums = zero_sums();

    NO_UNROLL while (key < work.end_key) {
        int later = next_step(work, next + KEYS);
        page = fetch_page(PASS, work, later);
        sync();
        stage_values(PASS, values);
        values = fetch_lines(PASS, work, next, true);
        stage_keys(PASS, keys);
        keys = fetch_lines(PASS, work, next, false);
        if (!mask_is_zero(work, key)) {
            clear_hidden_values(PASS, work, key);
        }
        sync();
        share_rows(PASS, work, later, page);
        softmax.scores = score_keys(PASS, queries);
        softmax = update_softmax(PASS, work, map, softmax, FIRST_ROW, key);
        sums = add_values(PASS, map, rescaled(sums, softmax.factors), softmax.scores);
        key = next;
        next = later;
    }
    finish_rows(PASS, work, map, softmax, sums);
    merge_if_last(PASS, work);
}
