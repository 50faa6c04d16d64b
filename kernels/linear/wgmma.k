// Linear on sm_90a's asynchronous matrix unit; matmul/turned_sums.h says how tiles are shared out.
//
// x flows through a ring of STAGES stages in shared memory, 64 values of k each, which the matrix unit reads
// for itself. Weights are decoded into registers, each fragment while the product before it runs.
#include "matmul/tiling.h"

#define STAGE (8 * BLOCK_M)
#define SHARED(ARRAY)                                                                                        \
    ARRAY(u32x4, tiles, MAX_OF(STAGES * STAGE + 64, SUMS_SPACE))                                             \
    ARRAY(int, arrivals, 1)
DECLARE(SHARED)
#include "dialect/tile.h"
#include "dialect/tile_wgmma.h"
#include "matmul/block.h"
#include "matmul/turned_sums.h"

#if X_TYPE != TILE_TYPE || X_LAYOUT >= PLANES
#error "x is copied as it is"
#endif

// A step's last product may still run when the next step starts, so two stages are not being filled.
#define X_AHEAD (STAGES - 2)

STRUCT(Weights) {
    Chunk tile[TILES_N];
};

FN Weights fetch_weights(CTX, Block block, int step) {
    Weights weights;
    EACH(n, TILES_N) {
        weights.tile[n] = load_chunk(cursor_at(own_tile(PASS, block, FIRST_TILE_N + n), step, LANE), 0, true);
    }
    return weights;
}

FN int stage_of(CTX, int step) { return first_swizzle_place(PASS) + to_int(to_u32(step) % STAGES) * STAGE; }

FN void request_x(CTX, Block block, int step, int end) {
    EACH(i, X_ITEMS) {
        int line = SLOT(i, X_OCTETS) / 8;
        int index = 8 * step + THREAD % 8;
        bool inside = WHOLE_STEPS || 8 * index < K;
        ptr row = x_row(block.x, X_ROW(block, i));
        // Rows past m keep whatever is there. Copying the last row has every unit queue at one line of L2.
        if (step < end && OWNS_SLOT(i, X_OCTETS) && block.row + line < block.end_row) {
            copy_async(PASS, stage_of(PASS, step) + swizzled(line, THREAD % 8),
                       skip(row, inside ? 16 * index : 0), inside);
        }
    }
    commit_copies();
}

FN Sums multiply(CTX, Block block, int first, int end) {
    Sums sums = zero_sums();
    Weights ring[DEPTH];
    EACH(d, DEPTH) { ring[d] = fetch_weights(PASS, block, min(first + d, end - 1)); }
    wait_for_previous();
    EACH(i, X_AHEAD) { request_x(PASS, block, first + i, end); }
    EACH(t, TILES_M * TILES_N) { PIN_TILE(sums.tile[t]); }

    NO_UNROLL for (int round = first; round < end; round += DEPTH) {
        EACH(d, DEPTH) {
            int step = round + d;
            if (d > 0 && step >= end) {
                break;
            }
            await_copies(X_AHEAD - 1);
            sync();
            request_x(PASS, block, step + X_AHEAD, end);
            EACH(k, 4) {
                TileA a[TILES_N];
                EACH(n, TILES_N) { a[n] = tile_a_of(fragment_pairs(fragment_of(ring[d].tile[n], k))); }
                begin_products();
                u64 x = operand_at(PASS, stage_of(PASS, step) + 2 * k, 0);
                EACH(n, TILES_N) { start_product<TILES_M, false>(sums.tile + n, TILES_N, a[n], x, true); }
                commit_products();
                if (k == 3) {
                    ring[d] = fetch_weights(PASS, block, min(step + DEPTH, end - 1));
                }
                await_products(1);
            }
        }
    }
    await_products(0);
    EACH(t, TILES_M * TILES_N) { PIN_TILE(sums.tile[t]); }
    sync();
    return sums;
}

#include "matmul/runs.h"
