// Buffers in shared memory that pass between a producing warpgroup and consuming ones on sm_90a, with no
// barrier across the workgroup. Include this after DECLARE, with ARRAY(u64, gates, 2 * buffers) among the
// shared arrays. A buffer's `use` counts the times that it has been filled before.
#define WARPGROUP_THREADS 128

FN u32 full_gate(CTX, int buffer) { return shared_address(SMEM(gates)) + 16 * buffer; }
FN u32 empty_gate(CTX, int buffer) { return full_gate(PASS, buffer) + 8; }

// Every thread calls this once.
FN void open_pipeline(CTX, int buffers, int producing_threads, int consuming_subgroups) {
    if (THREAD < 2 * buffers) {
        asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(full_gate(PASS, 0) + 8 * THREAD),
                     "r"(THREAD % 2 == 0 ? producing_threads : consuming_subgroups));
    }
    sync();
}

FN void await_gate(u32 gate, u32 phase) {
    asm volatile(
        "{.reg .pred open; AGAIN: mbarrier.try_wait.parity.shared.b64 open, [%0], %1; @!open bra AGAIN;}" ::
            "r"(gate),
        "r"(phase % 2)
        : "memory");
}

FN void arrive_at(u32 gate) { asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(gate) : "memory"); }

FN void await_empty(CTX, int buffer, u32 use) { await_gate(empty_gate(PASS, buffer), use + 1); }

// The buffer is full once every producing thread has said so, and its copy_async calls have ended.
FN void mark_full(CTX, int buffer) {
    asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(full_gate(PASS, buffer)) : "memory");
    arrive_at(full_gate(PASS, buffer));
}

// The fence shows the buffer to the matrix unit.
FN void await_full(CTX, int buffer, u32 use) {
    await_gate(full_gate(PASS, buffer), use);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

FN void mark_empty(CTX, int buffer) {
    subgroup_sync();
    if (THREAD % 32 == 0) {
        arrive_at(empty_gate(PASS, buffer));
    }
}

// A warpgroup changes the number of its threads' registers.
#define yield_registers(count) asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(count))
#define claim_registers(count) asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(count))

// Warpgroups take turns: one waits until another has given it the turn.
FN void await_turn(int warpgroup) { asm volatile("bar.sync %0, 256;" ::"r"(1 + warpgroup) : "memory"); }
FN void give_turn(int warpgroup) { asm volatile("bar.arrive %0, 256;" ::"r"(1 + warpgroup) : "memory"); }
