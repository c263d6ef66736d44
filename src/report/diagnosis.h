/* The one screen of `diagnose`. */
#ifndef HEAPDB_REPORT_DIAGNOSIS_H
#define HEAPDB_REPORT_DIAGNOSIS_H

#include <stdio.h>

#include "analysis/leaks.h"

enum { FEWEST_AFTER_WARM_UP = 5 };

struct diagnosis {
    const struct leak_input *inputs; /* one or more, of one recording, oldest first */
    size_t input_count;
    size_t warm_up_count; /* of earlier snapshots, which are left out */
    int64_t watched_ns;   /* may be UNMEASURED for one snapshot that is read later */
};

/* How many of the first snapshots to leave out. A program that has just started fills its caches
 * and pools, and our attach makes the runtime allocate too. */
size_t diagnosis_warm_up_count(const int64_t *unix_ns, size_t count);

/* The words alone, from a report on the inputs that may list more suspects. For one input it is
 * zeroed. */
bool diagnosis_print_verdict(FILE *out, const struct diagnosis *diagnosis,
                             const struct leak_report *report, struct error *error);

/* What grows and why; or, if nothing does, what is biggest. */
bool diagnosis_print(FILE *out, const struct diagnosis *diagnosis, struct error *error);

#endif
