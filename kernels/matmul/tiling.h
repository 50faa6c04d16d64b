// The sizes that a matrix kernel needs before it declares its shared arrays.
#define BLOCK_M (16 * TILES_M * SUBGROUPS_M)
#define BLOCK_N (16 * TILES_N * SUBGROUPS_N)
#define SUMS_PITCH (4 * TILES_N + 1)
#define SUMS_SPACE (SUBGROUPS_M * SUBGROUPS_N * 16 * SUMS_PITCH)
