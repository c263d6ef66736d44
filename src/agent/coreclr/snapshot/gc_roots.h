/* The roots that the GC itself keeps, read with no collection: handles and finalizer queues. */
#ifndef HEAPDB_CORECLR_GC_ROOTS_H
#define HEAPDB_CORECLR_GC_ROOTS_H

#include "agent/walk.h"
#include "clr/gc_bounds.h"

/* While the world is stopped and no background collection runs; in a forked child too. False if
 * some are missing, or the walk must be abandoned. */
bool gc_roots_add_handles(const struct clr *clr, struct walk *walk);
bool gc_roots_add_queued(const struct clr *clr, struct gc_bounds bounds, struct walk *walk);

#endif
