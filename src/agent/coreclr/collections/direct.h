/* The objects that are born old: large, pinned and frozen ones. Between full collections none of
 * them moves or goes, so only the places that were empty the last time need a look.
 * Everything here may run while the world is stopped. */
#ifndef HEAPDB_CORECLR_COLLECTIONS_DIRECT_H
#define HEAPDB_CORECLR_COLLECTIONS_DIRECT_H

#include "agent/coreclr/collections/counter.h"
#include "agent/coreclr/host/frozen_heap.h"

enum { MAX_LARGE_RUNS = 1 << 17 };

/* The stretches of the large and pinned heaps whose objects have been counted. */
struct large_runs {
    struct spans known; /* in address order; lies in one of the two arrays */
    struct span arrays[2][MAX_LARGE_RUNS];
};

void large_forget(struct large_runs *runs);
/* Counts the objects that are new. */
void large_add_new(struct large_runs *runs, struct spans regions, struct counter *added);
/* After a sweep, and before its free space is used again: counts every object, telling those that
 * were known from those that are new. */
void large_add_swept(struct large_runs *runs, struct spans regions, struct counter *survivors,
                     struct counter *added);

/* How far each frozen segment has been counted. */
struct frozen_marks {
    struct span counted[MAX_FROZEN_RANGES];
};

void frozen_add_new(struct frozen_marks *marks, struct profiler *profiler, struct counter *added);

#endif
