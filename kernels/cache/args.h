// `moves` holds pairs of a source row and a target row.
#define MOVE_ARGS(BUFFER, VALUE, VALUES)                                                                     \
    BUFFER(source, read, ALWAYS)                                                                             \
    BUFFER(moves, read, ALWAYS)                                                                              \
    BUFFER(target, write, ALWAYS)                                                                            \
    VALUE(int, planes)                                                                                       \
    VALUE(int, words)                                                                                        \
    VALUE(int, source_rows)                                                                                  \
    VALUE(int, target_rows)                                                                                  \
    VALUE(int, count)                                                                                        \
    VALUE(int, chain)                                                                                        \
    VALUE(int, chain_done)
