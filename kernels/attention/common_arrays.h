// The shared arrays of splits.h, findings.h and rotate.h, for a kernel to list.
#if HAS_ROTATION
#define ROTATION_ARRAYS(ARRAY)                                                                               \
    ARRAY(float, q, ROWS * CEIL_DIV(DIM, 8) * 8)                                                             \
    ARRAY(float, staged, MAX_OF(STAGED_HEAD * THREADS / HEAD_TEAM, 1))
#else
#define ROTATION_ARRAYS(ARRAY)
#endif
#define COMMON_ARRAYS(ARRAY)                                                                                 \
    ARRAY(float, team, THREADS)                                                                              \
    ARRAY(u32x2, findings, 32)                                                                               \
    ARRAY(int, arrivals, 1)                                                                                  \
    ROTATION_ARRAYS(ARRAY)
