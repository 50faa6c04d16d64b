// Pitches are the bytes from one row to the next of the source, the scales, the zeros and the offsets.
#define PACK_ARGS(BUFFER, VALUE, VALUES)                                                                     \
    BUFFER(source, read, ALWAYS)                                                                             \
    BUFFER(scales, read, HAS_SCALES)                                                                         \
    BUFFER(zeros, read, HAS_ZEROS)                                                                           \
    BUFFER(offsets, read, HAS_OFFSETS)                                                                       \
    BUFFER(order, read, W_PERMUTED)                                                                          \
    BUFFER(result, write, ALWAYS)                                                                            \
    VALUE(int, n)                                                                                            \
    VALUES(pitches, 4)
