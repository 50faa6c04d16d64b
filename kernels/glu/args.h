#define GLU_ARGS(BUFFER, VALUE, VALUES)                                                                      \
    BUFFER(x, read, ALWAYS)                                                                                  \
    BUFFER(second, read, HAS_SECOND)                                                                         \
    BUFFER(bias, read, HAS_BIAS)                                                                             \
    BUFFER(result, write, ALWAYS)                                                                            \
    VALUE(int, rows)                                                                                         \
    VALUE(int, x_stride)                                                                                     \
    VALUE(int, result_stride)                                                                                \
    VALUES(second_stride, 1, HAS_SECOND)
