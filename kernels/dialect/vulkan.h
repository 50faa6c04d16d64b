// The dialect in GLSL. A pointer is a 64-bit device address in two words, so no int64 is needed.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_16bit_storage : require
#if SUBGROUP_SIZE
#extension GL_KHR_shader_subgroup_shuffle : require
#endif
#if HAS_HALF2 || HAS_TILE
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif
#if HAS_DOT4
#extension GL_EXT_integer_dot_product : require
#define dot4(a, b, sum) ((sum) + dotPacked4x8EXT(int(a), int(b)))
#endif
#if HAS_ORDERING || HAS_TILE
#extension GL_KHR_memory_scope_semantics : require
#pragma use_vulkan_memory_model
#endif
#if HAS_TILE
#extension GL_KHR_cooperative_matrix : require
#if TILE_TYPE == BF16
#extension GL_EXT_bfloat16 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
#endif
#endif

#define u32 uint
#define u32x2 uvec2
#define u32x4 uvec4
#define ptr uvec2
#define make_u32x2 uvec2
#define make_u32x4 uvec4
#define word_of(words, i) (words)[i]
#define to_int int
#define to_u32 uint
#define to_float float
#define float_bits floatBitsToUint
#define bits_float uintBitsToFloat
#define fmax max
#define fmin min
#define fabs abs
#define rsqrt inversesqrt
#define fast_exp2 exp2
#define fast_reciprocal(x) (1.0f / (x))

#define FN
#define STRUCT(name) struct name
#define EXACT precise
#define UNROLL [[unroll]]
#define NO_UNROLL [[dont_unroll]]
#if INSTANCES
#define CTX Own args
#define PASS args
#define PASS_AS(own) own
#else
#define CTX int context
#define PASS 0
#define args LAUNCH
#endif
#define SMEM(name) shared_##name
#define SMEM_WORD(name, i) shared_##name[(i) >> 2][(i) & 3]
#define sync barrier
#define wait_for_previous()

#define ARG_POINTER(name) ptr name;
#if ARGS_SPILLED
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Spilled {
    ARG_BUFFERS(ARG_POINTER)
    ARG_VALUES
};
layout(push_constant) uniform Pushed {
    int first_group;
    Spilled spilled;
}
pushed;
#define LAUNCH pushed.spilled
#else
layout(push_constant) uniform Pushed {
    int first_group;
    ARG_BUFFERS(ARG_POINTER)
    ARG_VALUES
}
pushed;
#define LAUNCH pushed
#endif
#define LAUNCH_GROUP (pushed.first_group + int(gl_WorkGroupID.x))

layout(local_size_x = THREADS) in;
#define SHARED_ARRAY(type, name, count) shared type shared_##name[count];
#define DECLARE(arrays) arrays(SHARED_ARRAY)
#define KERNEL void main()
#define LAUNCH_KERNEL void main()

#if SUBGROUP_SIZE
// Vulkan does not promise that a subgroup holds neighbouring invocations, so threads are numbered by it.
#define THREAD int((gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID) & THREAD_MASK)
#define shuffle_xor(value, mask) subgroupShuffleXor(value, uint(mask))
#define shuffle_bits shuffle_xor
#define shuffle_from(value, lane) subgroupShuffle(value, uint(lane))
#define subgroup_sync subgroupBarrier
#else
#define THREAD int(gl_LocalInvocationID.x)
#endif

u32 high_product(u32 a, u32 b) {
    u32 high, low;
    umulExtended(a, b, high, low);
    return high;
}

ptr advance(ptr p, int index, int stride, int size) {
    u32 high, low, carry;
    umulExtended(u32(index), u32(stride), high, low);
    p.x = uaddCarry(p.x, low * u32(size), carry);
    p.y += high * u32(size) + high_product(low, u32(size)) + carry;
    return p;
}

ptr skip(ptr p, int bytes) {
    u32 carry;
    p.x = uaddCarry(p.x, u32(bytes), carry);
    p.y += carry;
    return p;
}

ptr aligned_down(ptr p, int bytes) { return ptr(p.x & ~u32(bytes - 1), p.y); }
u32 address_bits(ptr p) { return p.x; }

