#define GATHER_ARGS(BUFFER, VALUE, VALUES)                                                                   \
    BUFFER(table, read, ALWAYS)                                                                              \
    BUFFER(indices, read, ALWAYS)                                                                            \
    BUFFER(result, write, ALWAYS)                                                                            \
    VALUE(int, rows)                                                                                         \
    VALUE(int, batch_rows)                                                                                   \
    VALUE(int, table_rows)                                                                                   \
    VALUE(int, indices_stride)                                                                               \
    VALUES(table_strides, 2)                                                                                 \
    VALUES(result_strides, 2)
