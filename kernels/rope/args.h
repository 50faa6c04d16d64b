// Strides are those of a token and of a head, or in c4nhw4 of a token and of a block of channels.
#include "rope/rotation_args.h"

#define ROPE_ARGS(BUFFER, VALUE, VALUES)                                                                     \
    BUFFER(q, read, ALWAYS)                                                                                  \
    BUFFER(k, read, HAS_K)                                                                                   \
    BUFFER(v, read, HAS_CACHE)                                                                               \
    BUFFER(slots, read, HAS_CACHE)                                                                           \
    BUFFER(q_result, write, ALWAYS)                                                                          \
    BUFFER(k_result, write, HAS_K)                                                                           \
    BUFFER(v_result, write, HAS_CACHE)                                                                       \
    BUFFER(k_scale, write, HAS_SCALES)                                                                       \
    BUFFER(v_scale, write, HAS_SCALES)                                                                       \
    ROTATION_ARGS(BUFFER, VALUE, VALUES)                                                                     \
    VALUE(int, tokens)                                                                                       \
    VALUE(int, cache_rows)                                                                                   \
    VALUES(q_strides, 2)                                                                                     \
    VALUES(k_strides, 2, HAS_K)                                                                              \
    VALUES(v_strides, 2, HAS_CACHE)                                                                          \
    VALUES(q_result_strides, 2)                                                                              \
    VALUES(k_result_strides, 2, HAS_K)                                                                       \
    VALUES(v_result_strides, 2, HAS_CACHE)                                                                   \
    VALUES(k_scale_strides, 2, HAS_SCALES)                                                                   \
    VALUES(v_scale_strides, 2, HAS_SCALES)
