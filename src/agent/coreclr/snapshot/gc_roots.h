/* The roots that the GC itself keeps, read with no collection: handles and finalizer queues. */
#ifndef HEAPDB_CORECLR_GC_ROOTS_H
#define HEAPDB_CORECLR_GC_ROOTS_H

#include "agent/walk.h"
#include "clr/layout.h"

/* While the world is stopped and no background collection runs; in a forked child too. False if
 * some are missing, or the walk must be abandoned. */
bool gc_roots_add(const struct clr_layout *layout, struct walk *walk);

#endif
