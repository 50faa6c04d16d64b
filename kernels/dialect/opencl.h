// The dialect in OpenCL C 1.2.
#define GLOBAL __global
#define LOCAL __local
#define FN static inline __attribute__((always_inline))
#define make_u32x2(x, y) ((uint2)(x, y))
#define make_u32x4(x, y, z, w) ((uint4)(x, y, z, w))
#define float_bits as_uint
#define bits_float as_float
#define high_product mul_hi
#define THREAD ((int)get_local_id(0) & THREAD_MASK)
#define LAUNCH_GROUP ((int)get_group_id(0))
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
    FN void body(const Args args, LOCAL Shared * smem);                                                      \
    __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void KERNEL_NAME(                          \
        ARG_BUFFERS(ARG_PARAMETER) Values values) {                                                          \
        __local Shared smem __attribute__((aligned(16)));                                                    \
        Args args;                                                                                           \
        ARG_BUFFERS(ARG_ASSIGN)                                                                              \
        args.values = values;                                                                                \
        body(args, &smem);                                                                                   \
    }                                                                                                        \
    FN void body(const Args args, LOCAL Shared * smem)

#if !PTX
#define fast_exp2 exp2
#define fast_reciprocal(x) (1.0f / (x))
// A compiler need not offer an extension of its device to OpenCL C 1.2.
#if HAS_DOT4 && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
#define dot4(a, b, sum) ((sum) + dot_4x8packed_ss_int(a, b))
#else
#undef HAS_DOT4
#define HAS_DOT4 0
#endif
#define load_streaming load_u32x4
#define and_xor(value, mask, bits) (((value) & (mask)) ^ (bits))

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
