// Rope inside the attention launch. A workgroup rotates its rows of q into the shared floats `q`. It also
// writes the new keys and values among its own to the cache, from where it then reads them like any other.
// Workgroups with the same keys write the same bytes.
#include "rope/head.h"
#include "rope/token.h"

#define TEAMS (THREADS / HEAD_TEAM)
#define TOKEN_AT(tensor, strides) token_of(AT2(tensor, strides, work.batch, place, Q_TYPE), strides[2])

FN int first_new_key(Work work) { return max(work.first_key, work.position); }
FN int new_keys(Work work) {
    return max(min(work.end_key, work.position + work.queries), first_new_key(work)) - first_new_key(work);
}

FN Token source_of(CTX, Work work, int kind, int place) {
    return token_if(kind == Q_HEAD, TOKEN_AT(args.q, args.q_strides),
                    token_if(kind == K_HEAD, TOKEN_AT(args.new_k, args.new_k_strides),
                             TOKEN_AT(args.new_v, args.new_v_strides)));
}

// Values in c4nhw4 leave the spare lanes alone.
FN void append_head(CTX, CacheRow row, Share share, Channels x) {
#if !C4_VALUES
    store_cached(PASS, row.start, row.scale, share, x);
#elif HAS_SCALES
    float inverse = store_scale(PASS, row.scale, share, x);
    if (row.first_channel < 0) {
        store_share_codes(row.start, share, x, inverse);
        return;
    }
    EACH(side, 2)
        EACH(i, 8) {
            if (i < share.count[side]) {
                replace_bits(code_at(row, share.first[side] + i), 0, 0xffu,
                             cache_code(x.side[side].at[i], inverse));
            }
        }
#else
    if (row.first_channel < 0) {
        store_share(row.start, share, x, KV_TYPE);
    } else {
        store_c4_share(row.start, row.block_stride, row.first_channel, KV_HEADS * DIM_V + 4, share, x,
                       KV_TYPE);
    }
#endif
}

FN void keep_query(CTX, int row, Share share, Channels x) {
    EACH(side, 2)
        EACH(i, 8) {
            if (i < share.count[side]) {
                SMEM(q)[8 * KEY_OCTETS * row + share.first[side] + i] = x.side[side].at[i];
            }
        }
}

// Teams take the new keys and values first, and then the rows.
FN void rotate_and_append(CTX, Work work) {
    int values = args.appends_values[0];
    int appended = new_keys(work) << values;
    NO_UNROLL for (int first = 0; first < appended + work.rows; first += TEAMS) {
        int item = first + THREAD / HEAD_TEAM;
        int kind = item < appended ? K_HEAD + (item & values) : Q_HEAD;
        int key = kind == Q_HEAD ? work.end_key : first_new_key(work) + (item >> values);
        int row = max(item - appended, 0);
        int place = kind == Q_HEAD ? place_of(work, row) : work.first_query + key - work.position;
        Share share = share_if(share_of(kind), row < work.rows);
        RawShare raw = load_head(source_of(PASS, work, kind, place),
                                 kind == Q_HEAD ? head_of(work, row) : work.kv_head, share, Q_TYPE);
        CacheRow target = cache_row(PASS, work, key, kind == V_HEAD);
        Channels x = transform(PASS, unpack_share(raw, Q_TYPE),
                               treatment_of(PASS, kind, (1 - RAGGED) * work.batch * args.queries + place));
        keep_query(PASS, row, share_if(share, kind == Q_HEAD), x);
        append_head(PASS, target, share_if(share, kind != Q_HEAD), x);
        sync();
    }
    sync_memory();
}

FN Raw load_query(CTX, Work work, int row, int index) {
    int first = 8 * (KEY_OCTETS * min(row, work.rows - 1) + min(index, KEY_OCTETS - 1));
    Octet values;
    EACH(i, 8) { values.at[i] = 8 * index + i < DIM ? SMEM(q)[first + i] : 0.0f; }
    return pack(values, Q_TYPE);
}
