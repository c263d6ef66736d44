/* One recording of one process: snapshots as they fall due, until something ends it. */
#ifndef HEAPDB_RECORD_TIMELINE_H
#define HEAPDB_RECORD_TIMELINE_H

#include "record/launch.h"
#include "record/target.h"
#include "record/thresholds.h"
#include "record/watch.h"

struct timeline_options {
    int64_t interval_ns; /* 0 for no snapshots by the clock */
    int64_t full_every;  /* 0 for none */
    uint32_t follow_flags;
    struct thresholds thresholds;
    struct watch *watch; /* for `diagnose`: it chooses the snapshots and the end; or NULL */
};

struct timeline {
    struct target *target; /* with its lasting session open */
    const struct timeline_options *options;
    struct launch *launch; /* or NULL */
    int64_t end_ns;

    const char *ended_by;      /* as `recording_end` takes it */
    struct error last_failure; /* of a snapshot; its message is empty if none failed */

    int64_t interval_due_ns, memory_due_ns, watch_due_ns;
    bool owes_first_snapshot; /* which even a duration that is over by then waits for */
    int64_t taken_count, collections_at_last_full;
    struct thresholds thresholds;
};

/* The caller fills in the first four fields, and zeroes the rest. */
bool timeline_run(struct timeline *timeline, struct error *error);

#endif
