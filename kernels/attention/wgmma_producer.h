// The warpgroup of wgmma.k that fills the buffers. Eight threads move a line of a panel, and each such team
// has neighbouring lines.
#define MEMBER (THREAD % 8)
#define TEAM_OF_THREAD (THREAD % WARPGROUP_THREADS / 8)
#define TEAM_KEYS (KEYS / 16)
#define RUN_BATCH 4 // Loads in flight, of what has to pass through registers.

// Where a thread's i-th octet of q lies, in its row and in the buffer.
#define Q_PANELS CEIL_DIV(DIM, 64)
#define Q_ROW(i) ((i) / Q_PANELS * 16 + TEAM_OF_THREAD)
#define Q_INDEX(i) ((i) % Q_PANELS * 8 + MEMBER)
#define Q_PLACE(i) (first_swizzle_place(PASS) + (i) % Q_PANELS * 8 * ROWS + swizzled(Q_ROW(i), MEMBER))
#define Q_ITEMS (ROWS / 16 * Q_PANELS)

FN void supply_queries(CTX, Work work, u32 use) {
    await_empty(PASS, Q_BUFFER, use);
    if (!queries_are_aligned(PASS)) {
        NO_UNROLL for (int i = 0; i < Q_ITEMS; i++) {
            SMEM(tiles)
            [Q_PLACE(i)] = to_pairs(load_query(PASS, work, Q_ROW(i), Q_INDEX(i)), Q_TYPE, TILE_TYPE);
        }
    } else if (Q_TYPE == TILE_TYPE) {
        NO_UNROLL for (int first = 0; first < Q_ITEMS; first += Q_PANELS) {
            ptr row = query_row(PASS, work, Q_ROW(first));
            EACH(panel, Q_PANELS) {
                bool inside = Q_INDEX(panel) < KEY_OCTETS;
                copy_async(PASS, Q_PLACE(first) + panel * 8 * ROWS,
                           skip(row, inside ? 16 * Q_INDEX(panel) : 0), inside);
            }
        }
    } else {
        NO_UNROLL for (int first = 0; first < Q_ITEMS; first += RUN_BATCH) {
            Raw loaded[RUN_BATCH];
            EACH(b, RUN_BATCH) {
                int index = Q_INDEX(first + b);
                loaded[b] =
                    load_aligned(query_row(PASS, work, Q_ROW(first + b)), index, index < KEY_OCTETS, Q_TYPE);
            }
            EACH(b, RUN_BATCH) { SMEM(tiles)[Q_PLACE(first + b)] = to_pairs(loaded[b], Q_TYPE, TILE_TYPE); }
        }
    }
    mark_full(PASS, Q_BUFFER);
}

// Bit i says that some row sees key i of the team's. The others become zeros, since 0 * NaN is NaN.
FN u32 seen_by_team(CTX, Work work, int first_key) {
    int key = first_key + TEAM_OF_THREAD * TEAM_KEYS;
    u32 seen = (1u << max(0, min(work.end_key - key, TEAM_KEYS))) - 1u;
#if HAS_MASK
    if (!mask_is_zero(work, first_key)) {
        int within = TEAM_OF_THREAD * TEAM_KEYS % 8;
        seen = survey_octet(PASS, nothing_found(), work, key - within, MEMBER, 8).seen >> within;
        EACH(i, 3) { seen |= shuffle_bits(seen, 1 << i); }
    }
#endif
    return seen;
}

STRUCT(Pages) {
    int of_key[TEAM_KEYS];
};

FN int team_key(Work work, int first_key, int i) {
    return min(first_key + TEAM_OF_THREAD * TEAM_KEYS + i, work.end_key - 1);
}

FN void supply_lines(CTX, Work work, Pages pages, int first_key, u32 seen, u32 step, bool of_values) {
    int width = of_values ? DIM_V : DIM;
    int start = place_in_ring(PASS, step, of_values);
    await_empty(PASS, buffer_of(step, of_values), step / STAGES);
#if CACHE_HOLDS_TILES && !C4_VALUES
    EACH(i, TEAM_KEYS) {
        ptr row = row_in(PASS, work, pages.of_key[i], team_key(work, first_key, i), of_values).start;
        EACH(panel, CEIL_DIV(width, 64)) {
            int index = 8 * panel + MEMBER;
            bool inside = 64 * panel + 64 <= width || 8 * index < width;
            copy_async(PASS, start + 8 * KEYS * panel + swizzled(TEAM_OF_THREAD * TEAM_KEYS + i, MEMBER),
                       skip(row, inside ? 16 * index : 0), inside && ((seen >> i) & 1u) != 0u);
        }
    }
#else
    NO_UNROLL for (int run = MEMBER; 8 * RUN_OCTETS * run < CEIL_DIV(width, 16) * 16; run += 8) {
        EACH(batch, TEAM_KEYS / RUN_BATCH) {
            Raw loaded[RUN_BATCH];
            EACH(b, RUN_BATCH) {
                int i = batch * RUN_BATCH + b;
                loaded[b] =
                    load_run(row_in(PASS, work, pages.of_key[i], team_key(work, first_key, i), of_values),
                             run, width, ((seen >> i) & 1u) != 0u);
            }
            EACH(b, RUN_BATCH)
                EACH(octet, RUN_OCTETS) {
                    int index = RUN_OCTETS * run + octet;
                    int line = TEAM_OF_THREAD * TEAM_KEYS + batch * RUN_BATCH + b;
                    SMEM(tiles)
                    [start + index / 8 * 8 * KEYS + swizzled(line, index % 8)] =
                        cached_pairs(run_octet(loaded[b], octet));
                }
        }
    }
#endif
    mark_full(PASS, buffer_of(step, of_values));
}

FN void produce(CTX) {
    Progress done = {0u, 0u};
    NO_UNROLL for (int round = 0; item_in(PASS, round) < args.items; round++) {
        Work work = work_in(PASS, round);
        int key = next_step(work, work.first_key);
        if (work.split >= work.splits || key >= work.end_key) {
            continue;
        }
        supply_queries(PASS, work, done.units++);
        NO_UNROLL for (; key < work.end_key; key = next_step(work, key + KEYS)) {
            Pages pages;
            EACH(i, TEAM_KEYS) {
                bool whole = PAGE % TEAM_KEYS == 0 && WINDOW == 0;
                pages.of_key[i] = page_of(PASS, work, team_key(work, key, whole ? 0 : i));
            }
            supply_lines(PASS, work, pages, key, 0xffffffffu, done.steps, false);
            supply_lines(PASS, work, pages, key, seen_by_team(PASS, work, key), done.steps, true);
            done.steps++;
        }
    }
    await_all_copies();
}
