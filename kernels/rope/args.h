// Strides are those of a token and of a head. table_strides are those of the rows of cosines, or of
// positions, and of sines.
#define ROPE_ARGS(BUFFER, VALUE, VALUES)                                                                     \
    BUFFER(q, read, ALWAYS)                                                                                  \
    BUFFER(q_gamma, read, Q_NORM)                                                                            \
    BUFFER(q_result, write, ALWAYS)                                                                          \
    BUFFER(k, read, HAS_K)                                                                                   \
    BUFFER(k_gamma, read, K_NORM)                                                                            \
    BUFFER(k_result, write, HAS_K)                                                                           \
    BUFFER(v, read, HAS_CACHE)                                                                               \
    BUFFER(slots, read, HAS_CACHE)                                                                           \
    BUFFER(v_result, write, HAS_CACHE)                                                                       \
    BUFFER(positions, read, HAS_POSITIONS)                                                                   \
    BUFFER(turns, read, HAS_POSITIONS)                                                                       \
    BUFFER(cosines, read, HAS_TABLES)                                                                        \
    BUFFER(sines, read, HAS_TABLES)                                                                          \
    VALUE(int, tokens)                                                                                       \
    VALUE(int, cache_rows)                                                                                   \
    VALUES(table_strides, 2)                                                                                 \
    VALUES(q_strides, 2)                                                                                     \
    VALUES(k_strides, 2)                                                                                     \
    VALUES(v_strides, 2)                                                                                     \
    VALUES(q_result_strides, 2)                                                                              \
    VALUES(k_result_strides, 2)                                                                              \
    VALUES(v_result_strides, 2)
