/* The one screen of `diagnose`. */
#ifndef HEAPDB_REPORT_DIAGNOSIS_H
#define HEAPDB_REPORT_DIAGNOSIS_H

#include <stdio.h>

#include "analysis/leaks.h"

struct diagnosis {
    const struct leak_input *inputs; /* one or more, of one recording, oldest first */
    size_t input_count;
    size_t warm_up_count; /* of earlier snapshots, which are left out */
    int64_t watched_ns;
};

/* What grows and why; or, if nothing does, what is biggest. */
bool diagnosis_print(FILE *out, const struct diagnosis *diagnosis, struct error *error);

#endif
