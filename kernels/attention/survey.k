// Reads the mask ahead of attention. A workgroup leaves the finding for one section of one unit's keys.
#define SHARED(ARRAY) ARRAY(float, team, THREADS)
DECLARE(SHARED)
#include "attention/work.h"

#include "attention/survey_octet.h"
#include "attention/survey_section.h"

EARLY_KERNEL {
    int surveyed = GROUP / args.sections;
    int section = GROUP % args.sections;
    Work work = locate_work(PASS, heads_share_mask(PASS) ? surveyed * KV_HEADS : surveyed, 0, 1);
    u32x2 found = survey_section(PASS, work, section, THREADS);
    wait_for_previous();
    if (THREAD == 0) {
        store_u32x2(args.findings, 32 * surveyed + section, found);
    }
}
