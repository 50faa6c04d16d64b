// The parts of the dialect that are inline PTX, for CUDA and for NVIDIA's OpenCL.
FN float fast_exp2(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

FN float fast_reciprocal(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

FN float shuffle_xor(float value, int mask) {
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(mask));
    return value;
}

FN u32 shuffle_bits(u32 value, int mask) { return float_bits(shuffle_xor(bits_float(value), mask)); }

FN u32 shuffle_from(u32 value, int lane) {
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(lane));
    return value;
}

// A value that a whole subgroup shares. The compiler then knows that too.
FN int uniform_int(int value) {
    asm("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(value));
    return value;
}

FN float rounded_product(float a, float b) {
    asm("mul.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

#define subgroup_sync() asm volatile("bar.warp.sync -1;" ::: "memory")

#define VECTOR_LOAD(name, instruction)                                                                       \
    FN u32x4 name(ptr p, int i) {                                                                            \
        u32 x, y, z, w;                                                                                      \
        asm volatile(instruction ".v4.u32 {%0, %1, %2, %3}, [%4];"                                           \
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)                                                    \
                     : "l"((GLOBAL u32x4 *)p + i));                                                          \
        return make_u32x4(x, y, z, w);                                                                       \
    }
VECTOR_LOAD(load_streaming, "ld.global.L1::no_allocate")
VECTOR_LOAD(load_coherent, "ld.global.cg")
#define HAS_PREFETCH
#define LINE_BYTES 128 // Prefetching a line again takes as long as the first time.
#define prefetch_line(p) asm volatile("prefetch.global.L2 [%0];" ::"l"(p))
#define store_coherent store_u32x4
#define reset_count(p, i) store_u32(p, i, 0u)

FN int count_up(ptr p, int i, int by) {
    int before;
    asm volatile("atom.acq_rel.gpu.global.add.s32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"((GLOBAL int *)p + i), "r"(by)
                 : "memory");
    return before;
}

// Written out, because the compiler spends two instructions when both masks are constants.
FN u32 and_xor(u32 value, u32 mask, u32 bits) {
    asm("lop3.b32 %0, %0, %1, %2, 0x6a;" : "+r"(value) : "r"(mask), "r"(bits));
    return value;
}

// The 32 bits from `shift` on, which is under 32, of `high` and `low` joined.
FN u32 funnel_shift(u32 low, u32 high, u32 shift) {
    asm("shf.r.wrap.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(shift));
    return low;
}

// Each of four nibbles selects one of eight bytes, or with its top bit set that byte's sign.
#define HAS_PERMUTE_BYTES
FN u32 permute_bytes(u32 low, u32 high, u32 selectors) {
    u32 bytes;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(bytes) : "r"(low), "r"(high), "r"(selectors));
    return bytes;
}

#if HAS_DOT4
FN int dot4(u32 a, u32 b, int sum) {
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}
#endif

FN u32 pack_f16(float low, float high) {
    u32 bits;
#if PTX >= 80
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(bits) : "f"(low), "f"(high));
#else
    asm("{.reg .f16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; mov.b32 %0, {a, b};}"
        : "=r"(bits)
        : "f"(low), "f"(high));
#endif
    return bits;
}

#if PTX >= 80
#define HAS_PACK_BF16
FN u32 pack_bf16(float low, float high) {
    u32 bits;
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(bits) : "f"(low), "f"(high));
    return bits;
}
#endif

#define F16_VALUE(name, which)                                                                               \
    FN float name(u32 bits) {                                                                                \
        float value;                                                                                         \
        asm("{.reg .f16 a, b; mov.b32 {a, b}, %1; cvt.f32.f16 %0, " which ";}" : "=f"(value) : "r"(bits));   \
        return value;                                                                                        \
    }
F16_VALUE(f16_value, "a")
F16_VALUE(f16_high_value, "b")

FN u32 both_halves(u32 pair, int high) {
    if (high == 0) {
        asm("{.reg .f16 a, b; mov.b32 {a, b}, %0; mov.b32 %0, {a, a};}" : "+r"(pair));
    } else {
        asm("{.reg .f16 a, b; mov.b32 {a, b}, %0; mov.b32 %0, {b, b};}" : "+r"(pair));
    }
    return pair;
}

FN u32 half2_fma(u32 a, u32 b, u32 c) {
    asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
}

FN u32 half2_sub(u32 a, u32 b) {
    asm("sub.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

FN u32 half2_mul(u32 a, u32 b) {
    asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}
