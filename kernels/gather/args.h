#define GATHER_ARGS(BUFFER, VALUE, VALUES)                                                                   \
    BUFFER(table, read, ALWAYS)                                                                              \
    BUFFER(indices, read, ALWAYS)                                                                            \
    BUFFER(result, write, ALWAYS)                                                                            \
    VALUE(int, rows)                                                                                         \
    VALUE(int, table_rows)                                                                                   \
    VALUE(int, table_stride)                                                                                 \
    VALUE(int, result_stride)
