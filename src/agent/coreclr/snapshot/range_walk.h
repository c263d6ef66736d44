/* Our own walk, from one object to the next through ranges whose bounds are known. It is faster
 * than the runtime's, which calls out for each object. It may run in a forked child. */
#ifndef HEAPDB_CORECLR_RANGE_WALK_H
#define HEAPDB_CORECLR_RANGE_WALK_H

#include "agent/coreclr/snapshot/heap_walk.h"

/* Goes through `heap->ranges`, until it is done, is abandoned or gets lost. */
void range_walk(struct heap_walk *heap);

#endif
