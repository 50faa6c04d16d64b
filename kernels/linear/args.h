// With EXPERTS, m counts pairs of a token and an expert. `pairs` holds each one's expert, or with SORTED is
// what experts/sort.k writes, as `slots` is.
#define LINEAR_ARGS(BUFFER, VALUE, VALUES)                                                                   \
    BUFFER(x, read, ALWAYS)                                                                                  \
    BUFFER(gamma, read, HAS_NORM)                                                                            \
    BUFFER(w, read_early, ALWAYS)                                                                            \
    BUFFER(gate, read_early, GATED)                                                                          \
    BUFFER(bias, read, HAS_BIAS)                                                                             \
    BUFFER(gate_bias, read, HAS_GATE_BIAS)                                                                   \
    BUFFER(residual, read, HAS_RESIDUAL)                                                                     \
    BUFFER(result, write, ALWAYS)                                                                            \
    BUFFER(partials, write, SPLITS)                                                                          \
    BUFFER(counters, write, SPLITS)                                                                          \
    BUFFER(pairs, read, EXPERTS)                                                                             \
    BUFFER(slots, read, SORTED)                                                                              \
    VALUE(int, blocks)                                                                                       \
    VALUE(int, run)                                                                                          \
    VALUE(int, m)                                                                                            \
    VALUE(int, n)                                                                                            \
    VALUE(int, x_stride)                                                                                     \
    VALUE(int, residual_stride)                                                                              \
    VALUE(int, result_stride)

#define PERMUTE_ARGS(BUFFER, VALUE, VALUES)                                                                  \
    BUFFER(x, read, ALWAYS)                                                                                  \
    BUFFER(w, read, ALWAYS)                                                                                  \
    BUFFER(result, write, ALWAYS)                                                                            \
    VALUE(int, rows)                                                                                         \
    VALUE(int, n)                                                                                            \
    VALUE(int, x_stride)
