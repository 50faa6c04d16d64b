// The dialect in CUDA, with no toolkit header.
#define GLOBAL
#define LOCAL
#define FN __device__ __forceinline__
#define make_u32x2 make_uint2
#define make_u32x4 make_uint4
#define float_bits __float_as_uint
#define bits_float __uint_as_float
#define high_product __umulhi
#define atomic_and atomicAnd
#define atomic_or atomicOr
#define fmax fmaxf
#define fmin fminf
#define fabs fabsf
#define log2 log2f
#define rsqrt rsqrtf
#define THREAD ((int)threadIdx.x & THREAD_MASK)
#define LAUNCH_GROUP ((int)blockIdx.x)
#define sync __syncthreads
#define shared_address(p) ((u32)__cvta_generic_to_shared(p))
typedef unsigned long long u64;

#include "dialect/c_family.h"

struct Args {
    ARG_BUFFERS(ARG_POINTER)
    ARG_VALUES
};

// Shared memory past 48 KiB has to be dynamic. The backend reads its size off `trefoil_shared_size`.
#define ENTRY(start)                                                                                         \
    __device__ char trefoil_shared_size[sizeof(Shared)];                                                     \
    FN void body(const Args args, LOCAL Shared * smem);                                                      \
    extern "C" __global__ __launch_bounds__(THREADS, GROUPS_PER_UNIT) void KERNEL_NAME(const Args args) {    \
        extern __shared__ __align__(16) char smem[];                                                         \
        start;                                                                                               \
        body(args, (Shared *)smem);                                                                          \
    }                                                                                                        \
    FN void body(const Args args, LOCAL Shared * smem)

struct __align__(64) TensorMap {
    char opaque[128];
};

// Workgroups run in clusters of two, and get `maps` of the first TENSOR_MAPS buffers.
#define CLUSTER_KERNEL                                                                                       \
    __device__ char trefoil_shared_size[sizeof(Shared)];                                                     \
    struct Maps {                                                                                            \
        TensorMap of_buffer[TENSOR_MAPS];                                                                    \
    };                                                                                                       \
    FN void body(const Args args, LOCAL Shared * smem, const Maps & maps);                                   \
    extern "C" __global__ __cluster_dims__(2, 1, 1)                                                          \
        __launch_bounds__(THREADS, 1) void KERNEL_NAME(const Args args, const __grid_constant__ Maps maps) { \
        extern __shared__ __align__(16) char smem[];                                                         \
        body(args, (Shared *)smem, maps);                                                                    \
    }                                                                                                        \
    FN void body(const Args args, LOCAL Shared * smem, const Maps & maps)
