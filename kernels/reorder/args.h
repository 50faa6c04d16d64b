// Pixels lie along three axes, of which tiles follow the first. Strides are those of these axes, of a block
// of four channels (in C4 layouts), and of a channel.
#define REORDER_ARGS(BUFFER, VALUE, VALUES)                                                                  \
    BUFFER(x, read, ALWAYS)                                                                                  \
    BUFFER(result, write, ALWAYS)                                                                            \
    VALUES(sizes, 2)                                                                                         \
    VALUES(x_strides, 5)                                                                                     \
    VALUES(result_strides, 5)
