// Reads the mask ahead of attention. A workgroup leaves the finding for one section of one unit's keys, as
// mask.h describes.
#define SHARED(ARRAY) ARRAY(float, team, THREADS)
DECLARE(SHARED)
#include "attention/work.h"
#include "dialect/team.h"

#define STEP_OCTETS 16

// A section's diagonals lie within 2^24 of `origin`, so floats hold their distances exactly.
FN int team_highest(CTX, int diagonal, int origin) {
    float highest =
        team_max(PASS, diagonal == -MAX_POSITION ? MINUS_INFINITY : to_float(diagonal - origin), THREADS);
    return highest == MINUS_INFINITY ? -MAX_POSITION : origin + to_int(highest);
}

EARLY_KERNEL {
    int surveyed = GROUP / args.sections;
    int section = GROUP % args.sections;
    Work work = locate_work(PASS, heads_share_mask(PASS) ? surveyed * KV_HEADS : surveyed, 0, 1);
    int first = work.first_key + (section << work.section_bits);
    int end = work.splits == 0 ? 0 : min(first + (1 << work.section_bits), work.end_key);
    Finding found = nothing_found();
    NO_UNROLL for (int key = first + THREAD % STEP_OCTETS * 8; key < end; key += 8 * STEP_OCTETS) {
        found = survey_octet(PASS, found, work, key, THREAD / STEP_OCTETS, THREADS / STEP_OCTETS);
    }
    sync();
    int origin = first - query_of(work, 0);
    int highest = team_highest(PASS, found.highest_seen, origin);
    int lowest = -team_highest(PASS, -found.lowest_biased, -origin);
    wait_for_previous();
    if (THREAD == 0) {
        store_u32x2(args.findings, 32 * surveyed + section, make_u32x2(to_u32(highest), to_u32(lowest)));
    }
}
