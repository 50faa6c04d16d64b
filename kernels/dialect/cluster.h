// A cluster of two workgroups on sm_90a, whose copy engines fill each other's buffers from tensor maps.
// Include this after pipeline.h and tile_wgmma.h.
#define CLUSTER_RANK (GROUP % 2)

FN void cluster_sync() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

// In place of mark_full: the buffer is full once so many bytes have landed in it.
FN void expect_bytes(CTX, int buffer, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(full_gate(PASS, buffer)),
                 "r"(bytes)
                 : "memory");
}

FN void prefetch_map(const TensorMap * map) { asm volatile("prefetch.tensormap [%0];" ::"l"(map)); }

STRUCT(Corner) {
    int at[5];
};

// Copies 64 swizzled lines to `tiles`, with zeros for what lies outside the tensor.
#define REQUEST_PANEL(multicast, mask)                                                                       \
    asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes" multicast     \
                 " [%0], [%1, {%3, %4, %5, %6, %7}], [%2]" mask                                              \
                 ";" ::"r"(shared_address(SMEM(tiles)) + 16 * to),                                           \
                 "l"(map), "r"(full_gate(PASS, buffer)), "r"(corner.at[0]), "r"(corner.at[1]),               \
                 "r"(corner.at[2]), "r"(corner.at[3]), "r"(corner.at[4]), "h"((unsigned short)3)             \
                 : "memory")
FN void request_panel(CTX, int buffer, int to, const TensorMap * map, Corner corner, bool for_both) {
    if (for_both) {
        REQUEST_PANEL(".multicast::cluster", ", %8");
    } else {
        REQUEST_PANEL("", "");
    }
}

// As mark_empty, for both workgroups' producers.
FN void mark_empty_in_both(CTX, int buffer) {
    if (LANE < 2) {
        asm volatile("{.reg .b32 gate; mapa.shared::cluster.u32 gate, %0, %1;"
                     "mbarrier.arrive.shared::cluster.b64 _, [gate];}" ::"r"(empty_gate(PASS, buffer)),
                     "r"(LANE)
                     : "memory");
    }
}
