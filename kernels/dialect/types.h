// Names for element types. Functions take them as constants, which fold away once inlined.
#define F32 0
#define F16 1
#define BF16 2
#define I32 3
#define I64 4
#define U8 5
#define SIZE_OF(type) ((type) == F32 || (type) == I32 ? 4 : (type) == I64 ? 8 : (type) == U8 ? 1 : 2)

#define CEIL_DIV(value, divisor) (((value) + (divisor) - 1) / (divisor))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define NO_SHARED(ARRAY) ARRAY(int, unused, 1)

// In a kernel made of instances of another, each of those is a function with arguments of its own.
#if INSTANCES
#define EARLY_KERNEL FN void instance(CTX)
#define GROUP args.group
#else
#define EARLY_KERNEL LAUNCH_KERNEL
#define GROUP LAUNCH_GROUP
#endif
