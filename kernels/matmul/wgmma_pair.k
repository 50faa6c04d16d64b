// Large matmuls on sm_90a. A cluster of two workgroups stays for several blocks, and each has half of a
// block's rows. One thread of each has the copy engine fill a ring of STAGES stages: with its own x, and with
// half of w for both. One or two warpgroups multiply. They keep a block's outputs in registers, and store
// them while the matrix unit works on the next.
#include "matmul/tiling.h"

#define CONSUMING_SUBGROUPS (SUBGROUPS_M / 2)
#define OWN_ROWS (BLOCK_M / 2)
#define X_STAGE (8 * OWN_ROWS)
#define STAGE (X_STAGE + 8 * BLOCK_N)
#define TURNING_PITCH 9
#define TURNING_PLACE (STAGES * STAGE + 64)
#define SHARED(ARRAY)                                                                                        \
    ARRAY(u32x4, tiles, TURNING_PLACE + CONSUMING_SUBGROUPS * 16 * TURNING_PITCH)                            \
    ARRAY(u64, gates, 2 * STAGES)
DECLARE(SHARED)
#include "dialect/pipeline.h"
#include "matmul/wgmma_step.h"

#include "dialect/cluster.h"

#define OUTPUTS_WAIT (TILES_N * TILE_WORDS <= 64) // More would not fit in registers beside the sums.
#define EACH_BLOCK(index) NO_UNROLL for (int index = GROUP / 2; index < args.blocks; index += args.whole)

// The map of an operand has no extent along an axis that is broadcast.
FN Corner matrix_corner(CTX, int batch, const int * strides) {
    Corner corner;
    EACH(axis, 3) {
        int size = max(args.batch_sizes[axis], 1);
        corner.at[2 + axis] = strides[axis] == 0 ? 0 : batch % size;
        batch /= size;
    }
    return corner;
}

FN Corner corner_at(Corner corner, int row, int k, bool transposed) {
    corner.at[0] = transposed ? row : k;
    corner.at[1] = transposed ? k : row;
    return corner;
}

FN void produce(CTX, const TensorMap * maps) {
    u32 step = 0u;
    EACH_BLOCK(index) {
        Block block = locate_block(PASS, index);
        Corner x = matrix_corner(PASS, batch_of(PASS, index), args.x_batch_strides);
        Corner w = matrix_corner(PASS, batch_of(PASS, index), args.w_batch_strides);
        NO_UNROLL for (int k = 0; k < K; k += STEP, step++) {
            int buffer = step % STAGES;
            await_empty(PASS, buffer, step / STAGES);
            expect_bytes(PASS, buffer, 16 * STAGE);
            EACH(panel, OWN_ROWS / 64) {
                int row = block.row + CLUSTER_RANK * OWN_ROWS + 64 * panel;
                request_panel(PASS, buffer, stage_of(PASS, step) + panel * PANEL, maps,
                              corner_at(x, row, k, X_TRANSPOSED), false);
            }
            EACH(i, BLOCK_N / 128) {
                int panel = 2 * i + CLUSTER_RANK;
                request_panel(PASS, buffer, stage_of(PASS, step) + X_STAGE + panel * PANEL, maps + 1,
                              corner_at(w, block.column + 64 * panel, k, W_TRANSPOSED), true);
            }
        }
    }
}

FN void consume(CTX) {
    u32 step = 0u;
    Outputs waiting{};
    EACH_BLOCK(index) {
        Sums sums = zero_sums();
        EACH(t, TILES_N) { PIN_TILE(sums.tile[t]); }
        NO_UNROLL for (int k = 0; k < K; k += STEP, step++) {
            await_gate(full_gate(PASS, step % STAGES), step / STAGES);
            start_step(PASS, sums.tile, step);
            await_products(1);
            if (k > 0) {
                mark_empty_in_both(PASS, (step - 1u) % STAGES);
            }
            if (OUTPUTS_WAIT && waiting.columns > 0) {
                waiting = store_pass(PASS, waiting);
            }
        }
        if (OUTPUTS_WAIT) {
            store_rest(PASS, waiting);
        }
        await_products(0);
        EACH(t, TILES_N) { PIN_TILE(sums.tile[t]); }
        if (K > 0) {
            mark_empty_in_both(PASS, (step - 1u) % STAGES);
        }
        Block block = locate_block(PASS, index);
        block.row += CLUSTER_RANK * OWN_ROWS;
        waiting = outputs_of(PASS, block, sums);
        if (!OUTPUTS_WAIT || index + args.whole >= args.blocks) {
            store_rest(PASS, waiting);
        }
    }
}

CLUSTER_KERNEL {
    open_pipeline(PASS, STAGES, 1, 2 * CONSUMING_SUBGROUPS);
    if (THREAD < 2) {
        prefetch_map(maps.of_buffer + THREAD);
    }
    cluster_sync();
    wait_for_previous();
    if (uniform_int(THREAD / WARPGROUP_THREADS) == CONSUMING_SUBGROUPS / 4) {
#if THREADS > 256
        yield_registers(40);
#endif
        if (THREAD % WARPGROUP_THREADS == 0) {
            produce(PASS, maps.of_buffer);
        }
    } else {
#if THREADS > 256
        claim_registers(232);
#endif
        consume(PASS);
    }
    cluster_sync(); // Until then the other workgroup may arrive at this one's gates.
}
