// The dialect in OpenCL C 1.2.
#define GLOBAL __global
#define LOCAL __local
#define FN static inline __attribute__((always_inline))
#define make_u32x4(x, y, z, w) ((uint4)(x, y, z, w))
#define float_bits as_uint
#define bits_float as_float
#define high_product mul_hi
#define THREAD ((int)get_local_id(0) & (THREADS - 1))
#define GROUP ((int)get_group_id(0))
#define sync() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define shared_address(p) ((u32)(size_t)(p))
typedef ulong u64;

#include "dialect/c_family.h"

#define ARG_PARAMETER(name) ptr name##_buffer, u64 name##_offset,
#define ARG_ASSIGN(name) args.name = name##_buffer + name##_offset;
typedef struct {
    ARG_VALUES
} Values;
typedef struct {
    ARG_BUFFERS(ARG_POINTER)
    union {
        Values values;
        struct {
            ARG_VALUES
        };
    };
} Args;

#define ENTRY(start)                                                                                         \
    FN void body(CTX);                                                                                       \
    __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void KERNEL_NAME(                          \
        ARG_BUFFERS(ARG_PARAMETER) Values values) {                                                          \
        __local Shared smem __attribute__((aligned(16)));                                                    \
        Args args;                                                                                           \
        ARG_BUFFERS(ARG_ASSIGN)                                                                              \
        args.values = values;                                                                                \
        body(args, &smem);                                                                                   \
    }                                                                                                        \
    FN void body(CTX)

#if !PTX
#define fast_exp2 exp2
#define fast_reciprocal(x) (1.0f / (x))
#define load_streaming load_u32x4
#define and_or(value, mask, bits) (((value) & (mask)) | (bits))

// vload_half and vstore_half are core, unlike arithmetic on half.
FN u32 f16_bits(float value) {
    ushort bits;
    vstore_half_rte(value, 0, (half *)&bits);
    return bits;
}
FN u32 pack_f16(float low, float high) { return f16_bits(low) | (f16_bits(high) << 16); }
FN float f16_value(u32 pair) {
    ushort bits = pair;
    return vload_half(0, (const half *)&bits);
}
#define f16_high_value(bits) f16_value((bits) >> 16)
#endif
