#define ELEMENTWISE_ARGS(BUFFER, VALUE, VALUES)                                                              \
    BUFFER(a, read, ALWAYS)                                                                                  \
    BUFFER(b, read, HAS_B)                                                                                   \
    BUFFER(result, write, ALWAYS)                                                                            \
    VALUE(int, run)                                                                                          \
    VALUE(int, runs)                                                                                         \
    VALUES(sizes, 6)                                                                                         \
    VALUES(a_strides, 6)                                                                                     \
    VALUES(b_strides, 6)                                                                                     \
    VALUES(result_strides, 6)
