// With EXPERTS, m counts pairs of a token and an expert. `ids` holds each one's expert, as `early_ids` does
// for a kernel that reads them before it waits. With SORTED, `pairs` and `slots` are what experts/sort.k
// writes.
#define LINEAR_ARGS(BUFFER, VALUE, VALUES)                                                                   \
    BUFFER(x, read, ALWAYS)                                                                                  \
    BUFFER(gamma, read, HAS_NORM)                                                                            \
    BUFFER(w, read_early, ALWAYS)                                                                            \
    BUFFER(gate, read_early, GATED)                                                                          \
    BUFFER(bias, read, HAS_BIAS)                                                                             \
    BUFFER(gate_bias, read, HAS_GATE_BIAS)                                                                   \
    BUFFER(opened, read, HAS_OPENED)                                                                         \
    BUFFER(residual, read, HAS_RESIDUAL)                                                                     \
    BUFFER(result, write, ALWAYS)                                                                            \
    BUFFER(partials, write, SPLITS)                                                                          \
    BUFFER(counters, write, SPLITS)                                                                          \
    BUFFER(ids, read, LATE_IDS)                                                                              \
    BUFFER(early_ids, read_early, EARLY_IDS)                                                                 \
    BUFFER(factors, read, MIXES)                                                                             \
    BUFFER(pairs, read, SORTED)                                                                              \
    BUFFER(slots, read, SORTED)                                                                              \
    VALUE(int, blocks)                                                                                       \
    VALUE(int, whole)                                                                                        \
    VALUE(int, run)                                                                                          \
    VALUE(int, span)                                                                                         \
    VALUE(int, m)                                                                                            \
    VALUE(int, n)                                                                                            \
    VALUE(int, x_stride)                                                                                     \
    VALUE(int, residual_stride)                                                                              \
    VALUE(int, result_stride)                                                                                \
    VALUES(factors_stride, 1, MIXES)                                                                         \
    VALUES(images, 15, IMAGES)

#define PART_BUFFERS(BUFFER, i)                                                                              \
    BUFFER(w_##i, read_early, HAS_PART_##i)                                                                  \
    BUFFER(bias_##i, read, HAS_BIAS_##i)                                                                     \
    BUFFER(result_##i, write, HAS_PART_##i)

// A part's values are its first workgroup, its blocks, its n and its result's stride.
#define SIDE_BY_SIDE_ARGS(BUFFER, VALUE, VALUES)                                                             \
    BUFFER(x, read, ALWAYS)                                                                                  \
    BUFFER(gamma, read, HAS_NORM)                                                                            \
    BUFFER(partials, write, SPLITS)                                                                          \
    BUFFER(counters, write, SPLITS)                                                                          \
    PART_BUFFERS(BUFFER, 0)                                                                                  \
    PART_BUFFERS(BUFFER, 1)                                                                                  \
    PART_BUFFERS(BUFFER, 2)                                                                                  \
    PART_BUFFERS(BUFFER, 3)                                                                                  \
    VALUE(int, run)                                                                                          \
    VALUE(int, span)                                                                                         \
    VALUE(int, m)                                                                                            \
    VALUE(int, x_stride)                                                                                     \
    VALUES(values_0, 4, HAS_PART_0)                                                                          \
    VALUES(values_1, 4, HAS_PART_1)                                                                          \
    VALUES(values_2, 4, HAS_PART_2)                                                                          \
    VALUES(values_3, 4, HAS_PART_3)

#define PREPARE_ARGS(BUFFER, VALUE, VALUES)                                                                  \
    BUFFER(x, read, ALWAYS)                                                                                  \
    BUFFER(gamma, read, HAS_NORM)                                                                            \
    BUFFER(w, read, W_PERMUTED)                                                                              \
    BUFFER(result, write, ALWAYS)                                                                            \
    VALUE(int, rows)                                                                                         \
    VALUE(int, n)                                                                                            \
    VALUE(int, x_stride)                                                                                     \
    VALUE(int, result_stride)                                                                                \
    VALUES(images, 15, IMAGES)
