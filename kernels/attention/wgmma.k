// Attention on sm_90a's asynchronous matrix unit. The last warpgroup only moves q, K and V into buffers in
// shared memory; each of the others computes 64 rows. A workgroup stays for several units, so the next one's
// loads overlap the end of this one.
//
// A consumer starts the scores of one step together with the values of the step before, and computes its
// softmax while those run. Consumers take turns at starting, so one's softmax also overlaps another's
// products.
#define CONSUMERS (ROWS / 64)
#define KEY_TILES (KEYS / 16)
#define DIM_TILES CEIL_DIV(DIM, 16)
#define VALUE_TILES CEIL_DIV(DIM_V, 16)
// A buffer is made of panels, each with 64 channels of every line.
#define Q_SIZE (8 * ROWS * CEIL_DIV(DIM, 64))
#define K_SIZE (8 * KEYS * CEIL_DIV(DIM, 64))
#define V_SIZE (8 * KEYS * CEIL_DIV(DIM_V, 64))
#define BUFFERS (1 + 2 * STAGES)
#define SHARED(ARRAY)                                                                                        \
    ARRAY(u32x4, tiles, 64 + Q_SIZE + STAGES * (K_SIZE + V_SIZE))                                            \
    ARRAY(u64, gates, 2 * BUFFERS)
DECLARE(SHARED)
#include "attention/work.h"
#include "dialect/pipeline.h"
#include "dialect/tile.h"
#include "dialect/tile_rows.h"
#include "dialect/tile_wgmma.h"

#include "attention/findings.h"
#include "attention/finish.h"
#include "attention/runs.h"
#include "attention/softmax.h"

#include "attention/finish_tiles.h"

#define Q_BUFFER 0

// How many units and steps have gone through the buffers.
STRUCT(Progress) {
    u32 units;
    u32 steps;
};

FN int buffer_of(u32 step, bool of_values) { return 1 + 2 * to_int(step % STAGES) + (of_values ? 1 : 0); }
FN int place_in_ring(CTX, u32 step, bool of_values) {
    return first_swizzle_place(PASS) + Q_SIZE + to_int(step % STAGES) * (K_SIZE + V_SIZE) +
           (of_values ? K_SIZE : 0);
}

// Units come longest first, so workgroups take them back and forth.
FN int item_in(CTX, int round) {
    return round * args.groups + (round % 2 == 0 ? GROUP : args.groups - 1 - GROUP);
}

FN Work work_in(CTX, int round) { return with_findings(PASS, locate_item(PASS, item_in(PASS, round))); }

#include "attention/wgmma_consumer.h"
#include "attention/wgmma_producer.h"

EARLY_KERNEL {
    open_pipeline(PASS, BUFFERS, WARPGROUP_THREADS, 4 * CONSUMERS);
    wait_for_previous();
    if (uniform_int(THREAD / WARPGROUP_THREADS) == CONSUMERS) {
#if CONSUMERS > 1
        yield_registers(PRODUCER_REGISTERS);
#endif
        produce(PASS);
    } else {
#if CONSUMERS > 1
        claim_registers((512 - PRODUCER_REGISTERS) / CONSUMERS / 8 * 8);
#endif
        consume(PASS);
    }
}
