// The finding for one section of a work's keys, as findings.h describes it. Include this after
// survey_octet.h.
#include "dialect/team.h"

// A section's diagonals lie within 2^24 of `origin`, so floats hold their distances exactly.
FN int team_highest(CTX, int diagonal, int origin, int team) {
    float highest =
        team_max(PASS, diagonal == -MAX_POSITION ? MINUS_INFINITY : to_float(diagonal - origin), team);
    return highest == MINUS_INFINITY ? -MAX_POSITION : origin + to_int(highest);
}

// Every thread of the workgroup calls this, and each team gets the finding for its own section.
FN u32x2 survey_section(CTX, Work work, int section, int team) {
    int octets = min(min(KEYS / 8, 16), team);
    int first = work.first_key + (section << work.section_bits);
    int end = work.splits == 0 ? 0 : min(first + (1 << work.section_bits), work.end_key);
    Finding found = nothing_found();
    NO_UNROLL for (int key = first + THREAD % octets * 8; key < end; key += 8 * octets) {
        found = survey_octet(PASS, found, work, key, THREAD % team / octets, team / octets);
    }
    sync();
    int origin = first - query_of(work, 0);
    int highest = team_highest(PASS, found.highest_seen, origin, team);
    int lowest = -team_highest(PASS, -found.lowest_biased, -origin, team);
    return make_u32x2(to_u32(highest), to_u32(lowest));
}
