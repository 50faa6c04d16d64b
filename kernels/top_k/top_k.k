// A workgroup takes a row.
#define OTHER_SHARED NO_SHARED
#include "top_k/select.h"

KERNEL {
    ptr row = advance(args.x, GROUP, args.x_stride, SIZE_OF(X_TYPE));
    select_best(PASS, row);
    for (int rank = THREAD; rank < K; rank += THREADS) {
        store_choice(PASS, rank, load_float(row, SMEM(chosen)[rank], X_TYPE));
    }
}
