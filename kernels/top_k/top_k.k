// A workgroup takes one of a row's SEGMENTS. With several, a second launch picks among their choices, whose
// `places` in the row it then has too.
#define OTHER_SHARED NO_SHARED
#include "top_k/select.h"

#define SEGMENT (WIDTH / SEGMENTS / 8 * 8)

KERNEL {
    int first = GROUP % SEGMENTS * SEGMENT;
    ptr row =
        advance(advance(args.x, GROUP / SEGMENTS, args.x_stride, SIZE_OF(X_TYPE)), first, 1, SIZE_OF(X_TYPE));
    select_best(PASS, row, GROUP % SEGMENTS == SEGMENTS - 1 ? WIDTH - first : SEGMENT);
    for (int rank = THREAD; rank < K; rank += THREADS) {
        int place = SMEM(chosen)[rank];
#if HAS_PLACES
        int index = load_int(advance(args.places, GROUP, WIDTH, 4), place);
#else
        int index = first + place;
#endif
        store_choice(PASS, rank, load_float(row, place, X_TYPE), index);
    }
}
