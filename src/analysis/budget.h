/* Limits on a heap, judged so that they never pass by accident and never fail on garbage. */
#ifndef HEAPDB_ANALYSIS_BUDGET_H
#define HEAPDB_ANALYSIS_BUDGET_H

#include "analysis/leaks.h"
#include "analysis/paths.h"
#include "base/class_glob.h"

enum budget_kind { BUDGET_COUNT, BUDGET_BYTES, BUDGET_GROWTH, BUDGET_LEAKS };

struct budget {
    enum budget_kind kind;
    char *glob;      /* the classes, or NULL for all; owned */
    int64_t limit;   /* objects or bytes; for BUDGET_LEAKS, the least growth that counts */
    bool is_percent; /* a growth limit, of the bytes in the first snapshot */

    struct class_glob classes; /* what `glob` means in the files; owned */

    /* What `budget_judge` found. For BUDGET_LEAKS the figures count suspects. */
    int64_t measured, allowed;
    int64_t uncounted; /* what `measured` would gain by what only conservative roots reach */
    bool is_breached;
    bool is_upper_bound;      /* `measured` includes garbage, and the budget holds all the same */
    struct path_groups paths; /* what explains a breach: one of these two, given full snapshots */
    struct leak_report leaks;
};

struct budget_scope {
    const struct leak_input *inputs; /* oldest first; at least one */
    size_t count;
    bool allows_missing; /* a pattern may match no known class */
    bool starts_warm;    /* the user chose the first snapshot, so any growth after it is a leak */
};

/* Fails when the snapshots cannot tell. Sizes are judged in the last one, growth from the first. */
bool budget_judge(struct budget *budget, const struct budget_scope *scope, struct error *error);
void budget_free(struct budget *budget);

#endif
