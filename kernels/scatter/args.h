#define SCATTER_ARGS(BUFFER, VALUE, VALUES)                                                                  \
    BUFFER(x, read, ALWAYS)                                                                                  \
    BUFFER(indices, read, ALWAYS)                                                                            \
    BUFFER(result, write, ALWAYS)                                                                            \
    BUFFER(scale, write, HAS_SCALES)                                                                         \
    VALUE(int, rows)                                                                                         \
    VALUE(int, heads)                                                                                        \
    VALUE(int, result_rows)                                                                                  \
    VALUES(x_strides, 2)                                                                                     \
    VALUES(result_strides, 2)                                                                                \
    VALUES(scale_strides, 2, HAS_SCALES)
