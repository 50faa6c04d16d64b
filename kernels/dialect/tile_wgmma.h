// sm_90a's asynchronous products. Four neighbouring subgroups multiply one A tile each by the same
// tiles of B in shared memory. Include this after tile.h.
//
// An operand lies there in panels of lines of 64 values, from a 1024-byte boundary. Within a line the
// eight u32x4 are permuted by the line's number.
FN int swizzled(int line, int index) { return 8 * line + (index ^ (line % 8)); }

// Where the first 1024-byte boundary lies in `tiles`.
FN int first_swizzle_place(CTX) { return to_int((0u - shared_address(SMEM(tiles))) % 1024u / 16u); }

// Copies 16 bytes to `tiles` without passing through registers; zeros unless `inside`.
FN void copy_async(CTX, int to, ptr from, bool inside) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(SMEM(tiles)) + 16 * to),
                 "l"(from), "r"(inside ? 16 : 0)
                 : "memory");
}
#define await_all_copies() asm volatile("cp.async.wait_all;" ::: "memory")
#define commit_copies() asm volatile("cp.async.commit_group;" ::: "memory")
// Until at most `pending` commits are in flight. The fence shows the copied bytes to the matrix unit.
#define await_copies(pending)                                                                                \
    asm volatile("cp.async.wait_group %0; fence.proxy.async.shared::cta;" ::"n"(pending) : "memory")

// For what a thread has stored in `tiles` itself.
#define show_to_matrix_unit() asm volatile("fence.proxy.async.shared::cta;" ::: "memory")

#define begin_products() asm volatile("wgmma.fence.sync.aligned;" ::: "memory")
#define commit_products() asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory")
#define await_products(pending) asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory")

// Keeps the compiler from moving a use of sums across the begin or the await next to this.
#define PIN_TILE(tile)                                                                                       \
    EACH(pinned, 8) { asm volatile("" : "+f"((tile).at[pinned])::"memory"); }

#if TILE_TYPE == F16
#define WGMMA_TYPES "k16.f32.f16.f16 "
#else
#define WGMMA_TYPES "k16.f32.bf16.bf16 "
#endif
// The registers of so many tiles of sums, as asm operands and as their numbers, and then a product's columns
// and the numbers of its other operands.
#define SUMS_OF(tile)                                                                                        \
    "+f"(tile.at[0]), "+f"(tile.at[1]), "+f"(tile.at[2]), "+f"(tile.at[3]), "+f"(tile.at[4]),                \
        "+f"(tile.at[5]), "+f"(tile.at[6]), "+f"(tile.at[7])
#define SUMS_1 SUMS_OF(c[0])
#define SUMS_2 SUMS_1, SUMS_OF(c[1 * pitch])
#define SUMS_3 SUMS_2, SUMS_OF(c[2 * pitch])
#define SUMS_4 SUMS_3, SUMS_OF(c[3 * pitch])
#define SUMS_5 SUMS_4, SUMS_OF(c[4 * pitch])
#define SUMS_6 SUMS_5, SUMS_OF(c[5 * pitch])
#define SUMS_7 SUMS_6, SUMS_OF(c[6 * pitch])
#define SUMS_8 SUMS_7, SUMS_OF(c[7 * pitch])
#define SUMS_16                                                                                              \
    SUMS_8, SUMS_OF(c[8 * pitch]), SUMS_OF(c[9 * pitch]), SUMS_OF(c[10 * pitch]), SUMS_OF(c[11 * pitch]),    \
        SUMS_OF(c[12 * pitch]), SUMS_OF(c[13 * pitch]), SUMS_OF(c[14 * pitch]), SUMS_OF(c[15 * pitch])
#define NUMBERS_1 "%0,%1,%2,%3,%4,%5,%6,%7"
#define NUMBERS_2 NUMBERS_1 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define NUMBERS_3 NUMBERS_2 ",%16,%17,%18,%19,%20,%21,%22,%23"
#define NUMBERS_4 NUMBERS_3 ",%24,%25,%26,%27,%28,%29,%30,%31"
#define NUMBERS_5 NUMBERS_4 ",%32,%33,%34,%35,%36,%37,%38,%39"
#define NUMBERS_6 NUMBERS_5 ",%40,%41,%42,%43,%44,%45,%46,%47"
#define NUMBERS_7 NUMBERS_6 ",%48,%49,%50,%51,%52,%53,%54,%55"
#define NUMBERS_8 NUMBERS_7 ",%56,%57,%58,%59,%60,%61,%62,%63"
#define NUMBERS_16                                                                                           \
    NUMBERS_8 ",%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79"                             \
              ",%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95"                             \
              ",%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111"                 \
              ",%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
