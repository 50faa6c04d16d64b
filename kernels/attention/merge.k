// Merges the splits of one unit in a launch of its own, for devices that cannot order workgroups.
DECLARE(NO_SHARED)
#include "attention/work.h"

#include "attention/finish.h"

KERNEL {
    Work work = locate_work(PASS, GROUP, 0);
    if (work.splits > 1) {
        merge_splits(PASS, work);
    }
}
