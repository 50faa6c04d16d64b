// A workgroup takes a token: its K best logits, then their scores. Scores are kept relative to the best one,
// so that renormalising never divides 0 by 0.
#define OTHER_SHARED(ARRAY) ARRAY(float, team, THREADS)
#include "top_k/select.h"
#include "common/activation.h"
#include "dialect/team.h"

FN float relative_score(float logit, float top) {
#if SIGMOID
    // sigmoid(x) = exp(min(x, 0)) * sigmoid(|x|)
    return fast_exp2((fmin(logit, 0.0f) - fmin(top, 0.0f)) * LOG2_E) * sigmoid(fabs(logit));
#else
    return fast_exp2((logit - top) * LOG2_E);
#endif
}

KERNEL {
    ptr row = advance(args.x, GROUP, args.x_stride, SIZE_OF(X_TYPE));
    select_best(PASS, row, WIDTH);
    float top = load_float(row, SMEM(chosen)[0], X_TYPE);
#if SIGMOID && !RENORMALIZE
    float factor = fast_exp2(fmin(top, 0.0f) * LOG2_E);
#else
    float total = 0.0f;
    for (int i = THREAD; i < (RENORMALIZE == 1 ? K : WIDTH); i += THREADS) {
        total += relative_score(load_float(row, RENORMALIZE == 1 ? SMEM(chosen)[i] : i, X_TYPE), top);
    }
    float factor = 1.0f / team_sum(PASS, total, THREADS);
#endif
    for (int rank = THREAD; rank < K; rank += THREADS) {
        int id = SMEM(chosen)[rank];
        store_choice(PASS, rank, factor * relative_score(load_float(row, id, X_TYPE), top), id);
    }
}
