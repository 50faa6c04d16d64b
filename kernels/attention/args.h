// Strides are those of the batch, the token and the head; the mask's, of the batch, the head and the query.
// `paging` is the pages in the pool, and the stride of the table. `items` counts the splits of all units, and
// `groups` the workgroups that share them. With 0 `sections` no launch has surveyed the mask. In c4nhw4 the
// third stride is that of a block of channels. The `written` buffers repeat the cache, so that the stream
// knows of the writes. `appends_values` is 0 if v is a view of k, and else 1.
#include "rope/rotation_args.h"

#define ATTENTION_ARGS(BUFFER, VALUE, VALUES)                                                                \
    BUFFER(q, read, ALWAYS)                                                                                  \
    BUFFER(k, read, ALWAYS)                                                                                  \
    BUFFER(v, read, ALWAYS)                                                                                  \
    BUFFER(k_scale, read, HAS_SCALES)                                                                        \
    BUFFER(v_scale, read, HAS_SCALES)                                                                        \
    BUFFER(page_table, read_early, PAGE)                                                                     \
    BUFFER(q_offsets, read_early, RAGGED)                                                                    \
    BUFFER(kv_len, read_early, HAS_KV_LEN)                                                                   \
    BUFFER(q_pos, read_early, HAS_Q_POS)                                                                     \
    BUFFER(mask, read_early, HAS_MASK)                                                                       \
    BUFFER(sinks, read, HAS_SINKS)                                                                           \
    BUFFER(slopes, read, HAS_SLOPES)                                                                         \
    BUFFER(result, write, ALWAYS)                                                                            \
    BUFFER(lse, write, HAS_LSE)                                                                              \
    BUFFER(partials, write, ALWAYS)                                                                          \
    BUFFER(counters, write, MAY_MERGE)                                                                       \
    BUFFER(findings, write, SURVEY_LAUNCH)                                                                   \
    BUFFER(new_k, read, HAS_ROTATION)                                                                        \
    BUFFER(new_v, read, HAS_ROTATION)                                                                        \
    BUFFER(written_k, write, HAS_ROTATION)                                                                   \
    BUFFER(written_v, write, HAS_ROTATION)                                                                   \
    BUFFER(written_k_scale, write, APPENDS_SCALES)                                                           \
    BUFFER(written_v_scale, write, APPENDS_SCALES)                                                           \
    ROTATION_ARGS(BUFFER, VALUE, VALUES)                                                                     \
    VALUE(int, batch)                                                                                        \
    VALUE(int, queries)                                                                                      \
    VALUE(int, keys)                                                                                         \
    VALUE(int, mask_width)                                                                                   \
    VALUE(int, whole)                                                                                        \
    VALUE(int, splits)                                                                                       \
    VALUE(int, merges_inline)                                                                                \
    VALUE(int, items)                                                                                        \
    VALUE(int, groups)                                                                                       \
    VALUE(int, sections)                                                                                     \
    VALUES(q_strides, 3)                                                                                     \
    VALUES(k_strides, 3)                                                                                     \
    VALUES(v_strides, 3)                                                                                     \
    VALUES(mask_strides, 3, HAS_MASK)                                                                        \
    VALUES(result_strides, 3)                                                                                \
    VALUES(k_scale_strides, 3, HAS_SCALES)                                                                   \
    VALUES(v_scale_strides, 3, HAS_SCALES)                                                                   \
    VALUES(new_k_strides, 3, HAS_ROTATION)                                                                   \
    VALUES(new_v_strides, 3, HAS_ROTATION)                                                                   \
    VALUES(appends_values, 1, HAS_ROTATION)                                                                  \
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