#define ACCESSORS(name, type, stored, size, qualifier)                                                       \
    layout(buffer_reference, std430, buffer_reference_align = size) buffer Array_##name {                    \
        qualifier stored at[];                                                                               \
    };                                                                                                       \
    type load_##name(ptr p, int i) { return type(Array_##name(p).at[i]); }                                   \
    void store_##name(ptr p, int i, type value) { Array_##name(p).at[i] = stored(value); }
// A kernel that appends to a cache reads what other threads of its workgroup have written.
#if !defined(READS_OWN_WRITES)
#define PLAIN
#elif HAS_ORDERING || HAS_TILE
#define PLAIN workgroupcoherent
#else
#define PLAIN coherent
#endif
ACCESSORS(u16, u32, uint16_t, 2, PLAIN)
ACCESSORS(u32, u32, u32, 4, PLAIN)
ACCESSORS(u32x2, u32x2, u32x2, 8, PLAIN)
ACCESSORS(u32x4, u32x4, u32x4, 16, PLAIN)
#define load_streaming load_u32x4

// Through the word that holds the byte: 8-bit storage is optional, and buffers are whole words.
u32 load_u8(ptr p, int i) {
    u32 at = (p.x & 3u) + u32(i);
    return (load_u32(ptr(p.x & ~3u, p.y), int(at >> 2)) >> (8u * (at & 3u))) & 255u;
}

void replace_bits(ptr p, int i, u32 mask, u32 bits) {
    u32 at = (p.x & 3u) + u32(i);
    u32 shift = 8u * (at & 3u);
    atomicAnd(Array_u32(ptr(p.x & ~3u, p.y)).at[at >> 2], ~((mask & ~bits) << shift));
    atomicOr(Array_u32(ptr(p.x & ~3u, p.y)).at[at >> 2], (bits & mask) << shift);
}

#if HAS_ORDERING || HAS_TILE
#define sync_memory()                                                                                        \
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup,                                                     \
                   gl_StorageSemanticsBuffer | gl_StorageSemanticsShared, gl_SemanticsAcquireRelease)
#else
void sync_memory() {
    groupMemoryBarrier();
    barrier();
}
#endif

#if HAS_ORDERING
// The qualifier sits on the member, because glslc drops it from a buffer-reference block.
ACCESSORS(coherent, u32x4, u32x4, 16, queuefamilycoherent)
void reset_count(ptr p, int i) { atomicStore(Array_u32(p).at[i], 0u, gl_ScopeQueueFamily, 0, 0); }
int count_up(ptr p, int i, int by) {
    return int(atomicAdd(Array_u32(p).at[i], u32(by), gl_ScopeQueueFamily, gl_StorageSemanticsBuffer,
                         gl_SemanticsAcquireRelease));
}
#endif

#define pack_f16(low, high) packHalf2x16(vec2(low, high))
#define f16_value(bits) unpackHalf2x16(bits).x
#define f16_high_value(bits) unpackHalf2x16(bits).y
// NVIDIA's driver spends two instructions on two constants, so one is hidden behind a run-time zero.
#define and_xor(value, mask, bits) (((value) & (mask)) ^ ((bits) + (uint(pushed.first_group) >> 31)))

#if HAS_HALF2
// `precise` keeps the driver from regrouping steps that are exact only in this order.
u32 half2_fma(u32 a, u32 b, u32 c) {
    precise f16vec2 result = fma(unpackFloat2x16(a), unpackFloat2x16(b), unpackFloat2x16(c));
    return packFloat2x16(result);
}
u32 both_halves(u32 pair, int high) { return packFloat2x16(f16vec2(unpackFloat2x16(pair)[high])); }
u32 half2_sub(u32 a, u32 b) {
    precise f16vec2 result = unpackFloat2x16(a) - unpackFloat2x16(b);
    return packFloat2x16(result);
}
u32 half2_mul(u32 a, u32 b) {
    precise f16vec2 result = unpackFloat2x16(a) * unpackFloat2x16(b);
    return packFloat2x16(result);
}
#endif
