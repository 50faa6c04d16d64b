// Strides are those of the batch, the token and the head; the mask's, of the batch, the head and the query.
#define ATTENTION_ARGS(BUFFER, VALUE, VALUES)                                                                \
    BUFFER(q, read, ALWAYS)                                                                                  \
    BUFFER(k, read, ALWAYS)                                                                                  \
    BUFFER(v, read, ALWAYS)                                                                                  \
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
    VALUES(result_strides, 3)
