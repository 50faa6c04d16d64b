// 16 x 16 matrix tiles, each held by one subgroup: C (f32) += A B (TILE_TYPE).
// Include this after DECLARE, with a shared array of u32x4 called `tiles`. Places and pitches in it count
// u32x4. An operand lies there with k contiguous, or with `transposed` one k to a line.
#define LANES SUBGROUP_SIZE
#define LANE (THREAD % LANES)
#define SUBGROUP (THREAD / LANES)
#define TILE_ELEMENTS (256 / LANES)

#if PTX
#include "dialect/tile_ptx.h"
#else
#include "dialect/tile_vulkan.h"
#endif

// Eight floats of a tile that tile_store has written.
FN Octet stored_octet(CTX, int at) { return unpack(raw_of(SMEM(tiles)[at], SMEM(tiles)[at + 1]), F32); }
