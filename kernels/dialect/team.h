// Reductions over a team: an aligned run of `width` threads, a power of two up to THREADS.
// Every thread of the workgroup makes the call, and all of a team get the same bits.
// Include this after DECLARE, with ARRAY(float, team, THREADS) among the shared arrays.
#ifndef TEAM_H
#define TEAM_H

FN float team_reduce(CTX, float value, int width, bool maximum) {
    int done = 1;
#if SUBGROUP_SIZE
    done = min(width, SUBGROUP_SIZE);
    UNROLL for (int mask = 1; mask < SUBGROUP_SIZE; mask *= 2) {
        if (mask < width) {
            float other = shuffle_xor(value, mask);
            value = maximum ? fmax(value, other) : value + other;
        }
    }
#endif
    // Up to eight partial results meet in each pass through shared memory.
    EACH(pass, 4) {
        if (done < width) {
            int count = min(8, width / done);
            int first = THREAD & ~(done * (count - 1));
            sync();
            SMEM(team)[THREAD] = value;
            sync();
            value = SMEM(team)[first];
            UNROLL for (int i = 1; i < 8; i++) {
                if (i < count) {
                    float other = SMEM(team)[first + i * done];
                    value = maximum ? fmax(value, other) : value + other;
                }
            }
            done *= count;
        }
    }
    return value;
}

FN float team_sum(CTX, float value, int width) { return team_reduce(PASS, value, width, false); }
FN float team_max(CTX, float value, int width) { return team_reduce(PASS, value, width, true); }
#endif
