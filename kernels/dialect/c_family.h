// What the dialect spells the same way in OpenCL C and CUDA.
typedef unsigned int u32;
typedef uint2 u32x2;
typedef uint4 u32x4;
typedef GLOBAL char * ptr;

#define to_int(x) ((int)(x))
#define to_u32(x) ((u32)(x))
#define to_float(x) ((float)(x))

#define STRUCT(name)                                                                                         \
    typedef struct name name;                                                                                \
    struct name
#define EXACT
#define sync_memory sync
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#if INSTANCES
#define CTX const Own args, LOCAL Shared *smem
#else
#define CTX const Args args, LOCAL Shared *smem
#endif
#define PASS args, smem
#define PASS_AS(own) own, smem
#define LAUNCH args
#define SMEM(name) smem->name
#define SMEM_WORD(name, i) ((LOCAL u32 *)smem->name)[i]

#define ARG_POINTER(name) ptr name;
#define SHARED_ARRAY(type, name, count) type name[count] __attribute__((aligned(16)));
#define DECLARE(arrays)                                                                                      \
    typedef struct {                                                                                         \
        arrays(SHARED_ARRAY)                                                                                 \
    } Shared;                                                                                                \
    typedef char shared_memory_fits[sizeof(Shared) <= SHARED_LIMIT ? 1 : -1];
#define KERNEL ENTRY(wait_for_previous())
#define LAUNCH_KERNEL ENTRY((void)0)

#if HAS_DEPENDENT_LAUNCH
#define wait_for_previous()                                                                                  \
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory")
#else
#define wait_for_previous()
#endif

FN ptr advance(ptr p, int index, int stride, int size) {
    return p + (u64)(u32)index * (u32)stride * (u32)size;
}
FN ptr skip(ptr p, int bytes) { return p + (u32)bytes; }
FN u32 word_of(u32x4 words, int i) {
    return i == 0 ? words.x : i == 1 ? words.y : i == 2 ? words.z : words.w;
}
FN ptr aligned_down(ptr p, int bytes) { return p - ((size_t)p & (bytes - 1)); }
FN u32 address_bits(ptr p) { return (size_t)p; }

#define ACCESSORS(name, type, stored)                                                                        \
    FN type load_##name(ptr p, int i) { return ((GLOBAL const stored *)p)[i]; }                              \
    FN void store_##name(ptr p, int i, type value) { ((GLOBAL stored *)p)[i] = value; }
ACCESSORS(u8, u32, unsigned char)
ACCESSORS(u16, u32, unsigned short)
ACCESSORS(u32, u32, u32)
ACCESSORS(u32x2, u32x2, u32x2)
ACCESSORS(u32x4, u32x4, u32x4)

// Sets the bits of byte i that `mask` has, while other threads may set the rest, or these to the same.
FN void replace_bits(ptr p, int i, u32 mask, u32 bits) {
    int shift = 8 * (address_bits(p + i) & 3);
    GLOBAL u32 * word = (GLOBAL u32 *)(p + i - shift / 8);
    atomic_and(word, ~((mask & ~bits) << shift));
    atomic_or(word, (bits & mask) << shift);
}

#if PTX
#include "dialect/ptx.h"
#endif
