// Strides are those of the batch, the token and the head; the mask's, of the batch, the head and the query.
// `paging` is the pages in the pool, and the stride of the table.
#define ATTENTION_ARGS(BUFFER, VALUE, VALUES)                                                                \
    BUFFER(q, read, ALWAYS)                                                                                  \
    BUFFER(k, read, ALWAYS)                                                                                  \
    BUFFER(v, read, ALWAYS)                                                                                  \
    BUFFER(k_scale, read, HAS_SCALES)                                                                        \
    BUFFER(v_scale, read, HAS_SCALES)                                                                        \
    BUFFER(page_table, read, PAGE)                                                                           \
    BUFFER(q_offsets, read, RAGGED)                                                                          \
    BUFFER(kv_len, read, HAS_KV_LEN)                                                                         \
    BUFFER(q_pos, read, HAS_Q_POS)                                                                           \
    BUFFER(mask, read, HAS_MASK)                                                                             \
    BUFFER(sinks, read, HAS_SINKS)                                                                           \
    BUFFER(slopes, read, HAS_SLOPES)                                                                         \
    BUFFER(result, write, ALWAYS)                                                                            \
    BUFFER(lse, write, HAS_LSE)                                                                              \
    BUFFER(partials, write, ALWAYS)                                                                          \
    BUFFER(counters, write, MERGE_INLINE)                                                                    \
    VALUE(int, batch)                                                                                        \
    VALUE(int, queries)                                                                                      \
    VALUE(int, keys)                                                                                         \
    VALUE(int, mask_width)                                                                                   \
    VALUE(int, splits)                                                                                       \
    VALUES(q_strides, 3)                                                                                     \
    VALUES(k_strides, 3)                                                                                     \
    VALUES(v_strides, 3)                                                                                     \
    VALUES(mask_strides, 3)                                                                                  \
    VALUES(result_strides, 3)                                                                                \
    VALUES(k_scale_strides, 3, HAS_SCALES)                                                                   \
    VALUES(v_scale_strides, 3, HAS_SCALES)                                                                   \
    VALUES(paging, 2, PAGE)

#define COMBINE_ARGS(BUFFER, VALUE, VALUES)                                                                  \
    BUFFER(a, read, ALWAYS)                                                                                  \
    BUFFER(a_lse, read, ALWAYS)                                                                              \
    BUFFER(b, read, ALWAYS)                                                                                  \
    BUFFER(b_lse, read, ALWAYS)                                                                              \
    BUFFER(result, write, ALWAYS)                                                                            \
    BUFFER(lse, write, HAS_LSE)                                                                              \
    VALUE(int, rows)                                                                                         \
    VALUES(a_strides, 2)                                                                                     \
    VALUES(b_strides, 2)                                                                                     \
    VALUES(result_strides, 2)
