// matvec.k in f32 arithmetic. A thread sums its own columns of two rows of weights.
STRUCT(Sums) {
    float at[ROWS * 2];
};

FN Sums zero_sums() {
    Sums sums;
    EACH(i, ROWS * 2) { sums.at[i] = 0.0f; }
    return sums;
}

// The four columns that a lane has in a fragment lie side by side.
FN void stage_octet(CTX, int row, int index, Raw x, int type) {
    Octet values = unpack(x, type);
    EACH(i, 8) {
        SMEM(slab)[row * SLAB * 64 + index / 2 * 16 + i / 2 * 4 + index % 2 * 2 + i % 2] = values.at[i];
    }
}

FN Sums multiply_chunk(CTX, Sums sums, Chunk chunk, int index) {
    EACH(f, 4) {
        Octet weights = fragment_floats(fragment_of(chunk, f));
        EACH(row, ROWS)
            EACH(e, 8) {
                float x =
                    SMEM(slab)[row * SLAB * 64 + 64 * index + 16 * f + MEMBER % 4 * 4 + e / 4 * 2 + e % 2];
                sums.at[2 * row + e / 2 % 2] += weights.at[e] * x;
            }
    }
    return sums;
}

// Four threads hold parts of each sum. Without subgroups each publishes its own.
FN void publish_sums(CTX, Sums sums) {
    EACH(i, ROWS * 2) {
        float sum = team_sum(PASS, sums.at[i], 4 / CREW_PARTS);
        if (MEMBER % 4 < CREW_PARTS) {
            SMEM(partial)
            [((CREW * CREW_PARTS + MEMBER % 4) * ROWS + i / 2) * 16 + i % 2 * 8 + MEMBER / 4] = sum;
        }
    }
}
