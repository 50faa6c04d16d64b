#define GLU_ARGS(BUFFER, VALUE, VALUES)                                                                      \
    BUFFER(x, read, ALWAYS)                                                                                  \
    BUFFER(bias, read, HAS_BIAS)                                                                             \
    BUFFER(result, write, ALWAYS)                                                                            \
    VALUE(int, rows)                                                                                         \
    VALUE(int, x_stride)                                                                                     \
    VALUE(int, result_stride)
