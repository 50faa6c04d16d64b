// Merges the splits of units in a launch of its own: for units of many rows, which would keep one workgroup
// busy for long, and for devices that cannot order workgroups. MERGE_GROUPS workgroups share a unit.
#define SHARED(ARRAY) ARRAY(float, team, THREADS)
DECLARE(SHARED)
#include "attention/work.h"
#include "dialect/team.h"

#include "attention/finish.h"
#include "attention/splits.h"

EARLY_KERNEL {
    Work work = locate_work(PASS, args.whole + GROUP / MERGE_GROUPS, 0, args.splits);
    wait_for_previous();
    int first = GROUP % MERGE_GROUPS * MERGE_TEAMS;
    if (work.splits > 1 && first < work.rows * VALUE_OCTETS) {
        merge_octets(PASS, work, first);
    }
}
