// How a subgroup stores its 16 rows of a block on sm_90a. The outputs are rounded in registers. Then they are
// turned at TURNING_PLACE in shared memory, in passes of 128 bytes of each row.
#define RESULT_BYTES SIZE_OF(RESULT_TYPE)
#define PASS_COLUMNS (128 / RESULT_BYTES)
#define TILE_WORDS (2 * RESULT_BYTES)

STRUCT(Outputs) {
    u32 word[TILES_N * TILE_WORDS];
    ptr corner;
    int rows;
    int columns; // That are left to store.
};

FN Outputs outputs_of(CTX, Block block, Sums sums) {
    Outputs outputs;
    int first_row = block.row + 16 * SUBGROUP;
    outputs.corner = advance(result_row(block.result, first_row), block.column, 1, RESULT_BYTES);
    outputs.rows = block.end_row - first_row;
    outputs.columns = outputs.rows > 0 ? min(args.n - block.column, BLOCK_N) : 0;
    EACH(t, TILES_N)
        EACH(pair, 4) {
            float values[2];
            EACH(i, 2) {
                int column = min(block.column + 16 * t + fragment_column(LANE, 2 * pair + i), args.n - 1);
                values[i] = output_of(PASS, 0, 0, column, ELEMENT(sums.tile[t], 2 * pair + i), 0.0f);
            }
#if RESULT_TYPE == F32
            EACH(i, 2) { outputs.word[8 * t + 2 * pair + i] = float_bits(values[i]); }
#else
            outputs.word[4 * t + pair] = pack_pair(values[0], values[1], RESULT_TYPE);
#endif
        }
    return outputs;
}

// Where rows are unaligned, neighbouring lanes take single values.
FN void store_values(CTX, ptr corner, int rows, int columns, int scratch) {
    NO_UNROLL for (int first = 0; first < min(rows, 16); first += 4) {
        EACH(i, 4 * PASS_COLUMNS / 32) {
            int row = first + i % 4;
            int column = 32 * (i / 4) + LANE;
            u32 word = SMEM_WORD(tiles, 4 * (scratch + row * TURNING_PITCH) + column * RESULT_BYTES / 4);
            if (row < rows && column < columns) {
#if RESULT_TYPE == F32
                store_u32(result_row(corner, row), column, word);
#else
                store_u16(result_row(corner, row), column, word >> (LANE % 2 * 16));
#endif
            }
        }
    }
}

FN Outputs store_pass(CTX, Outputs outputs) {
    int scratch = TURNING_PLACE + SUBGROUP * 16 * TURNING_PITCH;
    EACH(i, 16) {
        int element = i % TILE_WORDS * (8 / TILE_WORDS);
        int column = i / TILE_WORDS * 16 + fragment_column(LANE, element);
        SMEM_WORD(tiles, 4 * (scratch + fragment_row(LANE, element) * TURNING_PITCH) +
                             column * RESULT_BYTES / 4) = outputs.word[i];
    }
    subgroup_sync();
    if (is_aligned(outputs.corner) &&
        (args.result_stride | min(outputs.columns, PASS_COLUMNS)) % (16 / RESULT_BYTES) == 0) {
        EACH(i, 4) {
            int row = 4 * i + LANE / 8;
            u32x4 words = SMEM(tiles)[scratch + row * TURNING_PITCH + LANE % 8];
            if (row < outputs.rows && LANE % 8 * (16 / RESULT_BYTES) < outputs.columns) {
                store_u32x4(result_row(outputs.corner, row), LANE % 8, words);
            }
        }
    } else {
        store_values(PASS, outputs.corner, outputs.rows, outputs.columns, scratch);
    }
    subgroup_sync();
    SHIFT_DOWN(outputs.word, TILES_N * TILE_WORDS, 16);
    outputs.corner = skip(outputs.corner, 128);
    outputs.columns -= PASS_COLUMNS;
    return outputs;
}

FN void store_rest(CTX, Outputs outputs) {
    NO_UNROLL while (outputs.columns > 0) { outputs = store_pass(PASS, outputs); }
}

FN void store_sums(CTX, Block block, Sums sums) { store_rest(PASS, outputs_of(PASS, block, sums)); }
