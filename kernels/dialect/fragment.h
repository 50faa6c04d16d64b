// The register order of a 16 x 16 block: 32 lanes hold 8 elements each, as mma.sync's operand A has them.
// Packed weights are in this order on every device. With TILE_REGISTERS, tiles are in it too.
#ifndef FRAGMENT_H
#define FRAGMENT_H
FN int fragment_row(int lane, int element) { return lane / 4 + (element & 2) * 4; }
FN int fragment_column(int lane, int element) { return (lane % 4) * 2 + (element & 1) + (element & 4) * 2; }
#endif
