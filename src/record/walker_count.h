/* How many threads of a CoreCLR target should walk its heap. The recorder decides, so that the
 * agent need not read control groups. */
#ifndef HEAPDB_RECORD_WALKER_COUNT_H
#define HEAPDB_RECORD_WALKER_COUNT_H

#include "base/memory_limit.h"

/* Of the target. A limit that is not set is INT64_MAX. */
struct walker_limits {
    int64_t anonymous_bytes, free_bytes;
    int64_t affinity_cores, quota_cores, free_threads;
};

/* From 1 to WIRE_MAX_WALKERS. */
uint64_t walker_count_within(struct walker_limits limits, bool is_full);
/* HEAPDB_WALKERS, or else what the process's limits allow. `group` is its memory group. */
uint64_t walker_count_for(pid_t pid, const struct memory_group *group, bool is_full);

#endif
