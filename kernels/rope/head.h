// What a team of HEAD_TEAM threads does to one head: load it, normalise it, turn it and store it.
//
//     Share share = share_of(kind);
//     RawShare raw = load_share(head, share, type);
//     Channels x = transform(PASS, unpack_share(raw, type), treatment_of(PASS, kind, token));
//     store_share(result, share, x, type);   or   store_cached(PASS, row, scale, share, x);
//
// A thread holds two octets, so that both channels of each of its pairs are its own and a result may alias
// its input. The first PAIRED channels form pairs, of which the first ROTATED turn. Threads past them hold
// the rest.
//
// Every thread of the workgroup calls transform and store_cached; a team with no head passes an empty share.
// Include this after dialect/team.h. Blocks need ARRAY(float, staged, STAGED_HEAD * n) too, where only the
// first n teams store any. HEADS_ALIGNED promises that every octet of floats is whole and on a 16-byte
// boundary.
#include "cache/quantize.h"
#include "rope/angle.h"

#define Q_HEAD 0
#define K_HEAD 1
#define V_HEAD 2

#define HEAD_MEMBER (THREAD % HEAD_TEAM)
#define PAIR_THREADS CEIL_DIV(PAIRED, 16)

// A thread's two octets: where each starts in a head, and how many channels from there on are of its kind.
STRUCT(Share) {
    int first[2];
    int count[2];
    int width; // Of the head.
};
STRUCT(RawShare) {
    Raw side[2];
};
STRUCT(Channels) {
    Octet side[2];
};

