/* The segments of objects that the GC never collects, such as string literals. */
#ifndef HEAPDB_CORECLR_FROZEN_HEAP_H
#define HEAPDB_CORECLR_FROZEN_HEAP_H

#include "clr/regions.h"

struct profiler;

enum { MAX_FROZEN_RANGES = 64 };

/* Oldest first, and none on a runtime without them. False when the runtime will not say, or has
 * more. It takes one of the runtime's locks, so not in a forked child. */
bool frozen_heap_list(const struct profiler *profiler,
                      struct generation_range ranges[MAX_FROZEN_RANGES], uint32_t *count);

#endif
