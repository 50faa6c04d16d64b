// Lets the loop over the keys skip what a mask hides, and do without the mask where it is 0.
//
// A survey cuts the keys into at most 32 sections of whole steps. A section's finding is its highest diagonal
// (key less query) with a visible value, and its lowest with a value other than 0. The highest of all becomes
// a limit like causality's, and a section with only zeros up to that needs no mask. So a causal mask is read
// only once. With args.sections, survey.k has left the findings for whole units. Otherwise a workgroup that
// SURVEYS_ITSELF finds those for its own keys.
#if HAS_MASK
#include "attention/survey_octet.h"

FN int section_of(Work work, int key) { return (key - work.first_surveyed) >> work.section_bits; }

#if SUBGROUP_SIZE
#define READERS MIN_OF(SUBGROUP_SIZE, 32)
#define EACH_OTHER_READER(lanes) UNROLL for (int lanes = 1; lanes < READERS; lanes *= 2)
#else
#define READERS 1
#endif

#if SURVEYS_ITSELF
#include "attention/survey_section.h"

#define SURVEY_TEAM MIN_OF(THREADS, 32)

FN void survey_own_keys(CTX, Work work, int last) {
    NO_UNROLL for (int first = 0; first <= last; first += THREADS / SURVEY_TEAM) {
        int section = first + THREAD / SURVEY_TEAM;
        u32x2 found = survey_section(PASS, work, section, SURVEY_TEAM);
        if (THREAD % SURVEY_TEAM == 0 && section <= last) {
            SMEM(findings)[section] = found;
        }
    }
    sync();
}
#endif

// Units that differ only in their KV head have the same findings if their heads share the mask.
FN u32x2 finding_for(CTX, Work work, int section) {
#if SURVEY_LAUNCH
    if (SURVEYS_ITSELF == 0 || args.sections > 0) {
        return load_u32x2(args.findings,
                          32 * (heads_share_mask(PASS) ? work.unit / KV_HEADS : work.unit) + section);
    }
#endif
#if SURVEYS_ITSELF
    return SMEM(findings)[section];
#endif
}

FN Work with_findings(CTX, Work work) {
    work.seen_sections = work.biased_sections = 0xffffffffu;
    if ((SURVEYS_ITSELF == 0 && args.sections == 0) || work.splits == 0 || work.first_key >= work.end_key) {
        return work;
    }
    if (column_of(PASS, work, work.end_key) <= 0) {
        work.biased_sections = 0u; // These keys are older than a narrow mask.
        return work;
    }
    int last = section_of(work, work.end_key - 1);
#if SURVEYS_ITSELF
    if (SURVEY_LAUNCH == 0 || args.sections == 0) {
        survey_own_keys(PASS, work, last);
    }
#endif
    u32x2 found[32 / READERS];
    work.diagonal = -MAX_POSITION;
    EACH(i, 32 / READERS) {
        found[i] = finding_for(PASS, work, min(i * READERS + THREAD % READERS, last));
        work.diagonal = max(work.diagonal, to_int(found[i].x));
    }
#if SUBGROUP_SIZE
    EACH_OTHER_READER(lanes) {
        work.diagonal = max(work.diagonal, to_int(shuffle_bits(to_u32(work.diagonal), lanes)));
    }
#endif
    work.seen_sections = work.biased_sections = 0u;
    EACH(i, 32 / READERS) {
        u32 bit = 1u << (i * READERS + THREAD % READERS);
        work.seen_sections |= to_int(found[i].x) > -MAX_POSITION ? bit : 0u;
        work.biased_sections |= to_int(found[i].y) <= work.diagonal ? bit : 0u;
    }
#if SUBGROUP_SIZE
    EACH_OTHER_READER(lanes) {
        work.seen_sections |= shuffle_bits(work.seen_sections, lanes);
        work.biased_sections |= shuffle_bits(work.biased_sections, lanes);
    }
#endif
    work.diagonal = uniform_int(work.diagonal);
    work.biased_sections = to_u32(uniform_int(to_int(work.biased_sections)));
    work.seen_sections = to_u32(uniform_int(to_int(work.seen_sections))) & (0xffffffffu >> (31 - last));
    work.end_key = max(work.first_key, min(work.end_key, query_of(work, ROWS - 1) + work.diagonal + 1));
    return work;
}

FN bool mask_is_zero(Work work, int key) {
    return ((work.biased_sections >> section_of(work, key)) & 1u) == 0u;
}

// The first step from `key` on that may have a visible key, or a place at or past the work's end.
FN int next_step(Work work, int key) {
    u32 ahead = key < work.end_key ? work.seen_sections >> section_of(work, key) : 0u;
    if (ahead == 0u) {
        return work.end_key;
    }
    NO_UNROLL for (; (ahead & 1u) == 0u; ahead >>= 1) {
        key = work.first_surveyed + ((section_of(work, key) + 1) << work.section_bits);
    }
    return key;
}
#else
FN Work with_findings(CTX, Work work) { return work; }
#define mask_is_zero(work, key) true
#define next_step(work, key) (key)
#endif
