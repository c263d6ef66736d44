/* --when-memory-exceeds: amounts of memory that each fire once. */
#ifndef HEAPDB_RECORD_THRESHOLDS_H
#define HEAPDB_RECORD_THRESHOLDS_H

#include "base/error.h"
#include "record/gc_commit.h"
#include "record/gc_limit.h"

enum { MAX_THRESHOLDS = 16 };

struct threshold {
    char text[32];
    double percent; /* of the GC's limit, and the control group's or the machine's; 0 for a size */
    int64_t bytes;  /* of the process's resident memory */
    bool has_fired;
    bool is_of_gc_limit; /* it fired for that limit alone */
};

struct thresholds {
    struct threshold items[MAX_THRESHOLDS];
    size_t count;
    pid_t pid;
    struct memory_group group;
    int64_t gc_limit_bytes; /* or 0 */
    struct gc_reservations reservations;
};

/* Adds those of "60%,80%,2GB". */
bool thresholds_parse(const char *list, struct thresholds *thresholds, struct error *error);
/* Says so when percentages have no limit to refer to, or an assumed one. */
void thresholds_watch(struct thresholds *thresholds, const struct process *process,
                      struct gc_limit gc_limit);

bool thresholds_are_pending(const struct thresholds *thresholds);
/* One that is exceeded now and has not fired before, or NULL. `gc_used_bytes` is the figure of
 * an agent that gives one, else -1. */
const struct threshold *thresholds_fire(struct thresholds *thresholds, int64_t gc_used_bytes);

#endif
