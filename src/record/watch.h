/* The snapshots of `diagnose`: when each is due, and how to have it with no forced collection. */
#ifndef HEAPDB_RECORD_WATCH_H
#define HEAPDB_RECORD_WATCH_H

#include "record/target.h"

enum { WATCH_MAX_SNAPSHOTS = 16 };

/* The caller sets the duration, and zeroes the rest. */
struct watch {
    int64_t duration_ns;

    /* What came of it. */
    int64_t recording_id; /* 0 if it never began */
    char path[PATH_MAX];
    struct process process;
    int64_t watched_ns, snapshot_count;
    int64_t first_resident_bytes, last_resident_bytes; /* or UNMEASURED */
    struct error why_no_samples; /* its message is empty if allocations were sampled */
    struct error last_failure;   /* of a snapshot; likewise */
    bool waits_for_collections;  /* this heap can be walked only at the end of one */
    bool is_too_large;           /* for a full snapshot within the pause limit */

    int64_t start_ns, rested_ns;
    int64_t beats[WATCH_MAX_SNAPSHOTS]; /* from the start */
    size_t beat_count, next_beat;
    bool forks, has_given_up;
    int64_t object_bytes; /* in the latest snapshot */
};

/* The times from the start at which snapshots are due, and how many those are. The gaps begin at
 * about a second and widen by a fixed ratio, so that a watch that is cut short at any time has a
 * series that spans most of it. The last is at the end. */
size_t watch_plan(int64_t duration_ns, int64_t beats[WATCH_MAX_SNAPSHOTS]);

/* Starts the sampling of allocations, where the process allows it. */
bool watch_start(struct watch *watch, struct target *target, struct error *error);
/* Shows the progress, and takes a snapshot if one is due. `*due_ns` is when to call again, or
 * NEVER when the watch is over. False only when recording cannot go on. */
bool watch_step(struct watch *watch, struct target *target, int64_t *due_ns, struct error *error);
void watch_end(struct watch *watch, const struct target *target);

#endif
