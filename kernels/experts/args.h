#define SORT_ARGS(BUFFER, VALUE, VALUES)                                                                     \
    BUFFER(ids, read, ALWAYS)                                                                                \
    BUFFER(slots, write, ALWAYS)                                                                             \
    BUFFER(sorted, write, ALWAYS)                                                                            \
    VALUE(int, pairs)

#define MIX_ARGS(BUFFER, VALUE, VALUES)                                                                      \
    BUFFER(x, read, ALWAYS)                                                                                  \
    BUFFER(factors, read, ALWAYS)                                                                            \
    BUFFER(result, write, ALWAYS)                                                                            \
    VALUE(int, rows)                                                                                         \
    VALUE(int, factors_stride)                                                                               \
    VALUE(int, result_stride)
