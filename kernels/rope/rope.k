// Optional RMS norm, rotation and optional cache write. A team takes a run of up to RUN heads of one token,
// which are all q's, all k's or all v's. It loads them together, and works out their angles once.
#define SHARED(ARRAY)                                                                                        \
    ARRAY(float, team, THREADS)                                                                              \
    ARRAY(float, staged, MAX_OF(STAGED_HEAD * THREADS / HEAD_TEAM, 1))
DECLARE(SHARED)
#include "common/image.h"
#include "common/indices.h"
#include "dialect/team.h"
#include "rope/head.h"
#include "rope/token.h"

#define Q_RUNS CEIL_DIV(HEADS, RUN)
#define KV_RUNS CEIL_DIV(KV_HEADS, RUN)
#define RUNS (Q_RUNS + KV_RUNS * (1 + HAS_CACHE))

STRUCT(Run) {
    int token;
    int kind;
    int first_head;
    int heads; // Of its kind, and 0 for a team past the last token.
};

// Neighbouring teams take what lies together: a token's heads, or in c4nhw4 a head's tokens.
FN Run locate_run(CTX) {
    int unit = GROUP * (THREADS / HEAD_TEAM) + THREAD / HEAD_TEAM;
    bool exists = unit < args.tokens * RUNS;
    unit = exists ? unit : 0;
    int index = C4_INPUTS == 1 ? unit / args.tokens : unit % RUNS;
    Run run;
    run.token = C4_INPUTS == 1 ? unit % args.tokens : unit / RUNS;
    run.kind = HAS_K == 0 || index < Q_RUNS                 ? Q_HEAD
               : HAS_CACHE == 0 || index < Q_RUNS + KV_RUNS ? K_HEAD
                                                            : V_HEAD;
    run.first_head = RUN * (run.kind == Q_HEAD ? index : index - Q_RUNS - (run.kind - K_HEAD) * KV_RUNS);
    run.heads = !exists ? 0 : run.kind == Q_HEAD ? HEADS : KV_HEADS;
    return run;
}

FN bool has_head(Run run, int i) {
    return (HEADS % RUN == 0 && KV_HEADS % RUN == 0 ? 0 : run.first_head + i) < run.heads;
}

#define TOKEN_AT(tensor, strides, row, type)                                                                 \
    token_of(advance(tensor, row, strides[0], SIZE_OF(type)), strides[1])

FN Token source_of(CTX, Run run) {
    Token source = TOKEN_AT(args.q, args.q_strides, run.token, X_TYPE);
#if HAS_K
    source = token_if(run.kind == K_HEAD, TOKEN_AT(args.k, args.k_strides, run.token, X_TYPE), source);
#endif
#if HAS_CACHE
    source = token_if(run.kind == V_HEAD, TOKEN_AT(args.v, args.v_strides, run.token, X_TYPE), source);
#endif
    return source;
}

// For heads that go to no cache.
FN Token result_of(CTX, Run run) {
    Token result = TOKEN_AT(args.q_result, args.q_result_strides, run.token, X_TYPE);
#if HAS_K && !HAS_CACHE
    result = token_if(run.kind == K_HEAD, TOKEN_AT(args.k_result, args.k_result_strides, run.token, X_TYPE),
                      result);
#endif
    return result;
}

FN void store_head(Token result, Run run, int head, Share share, Channels x) {
#if C4_OUTPUTS
    if (share.width > 0) {
        store_c4_share(result.start, result.stride, head * DIM, run.heads * DIM, share, x, X_TYPE);
    }
#else
    store_share(head_at(result, head, X_TYPE), share, x, X_TYPE);
#endif
}

#if HAS_CACHE
FN void cache_head(CTX, Run run, int slot, int head, Share share, Channels x) {
    ptr row = run.kind == V_HEAD ? AT2(args.v_result, args.v_result_strides, slot, head, KV_TYPE)
                                 : AT2(args.k_result, args.k_result_strides, slot, head, KV_TYPE);
    ptr scale = row;
#if HAS_SCALES
    scale = run.kind == V_HEAD ? AT2(args.v_scale, args.v_scale_strides, slot, head, F32)
                               : AT2(args.k_scale, args.k_scale_strides, slot, head, F32);
#endif
    store_cached(PASS, row, scale, share_if(share, run.kind != Q_HEAD && slot >= 0), x);
}
#endif

KERNEL {
    Run run = locate_run(PASS);
    Share share = share_of(run.kind);
    Token source = source_of(PASS, run);
    RawShare raw[RUN];
    EACH(i, RUN) {
        raw[i] = load_head(source, run.first_head + i, share_if(share, has_head(run, i)), X_TYPE);
    }
#if SUBGROUP_SIZE && RUN > 1
    subgroup_sync(); // Keeps the compiler from moving the loads down to their use.
#endif
#if HAS_CACHE
    int slot = load_index(args.slots, run.token, args.cache_rows);
#endif
    Treatment treatment = treatment_of(PASS, run.kind, run.token);
    Token result = result_of(PASS, run);

    // Only the plainest stores are short enough to be compiled for each head.
#if HEADS_ALIGNED && KV_FORMAT == FLOATS
    UNROLL
#else
    NO_UNROLL
#endif
    for (int i = 0; i < RUN; i++) {
        int head = run.first_head + i;
        Share own = share_if(share, has_head(run, i));
        Channels x = transform(PASS, unpack_share(raw[0], X_TYPE), treatment);
        SHIFT_DOWN(raw, RUN, 1);
        store_head(result, run, head, share_if(own, HAS_CACHE == 0 || run.kind == Q_HEAD), x);
#if HAS_CACHE
        cache_head(PASS, run, slot, head, own, x);
#endif
    }
}