FN Share share_of(int kind) {
    int member = HEAD_MEMBER;
    Share share;
    share.width = kind == V_HEAD ? DIM_V : DIM;
    EACH(side, 2) {
        if (kind == V_HEAD) {
            share.first[side] = 8 * (member + side * HEAD_TEAM);
            share.count[side] = DIM_V - share.first[side];
        } else if (member >= PAIR_THREADS) {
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

// Unless `wanted`, an empty share: it loads zeros and stores nothing.
FN Share share_if(Share share, bool wanted) {
    EACH(side, 2) { share.count[side] = wanted ? share.count[side] : 0; }
    share.width = wanted ? share.width : 0;
    return share;
}

FN RawShare load_share(ptr head, Share share, int type) {
    RawShare raw;
    EACH(side, 2) {
        ptr octet = skip(head, share.first[side] * SIZE_OF(type));
#if HEADS_ALIGNED
        raw.side[side] = load_aligned(octet, 0, share.count[side] > 0, type);
#else
        raw.side[side] = load_raw(octet, 0, share.count[side], type);
#endif
    }
    return raw;
}

FN Channels unpack_share(RawShare raw, int type) {
    Channels x;
    EACH(side, 2) { x.side[side] = unpack(raw.side[side], type); }
    return x;
}

FN void store_share(ptr head, Share share, Channels x, int type) {
    EACH(side, 2) {
        ptr octet = skip(head, share.first[side] * SIZE_OF(type));
#if HEADS_ALIGNED
        if (share.count[side] > 0) {
            Raw raw = pack(x.side[side], type);
            EACH(i, SIZE_OF(type) / 2) { store_u32x4(octet, i, i == 0 ? raw.low : raw.high); }
        }
#else
        store_octet(octet, 0, share.count[side], x.side[side], type);
#endif
    }
}

// The two channels of a thread's pair p.
#if ADJACENT
#define FIRST_OF_PAIR(channels, p) channels.side[(p) / 4].at[(p) % 4 * 2]
#define SECOND_OF_PAIR(channels, p) channels.side[(p) / 4].at[(p) % 4 * 2 + 1]
#else
#define FIRST_OF_PAIR(channels, p) channels.side[0].at[p]
#define SECOND_OF_PAIR(channels, p) channels.side[1].at[p]
#endif

// What is the same for all heads of one kind of one token.
STRUCT(Treatment) {
    bool normed;
    float eps;
    Channels gamma;
    int turned; // How many of the thread's pairs turn, if that is under 8.
    Channels cosines;
    Channels sines;
};

#if HAS_POSITIONS
FN Rotation rotation_of(CTX, int token, int pair) {
    ptr position = advance(args.positions, token, 1, 4);
#if HAS_AXES
    int axis = load_int(args.turns, 2 * (CEIL_DIV(ROTATED, 8) * 8 + pair));
    position = advance(position, axis, args.table_strides[0], 4);
#endif
    u32x2 frequency = load_u32x2(args.turns, pair);
#if HAS_FACTORS
    frequency = divided_frequency(frequency, load_float(args.factors, min(pair, ROTATED - 1), F32));
#endif
    return rotation_at(load_int(position, 0), frequency);
}
#endif

// `token` is a row of the positions or the tables, and must exist even for a team with no head.
FN Treatment treatment_of(CTX, int kind, int token) {
    Share share = share_of(kind);
    Treatment treatment;
    treatment.normed = (Q_NORM == 1 && kind == Q_HEAD) || (K_NORM == 1 && kind == K_HEAD);
    treatment.eps = kind == Q_HEAD ? Q_EPS : K_EPS;
#if Q_NORM && K_NORM
    ptr gamma = kind == Q_HEAD ? args.q_gamma : args.k_gamma;
#elif Q_NORM
    ptr gamma = args.q_gamma;
#elif K_NORM
    ptr gamma = args.k_gamma;
#endif
#if Q_NORM || K_NORM
    treatment.gamma = unpack_share(load_share(gamma, share_if(share, treatment.normed), F32), F32);
#endif

    treatment.turned = kind == V_HEAD ? 0 : ROTATED - 8 * HEAD_MEMBER;
#if HAS_TABLES
    share = share_if(share, treatment.turned > 0);
    ptr cosines = advance(args.cosines, token, args.table_strides[0], SIZE_OF(TABLES_TYPE));
    ptr sines = advance(args.sines, token, args.table_strides[1], SIZE_OF(TABLES_TYPE));
    treatment.cosines = unpack_share(load_share(cosines, share, TABLES_TYPE), TABLES_TYPE);
    treatment.sines = unpack_share(load_share(sines, share, TABLES_TYPE), TABLES_TYPE);
#else
    EACH(p, 8) {
        Rotation rotation = rotation_of(PASS, token, 8 * min(HEAD_MEMBER, (ROTATED - 1) / 8) + p);
        FIRST_OF_PAIR(treatment.cosines, p) = SECOND_OF_PAIR(treatment.cosines, p) = rotation.cosine;
        FIRST_OF_PAIR(treatment.sines, p) = SECOND_OF_PAIR(treatment.sines, p) = rotation.sine;
    }
#endif
    EACH(side, 2) {
        treatment.cosines.side[side] = times(treatment.cosines.side[side], octet_of(MAGNITUDE));
        treatment.sines.side[side] = times(treatment.sines.side[side], octet_of(MAGNITUDE));
    }
    return treatment;
}

FN Channels transform(CTX, Channels x, Treatment treatment) {
#if Q_NORM || K_NORM
    float squares = team_sum(PASS, sum_of_squares(x.side[0]) + sum_of_squares(x.side[1]), HEAD_TEAM);
    if (treatment.normed) {
        Octet factor = octet_of(rsqrt(squares * (1.0f / to_float(DIM)) + treatment.eps));
        EACH(side, 2) { x.side[side] = times(times(x.side[side], factor), treatment.gamma.side[side]); }
    }
#endif
    EACH(p, 8) {
        float a = FIRST_OF_PAIR(x, p);
        float b = SECOND_OF_PAIR(x, p);
        if ((ROTATED % 8 == 0 ? 0 : p) < treatment.turned) {
            FIRST_OF_PAIR(x, p) =
                a * FIRST_OF_PAIR(treatment.cosines, p) - b * FIRST_OF_PAIR(treatment.sines, p);
            SECOND_OF_PAIR(x, p) =
                b * SECOND_OF_PAIR(treatment.cosines, p) + a * SECOND_OF_PAIR(treatment.sines, p);
        }
    }
    return x;
}

#if HAS_SCALES
// Returns the factor that makes codes of the head's values.
FN float store_scale(CTX, ptr scale, Share share, Channels x) {
    Scaling scaling =
        scaling_for(team_max(PASS, largest_of(x.side[0], largest_of(x.side[1], 0.0f)), HEAD_TEAM));
    if (HEAD_MEMBER == 0 && share.width > 0) {
        store_float(scale, 0, scaling.scale, F32);
    }
    return scaling.inverse;
}

FN void store_share_codes(ptr row, Share share, Channels x, float inverse) {
    EACH(side, 2) { store_codes(skip(row, share.first[side]), share.count[side], x.side[side], inverse); }
}
#endif

// Stores a head as a row of a cache in KV_FORMAT. Only formats with scales use `scale`.
FN void store_cached(CTX, ptr row, ptr scale, Share share, Channels x) {
#if KV_FORMAT == FLOATS
    store_share(row, share, x, KV_TYPE);
#elif HAS_SCALES
    store_share_codes(row, share, x, store_scale(PASS, scale, share, x));
#else
    // Pairs cut across blocks, so the head passes through shared memory and a thread takes a block. With 33
    // floats for each block, those threads read different banks.
    int head = THREAD / HEAD_TEAM * STAGED_HEAD;
    sync();
    EACH(side, 2)
        EACH(i, 8) {
            int channel = share.first[side] + i;
            if (i < share.count[side]) {
                SMEM(staged)[head + channel + channel / 32] = x.side[side].at[i];
            }
        }
    sync();
    if (32 * HEAD_MEMBER < share.width) {
        BlockValues values;
        EACH(i, 32) { values.octet[i / 8].at[i % 8] = SMEM(staged)[head + 33 * HEAD_MEMBER + i]; }
        store_block(row, HEAD_MEMBER, values);
    }
#endif
}
