// Pitches are the bytes from one row to the next of the codes, the scales, the zeros and the offsets.
#define CHECKPOINT_ARGS(BUFFER, VALUE, VALUES, checkpoint_use, packed_use)                                   \
    BUFFER(codes, checkpoint_use, ALWAYS)                                                                    \
    BUFFER(scales, checkpoint_use, HAS_SCALES)                                                               \
    BUFFER(zeros, checkpoint_use, HAS_ZEROS)                                                                 \
    BUFFER(offsets, checkpoint_use, HAS_OFFSETS)                                                             \
    BUFFER(order, read, HAS_ORDER)                                                                           \
    BUFFER(tiles, packed_use, ALWAYS)                                                                        \
    VALUE(int, n)                                                                                            \
    VALUES(pitches, 4)
#define PACK_ARGS(BUFFER, VALUE, VALUES) CHECKPOINT_ARGS(BUFFER, VALUE, VALUES, read, write)
#define UNPACK_ARGS(BUFFER, VALUE, VALUES) CHECKPOINT_ARGS(BUFFER, VALUE, VALUES, write, read)
