// Each workgroup reads its own LOADS vectors a thread, and keeps the compiler from dropping the loads.
DECLARE(NO_SHARED)

KERNEL {
    u32 mixed = 0u;
    EACH(i, LOADS) {
        u32x4 words = load_streaming(args.memory, (GROUP * LOADS + i) * THREADS + THREAD);
        mixed |= words.x | words.y | words.z | words.w;
    }
    if (mixed == 0u) {
        store_u32(args.memory, 0, 1u);
    }
}
