// What rope/head.h reads. In another list it goes between the buffers and the values. table_strides are those
// of the rows of cosines, or of positions, and of sines.
#define ROTATION_ARGS(BUFFER, VALUE, VALUES)                                                                 \
    BUFFER(q_gamma, read, Q_NORM)                                                                            \
    BUFFER(k_gamma, read, K_NORM)                                                                            \
    BUFFER(positions, read, HAS_POSITIONS)                                                                   \
    BUFFER(turns, read, HAS_POSITIONS)                                                                       \
    BUFFER(factors, read, HAS_FACTORS)                                                                       \
    BUFFER(cosines, read, HAS_TABLES)                                                                        \
    BUFFER(sines, read, HAS_TABLES)                                                                          \
    VALUES(table_strides, 2, HAS_ROTATION)
