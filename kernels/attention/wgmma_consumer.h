// The warpgroups of wgmma.k that compute.
#define FIRST_ROW (16 * SUBGROUP)
#define WARPGROUP uniform_int(THREAD / WARPGROUP_THREADS)

STRUCT(Weights) {
    TileA tile[KEY_TILES];
};

FN void start_scores(CTX, TileC * scores, u32 step) {
    u64 keys = operand_at(PASS, place_in_ring(PASS, step, false), 0);
    u64 rows = operand_at(PASS, first_swizzle_place(PASS) + 8 * 64 * WARPGROUP, 0);
    EACH(j, KEY_TILES) { PIN_TILE(scores[j]); }
    begin_products();
    EACH(d, DIM_TILES) {
        u64 b = moved(keys, d / 4 * 8 * KEYS + d % 4 * 2);
        start_product<KEY_TILES, false>(scores, 1, moved(rows, d / 4 * 8 * ROWS + d % 4 * 2), b, d > 0);
    }
    commit_products();
}

FN void start_values(CTX, TileC * sums, Weights weights, u32 step) {
    await_full(PASS, buffer_of(step, true), step / STAGES);
    u64 values = operand_at(PASS, place_in_ring(PASS, step, true), 8 * KEYS);
    EACH(d, VALUE_TILES) { PIN_TILE(sums[d]); }
    begin_products();
    EACH(j, KEY_TILES) {
        u64 b = moved(values, 8 * 16 * j);
        start_product<MIN_OF(VALUE_TILES, 8), true>(sums, 1, weights.tile[j], b, true);
#if VALUE_TILES > 8
        start_product<VALUE_TILES - 8, true>(sums + 8, 1, weights.tile[j], moved(b, 2 * 8 * KEYS), true);
#endif
    }
    commit_products();
}

FN void end_values(CTX, TileC * sums, u32 step) {
    await_products(0);
    EACH(d, VALUE_TILES) { PIN_TILE(sums[d]); }
    mark_empty(PASS, buffer_of(step, true));
}

FN Softmax weigh_scores(CTX, Work work, TileMap map, Softmax softmax, int key, u32 step) {
    EACH(j, KEY_TILES) { PIN_TILE(softmax.scores.tile[j]); }
    mark_empty(PASS, buffer_of(step, false));
    if (next_step(work, key + KEYS) >= work.end_key) {
        mark_empty(PASS, Q_BUFFER);
    }
    return update_softmax(PASS, work, map, softmax, FIRST_ROW, key);
}

FN Weights as_weights(CTX, TileMap map, Scores scores) {
    Weights weights;
    EACH(j, KEY_TILES) { weights.tile[j] = tile_as_operand(PASS, map, scores.tile[j]); }
    return weights;
}

FN void pass_turn() {
    if (CONSUMERS > 1) {
        give_turn((WARPGROUP + 1) % CONSUMERS);
    }
}

FN void consume(CTX) {
    TileMap map = tile_map(PASS, 0);
    Progress done = {0u, 0u};
    if (WARPGROUP == CONSUMERS - 1) {
        pass_turn();
    }
    NO_UNROLL for (int round = 0; item_in(PASS, round) < args.items; round++) {
        Work work = work_in(PASS, round);
        if (work.split >= work.splits) {
            continue;
        }
        Softmax softmax = empty_softmax();
        Sums sums = zero_sums();
        int key = next_step(work, work.first_key);
        if (key < work.end_key) {
            await_full(PASS, Q_BUFFER, done.units++);
            await_full(PASS, buffer_of(done.steps, false), done.steps / STAGES);
            start_scores(PASS, softmax.scores.tile, done.steps);
            await_products(0);
            softmax = weigh_scores(PASS, work, map, softmax, key, done.steps);
            Weights weights = as_weights(PASS, map, softmax.scores);

            NO_UNROLL for (key = next_step(work, key + KEYS); key < work.end_key;
                           key = next_step(work, key + KEYS)) {
                u32 step = ++done.steps;
                await_full(PASS, buffer_of(step, false), step / STAGES);
                if (CONSUMERS > 1) {
                    await_turn(WARPGROUP);
                }
                start_scores(PASS, softmax.scores.tile, step);
                start_values(PASS, sums.tile, weights, step - 1);
                pass_turn();
                await_products(1);
                softmax = weigh_scores(PASS, work, map, softmax, key, step);
                end_values(PASS, sums.tile, step - 1);
                weights = as_weights(PASS, map, softmax.scores);
                sums = rescaled(sums, softmax.factors);
            }
            start_values(PASS, sums.tile, weights, done.steps);
            end_values(PASS, sums.tile, done.steps++);
        }
        finish_tiles(PASS, work, map, softmax, sums, FIRST_ROW, 0);
    }
}
