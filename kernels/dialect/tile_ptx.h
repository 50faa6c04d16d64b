// Tiles on mma.sync. A tile is two of its 16 x 8 products, side by side.
#include "dialect/fragment.h"

typedef u32x4 TileA;
typedef u32x4 TileB;
STRUCT(TileC) {
    float at[8];
};
#define ELEMENT(tile, i) (tile).at[i]

#if TILE_TYPE == F16
#define MMA_INSTRUCTION "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
#else
#define MMA_INSTRUCTION "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
#endif

FN TileA tile_a_of(u32x4 pairs) { return pairs; }
FN TileB tile_b_of(u32x4 pairs) { return pairs; }

FN TileC tile_filled(float value) {
    TileC c;
    EACH(i, 8) { c.at[i] = value; }
    return c;
}

FN TileC tile_mma(TileA a, TileB b, TileC c) {
    EACH(side, 2) {
        asm(MMA_INSTRUCTION " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(c.at[4 * side]), "+f"(c.at[4 * side + 1]), "+f"(c.at[4 * side + 2]),
              "+f"(c.at[4 * side + 3])
            : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(word_of(b, 2 * side)),
              "r"(word_of(b, 2 * side + 1)));
    }
    return c;
}

// Four 8 x 8 blocks, taken down the lines first or across them first.
FN u32x4 load_blocks(CTX, int at, int pitch, bool down_first, bool transposed) {
    int line = down_first ? LANE % 16 : LANE % 8 + LANE / 16 * 8;
    int across = down_first ? LANE / 16 : LANE / 8 % 2;
    u32 address = shared_address(SMEM(tiles)) + 16 * (at + line * pitch + across);
    u32 x, y, z, w;
    if (transposed) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "r"(address)
                     : "memory");
    } else {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "r"(address)
                     : "memory");
    }
    return make_u32x4(x, y, z, w);
}

FN TileA tile_load_a(CTX, int at, int pitch, bool transposed) {
    return load_blocks(PASS, at, pitch, !transposed, transposed);
}
FN TileB tile_load_b(CTX, int at, int pitch, bool transposed) {
    return load_blocks(PASS, at, pitch, transposed, transposed);
}

// One row to a line, or with `transposed` one column.
FN void tile_store(CTX, TileC c, int at, int pitch, bool transposed) {
    EACH(i, 8) {
        int row = fragment_row(LANE, i);
        int column = fragment_column(LANE, i);
        SMEM_WORD(tiles, 4 * at + (transposed ? 4 * pitch * column + row : 4 * pitch * row + column)) =
            float_bits(c.at[i]);
    }
}

FN TileC tile_load_c(CTX, int at, int pitch) {
    TileC c;
    EACH(i, 8) {
        c.at[i] =
            bits_float(SMEM_WORD(tiles, 4 * (at + pitch * fragment_row(LANE, i)) + fragment_column(LANE, i)));
    }
    return c;
}
