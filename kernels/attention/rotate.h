// Rope inside the attention launch. A workgroup rotates its rows of q into the shared floats `q`. It also
// writes the new keys and values among its own to the cache, from where it then reads them like any other.
// Workgroups with the same keys write the same bytes.
#include "rope/head.h"

#define TEAMS (THREADS / HEAD_TEAM)

FN int first_new_key(Work work) { return max(work.first_key, work.position); }
FN int new_keys(Work work) { return max(work.end_key - first_new_key(work), 0); }

FN ptr head_to_rotate(CTX, Work work, int kind, int place, int row) {
    if (kind == Q_HEAD) {
        return query_row(PASS, work, row);
    }
    return kind == K_HEAD ? AT3(args.new_k, args.new_k_strides, work.batch, place, work.kv_head, Q_TYPE)
                          : AT3(args.new_v, args.new_v_strides, work.batch, place, work.kv_head, Q_TYPE);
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
    int appended = 2 * new_keys(work);
    NO_UNROLL for (int first = 0; first < appended + work.rows; first += TEAMS) {
        int item = first + THREAD / HEAD_TEAM;
        int kind = item < appended ? K_HEAD + item % 2 : Q_HEAD;
        int key = kind == Q_HEAD ? work.end_key : first_new_key(work) + item / 2;
        int row = max(item - appended, 0);
        int place = kind == Q_HEAD ? place_of(work, row) : work.first_query + key - work.position;
        Share share = share_if(share_of(kind), row < work.rows);
        RawShare raw = load_share(head_to_rotate(PASS, work, kind, place, row), share, Q_TYPE);
        CacheRow target = cache_row(PASS, work, key, kind == V_HEAD);
        Channels x = transform(PASS, unpack_share(raw, Q_TYPE),
                               treatment_of(PASS, kind, (1 - RAGGED) * work.batch * args.queries + place));
        keep_query(PASS, row, share_if(share, kind == Q_HEAD), x);
        store_cached(PASS, target.start, target.scale, share_if(share, kind != Q_HEAD), x);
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
