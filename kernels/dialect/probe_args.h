#define PROBE_ARGS(BUFFER, VALUE, VALUES)                                                                    \
    BUFFER(faults, write, ALWAYS)                                                                            \
    VALUE(int, seed)
