#define SOFTMAX_ARGS(BUFFER, VALUE, VALUES)                                                                  \
    BUFFER(x, read, ALWAYS)                                                                                  \
    BUFFER(parts, read, HAS_PARTS)                                                                           \
    BUFFER(result, write, ALWAYS)                                                                            \
    VALUE(int, rows)                                                                                         \
    VALUE(int, x_stride)                                                                                     \
    VALUE(int, result_stride)
