// The main loops are linear's too, so a is called x here and b is called w.
#define MATMUL_ARGS(BUFFER, VALUE, VALUES)                                                                   \
    BUFFER(x, read, ALWAYS)                                                                                  \
    BUFFER(w, read, ALWAYS)                                                                                  \
    BUFFER(bias, read, HAS_BIAS)                                                                             \
    BUFFER(result, write, ALWAYS)                                                                            \
    BUFFER(partials, write, SPLITS)                                                                          \
    BUFFER(counters, write, SPLITS)                                                                          \
    VALUES(x_layout, 9, TENSOR_MAPS)                                                                         \
    VALUES(w_layout, 9, TENSOR_MAPS)                                                                         \
    VALUE(int, blocks)                                                                                       \
    VALUE(int, whole)                                                                                        \
    VALUE(int, run)                                                                                          \
    VALUE(int, span)                                                                                         \
    VALUE(int, m)                                                                                            \
    VALUE(int, n)                                                                                            \
    VALUE(int, k)                                                                                            \
    VALUE(int, x_stride)                                                                                     \
    VALUE(int, w_stride)                                                                                     \
    VALUE(int, result_stride)                                                                                \
    VALUES(batch_sizes, 4)                                                                                   \
    VALUES(x_batch_strides, 4)                                                                               \
    VALUES(w_batch_strides, 4)                                                                               \
    VALUES(result_batch_strides, 4)
