// Strides are those of n, h, w, a block of four channels (in C4 layouts), and a channel.
#define REORDER_ARGS(BUFFER, VALUE, VALUES)                                                                  \
    BUFFER(x, read, ALWAYS)                                                                                  \
    BUFFER(result, write, ALWAYS)                                                                            \
    VALUE(int, images)                                                                                       \
    VALUE(int, height)                                                                                       \
    VALUE(int, width)                                                                                        \
    VALUES(x_strides, 5)                                                                                     \
    VALUES(result_strides, 5)
