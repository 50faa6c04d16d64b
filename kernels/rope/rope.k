// Optional RMS norm, rotation and optional cache write. A team takes one head of one token: q's heads,
// then k's, then v's, which are only copied. A thread holds two octets, so that both channels of each of
// its pairs are its own and the result may alias the input.
//
// The first PAIRED channels form pairs, of which the first ROTATED turn. Threads past them hold the rest.
#define SHARED(ARRAY) ARRAY(float, team, THREADS)
DECLARE(SHARED)
#include "common/indices.h"
#include "dialect/team.h"
#include "rope/angle.h"

#define ALL_HEADS (HEADS + KV_HEADS * (1 + HAS_CACHE))
#define PAIR_THREADS CEIL_DIV(PAIRED, 16)

// A thread's two octets: where each starts in a head, and how many of its channels exist.
STRUCT(Share) {
    int first[2];
    int count[2];
};
STRUCT(Channels) {
    Octet side[2];
};

FN Share share_of(int member) {
    Share share;
    EACH(side, 2) {
        if (member >= PAIR_THREADS) {
            share.first[side] = PAIRED + 16 * (member - PAIR_THREADS) + 8 * side;
            share.count[side] = DIM - share.first[side];
        } else if (ADJACENT == 1) {
            share.first[side] = 16 * member + 8 * side;
            share.count[side] = PAIRED - share.first[side];
        } else {
            share.first[side] = 8 * member + side * (PAIRED / 2);
            share.count[side] = PAIRED / 2 - 8 * member;
        }
    }
    return share;
}

FN Channels load_share(ptr head, Share share, int type) {
    Channels channels;
    EACH(side, 2) {
        channels.side[side] =
            load_octet(advance(head, share.first[side], 1, SIZE_OF(type)), 0, share.count[side], type);
    }
    return channels;
}

FN void store_share(ptr head, Share share, Channels channels, int type) {
    EACH(side, 2) {
        store_octet(advance(head, share.first[side], 1, SIZE_OF(type)), 0, share.count[side],
                    channels.side[side], type);
    }
}

FN Channels normalise(Channels x, Share share, ptr gamma, float mean_square) {
    Channels gain = load_share(gamma, share, F32);
    float factor = rsqrt(mean_square);
    EACH(side, 2)
        EACH(i, 8) { x.side[side].at[i] *= factor * gain.side[side].at[i]; }
    return x;
}

// The two channels of a thread's pair p.
#if ADJACENT
#define FIRST(channels, p) channels.side[(p) / 4].at[(p) % 4 * 2]
#define SECOND(channels, p) channels.side[(p) / 4].at[(p) % 4 * 2 + 1]
#else
#define FIRST(channels, p) channels.side[0].at[p]
#define SECOND(channels, p) channels.side[1].at[p]
#endif

FN Channels rotate_pairs(CTX, Channels x, Share share, int member, int token) {
#if HAS_TABLES
    Channels cosines = load_share(advance(args.cosines, token, args.table_strides[0], SIZE_OF(TABLES_TYPE)),
                                  share, TABLES_TYPE);
    Channels sines = load_share(advance(args.sines, token, args.table_strides[1], SIZE_OF(TABLES_TYPE)),
                                share, TABLES_TYPE);
#else
    Channels cosines;
    Channels sines;
    ptr own_positions = advance(args.positions, token, 1, 4);
    int position = load_int(own_positions, 0);
    EACH(p, 8) {
#if HAS_AXES
        int axis = load_int(args.turns, 2 * (CEIL_DIV(ROTATED, 8) * 8 + 8 * member + p));
        position = load_int(advance(own_positions, axis, args.table_strides[0], 4), 0);
#endif
        Rotation rotation = rotation_at(position, load_u32x2(args.turns, 8 * member + p));
        FIRST(cosines, p) = SECOND(cosines, p) = rotation.cosine;
        FIRST(sines, p) = SECOND(sines, p) = rotation.sine;
    }
#endif
    EACH(p, 8) {
        if (8 * member + p < ROTATED) {
            float a = FIRST(x, p);
            float b = SECOND(x, p);
            FIRST(x, p) = MAGNITUDE * (a * FIRST(cosines, p) - b * FIRST(sines, p));
            SECOND(x, p) = MAGNITUDE * (b * SECOND(cosines, p) + a * SECOND(sines, p));
        }
    }
    return x;
}

FN ptr source_of(CTX, int token, int head) {
#if HAS_CACHE
    if (head >= HEADS + KV_HEADS) {
        return AT2(args.v, args.v_strides, token, head - HEADS - KV_HEADS, X_TYPE);
    }
#endif
#if HAS_K
    if (head >= HEADS) {
        return AT2(args.k, args.k_strides, token, head - HEADS, X_TYPE);
    }
#endif
    return AT2(args.q, args.q_strides, token, head, X_TYPE);
}

FN void store_head(CTX, Channels x, Share share, int token, int head) {
    if (head < HEADS) {
        store_share(AT2(args.q_result, args.q_result_strides, token, head, X_TYPE), share, x, X_TYPE);
        return;
    }
#if HAS_CACHE
    int slot = load_index(args.slots, token, args.cache_rows);
    if (slot >= 0) {
        ptr target =
            head < HEADS + KV_HEADS
                ? AT2(args.k_result, args.k_result_strides, slot, head - HEADS, CACHE_TYPE)
                : AT2(args.v_result, args.v_result_strides, slot, head - HEADS - KV_HEADS, CACHE_TYPE);
        store_share(target, share, x, CACHE_TYPE);
    }
#elif HAS_K
    store_share(AT2(args.k_result, args.k_result_strides, token, head - HEADS, X_TYPE), share, x, X_TYPE);
#endif
}

KERNEL {
    int unit = GROUP * (THREADS / TEAM) + THREAD / TEAM;
    int token = unit / ALL_HEADS;
    int head = unit % ALL_HEADS;
    int member = THREAD % TEAM;
    Share share = share_of(member);
    if (token >= args.tokens) {
        share.count[0] = share.count[1] = 0;
    }
    Channels x = load_share(source_of(PASS, token, head), share, X_TYPE);

#if Q_NORM || K_NORM
    float squares = 0.0f;
    EACH(side, 2)
        EACH(i, 8) { squares += x.side[side].at[i] * x.side[side].at[i]; }
    float mean_square = team_sum(PASS, squares, TEAM) / to_float(DIM);
#endif
    if (token >= args.tokens) {
        return;
    }
#if Q_NORM
    if (head < HEADS) {
        x = normalise(x, share, args.q_gamma, mean_square + Q_EPS);
    }
#endif
#if K_NORM
    if (head >= HEADS && head < HEADS + KV_HEADS) {
        x = normalise(x, share, args.k_gamma, mean_square + K_EPS);
    }
#endif
    if (head < HEADS + KV_HEADS && 8 * member < ROTATED) {
        x = rotate_pairs(PASS, x, share, member, token);
    }
    store_head(PASS, x, share, token, head);
}
