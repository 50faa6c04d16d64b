#define TOP_K_ARGS(BUFFER, VALUE, VALUES)                                                                    \
    BUFFER(x, read, ALWAYS)                                                                                  \
    BUFFER(places, read, HAS_PLACES)                                                                         \
    BUFFER(best, write, ALWAYS)                                                                              \
    BUFFER(indices, write, ALWAYS)                                                                           \
    VALUE(int, x_stride)                                                                                     \
    VALUE(int, best_stride)                                                                                  \
    VALUE(int, indices_stride)
