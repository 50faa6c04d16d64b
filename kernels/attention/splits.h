// Merges the splits of a unit. A team within a subgroup takes one octet of one row, always in the same order,
// so the result does not depend on which split ended last. Include this after finish.h and dialect/team.h.
#define MERGE_TEAMS (THREADS / MERGE_TEAM)

// Every MERGE_TEAM-th split, from `first` on.
FN Weighted load_splits(CTX, Work work, int row, int index, int first) {
    Weighted all = nothing_under(MINUS_INFINITY);
    NO_UNROLL for (; first < work.splits; first += MERGE_BATCH * MERGE_TEAM) {
        Weighted parts[MERGE_BATCH];
        EACH(i, MERGE_BATCH) {
            int at = partial_at(PASS, work, min(first + i * MERGE_TEAM, work.splits - 1), row);
            parts[i] = stored_part(load_coherent(args.partials, at + 2 * index),
                                   load_coherent(args.partials, at + 2 * index + 1),
                                   load_coherent(args.partials, at + 2 * VALUE_OCTETS));
        }
        float top = all.top;
        EACH(i, MERGE_BATCH) {
            parts[i].top = first + i * MERGE_TEAM < work.splits ? parts[i].top : MINUS_INFINITY;
            top = fmax(top, parts[i].top);
        }
        all = plus_part(nothing_under(top), all);
        EACH(i, MERGE_BATCH) { all = plus_part(all, parts[i]); }
    }
    return all;
}

// MERGE_TEAMS octets, from the unit's `first` on.
FN void merge_octets(CTX, Work work, int first) {
    int row = (first + THREAD / MERGE_TEAM) / VALUE_OCTETS;
    int index = (first + THREAD / MERGE_TEAM) % VALUE_OCTETS;
    Weighted all = load_splits(PASS, work, min(row, work.rows - 1), index, THREAD % MERGE_TEAM);
#if MERGE_TEAM > 1
    all = plus_part(nothing_under(team_max(PASS, all.top, MERGE_TEAM)), all);
    EACH(i, 8) { all.sums.at[i] = team_sum(PASS, all.sums.at[i], MERGE_TEAM); }
    all.total = team_sum(PASS, all.total, MERGE_TEAM);
#endif
    if (row < work.rows && THREAD % MERGE_TEAM == 0) {
        store_result(PASS, work, row, index, all);
    }
}

// With args.merges_inline the last split to arrive merges them all; none waits. Otherwise merge.k does.
FN void merge_if_last(CTX, Work work) {
#if MAY_MERGE
    if (args.merges_inline == 1 && work.splits > 1 &&
        arrives_last(PASS, work.unit - args.whole, work.splits)) {
        NO_UNROLL for (int first = 0; first < work.rows * VALUE_OCTETS; first += MERGE_TEAMS) {
            merge_octets(PASS, work, first);
        }
    }
#endif
}