#define OTHERS_1(FORM) FORM("16", "%8", "%9", "%10", "%11", "%12", "%13", "%14")
#define OTHERS_2(FORM) FORM("32", "%16", "%17", "%18", "%19", "%20", "%21", "%22")
#define OTHERS_3(FORM) FORM("48", "%24", "%25", "%26", "%27", "%28", "%29", "%30")
#define OTHERS_4(FORM) FORM("64", "%32", "%33", "%34", "%35", "%36", "%37", "%38")
#define OTHERS_5(FORM) FORM("80", "%40", "%41", "%42", "%43", "%44", "%45", "%46")
#define OTHERS_6(FORM) FORM("96", "%48", "%49", "%50", "%51", "%52", "%53", "%54")
#define OTHERS_7(FORM) FORM("112", "%56", "%57", "%58", "%59", "%60", "%61", "%62")
#define OTHERS_8(FORM) FORM("128", "%64", "%65", "%66", "%67", "%68", "%69", "%70")
#define OTHERS_16(FORM) FORM("256", "%128", "%129", "%130", "%131", "%132", "%133", "%134")
#define OPENING(columns, b, adds, transposed, x, y, z, w)                                                    \
    "{.reg .pred adds; setp.ne.b32 adds, " adds ", 0; wgmma.mma_async.sync.aligned.m64n" columns WGMMA_TYPES
#define FROM_REGISTERS(columns, b, adds, transposed, x, y, z, w)                                             \
    "{" x "," y "," z "," w "}, " b ", adds, 1, 1, " transposed ";}"
#define FROM_SHARED(columns, b, adds, transposed, a, a_transposed, z, w)                                     \
    a ", " b ", adds, 1, 1, " a_transposed ", " transposed ";}"
#define PRODUCT_OF(tiles, FROM)                                                                              \
    if constexpr (TILES == tiles) {                                                                          \
        asm volatile(OTHERS_##tiles(OPENING) "{" NUMBERS_##tiles "}, " OTHERS_##tiles(FROM)                  \
                     : SUMS_##tiles                                                                          \
                     : "l"(b), "r"(to_int(adds)), "n"(to_int(TRANSPOSED)), A_##FROM);                        \
    }
#define A_FROM_REGISTERS "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w)
#define A_FROM_SHARED "l"(a), "n"(to_int(A_TRANSPOSED))
#define PRODUCTS(FROM)                                                                                       \
    PRODUCT_OF(1, FROM);                                                                                     \
    PRODUCT_OF(2, FROM);                                                                                     \
    PRODUCT_OF(3, FROM);                                                                                     \
    PRODUCT_OF(4, FROM);                                                                                     \
    PRODUCT_OF(5, FROM);                                                                                     \
    PRODUCT_OF(6, FROM);                                                                                     \
    PRODUCT_OF(7, FROM);                                                                                     \
    PRODUCT_OF(8, FROM);                                                                                     \
    PRODUCT_OF(16, FROM);

// Describes the operand that starts at `at`. A transposed one has `panel` u32x4 from one panel to the next.
FN u64 operand_at(CTX, int at, int panel) {
    // The address, less its place in a cluster; the panels; 1024 bytes from one run of 8 lines to the next;
    // 128-byte swizzling.
    return (shared_address(SMEM(tiles)) / 16 % 16384 + at + (max(panel, 1) << 16)) | 64ull << 32 | 1ull << 62;
}

FN u64 moved(u64 operand, int by) { return (to_u32(operand) + by) | operand >> 32 << 32; }

// Starts c[j * pitch] = a * (tile j of b) for each of TILES tiles, plus what was there if it `adds`. A line
// of b holds values of k for one column, or if it is TRANSPOSED the columns for one k.
template <int TILES, bool TRANSPOSED> FN void start_product(TileC * c, int pitch, TileA a, u64 b, bool adds) {
    PRODUCTS(FROM_REGISTERS)
}

// The same with the 64 lines of A in shared memory.
template <int TILES, bool TRANSPOSED, bool A_TRANSPOSED = false>
FN void start_product(TileC * c, int pitch, u64 a, u64 b, bool adds) {
    PRODUCTS(FROM_SHARED)
}
