#define CEILING_ARGS(BUFFER, VALUE, VALUES)                                                                  \
    BUFFER(memory, write, ALWAYS)                                                                            \
    VALUE(int, rounds)
