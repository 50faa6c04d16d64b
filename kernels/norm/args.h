#define NORM_ARGS(BUFFER, VALUE, VALUES)                                                                     \
    BUFFER(x, read, ALWAYS)                                                                                  \
    BUFFER(gamma, read, HAS_GAMMA)                                                                           \
    BUFFER(beta, read, HAS_BETA)                                                                             \
    BUFFER(residual, read, HAS_RESIDUAL)                                                                     \
    BUFFER(sum, write, ADD_BEFORE)                                                                           \
    BUFFER(result, write, ALWAYS)                                                                            \
    VALUE(int, rows)                                                                                         \
    VALUE(int, x_stride)                                                                                     \
    VALUE(int, residual_stride)                                                                              \
    VALUE(int, sum_stride)                                                                                   \
    VALUE(int, result_stride)
