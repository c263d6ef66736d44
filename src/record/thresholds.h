/* --when-memory-exceeds: amounts of memory that each fire once. */
#ifndef HEAPDB_RECORD_THRESHOLDS_H
#define HEAPDB_RECORD_THRESHOLDS_H

#include "base/error.h"
#include "base/memory_limit.h"

enum { MAX_THRESHOLDS = 16 };

struct threshold {
    char text[32];
    double percent; /* of the control group's limit, or of the machine; 0 for a size */
    int64_t bytes;  /* of the process's resident memory */
    bool has_fired;
};

struct thresholds {
    struct threshold items[MAX_THRESHOLDS];
    size_t count;
    pid_t pid;
    struct memory_group group;
};

/* Adds those of "60%,80%,2GB". */
bool thresholds_parse(const char *list, struct thresholds *thresholds, struct error *error);
/* Says so when percentages have no limit to refer to. */
void thresholds_watch(struct thresholds *thresholds, pid_t pid);

bool thresholds_are_pending(const struct thresholds *thresholds);
/* One that is exceeded now and has not fired before, or NULL. */
const struct threshold *thresholds_fire(struct thresholds *thresholds);

#endif
