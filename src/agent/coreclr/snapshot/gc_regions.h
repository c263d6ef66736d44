/* The GC's own lists of its regions, found through the table that it keeps for debuggers. No call
 * of the API lists them before a collection has run. */
#ifndef HEAPDB_CORECLR_GC_REGIONS_H
#define HEAPDB_CORECLR_GC_REGIONS_H

#include <stdbool.h>

#include "agent/coreclr/host/com.h"

struct profiler;

/* Zeroed where the lists are not known. */
struct gc_regions {
    uint64_t generation_size;
    uintptr_t first_list;      /* Workstation GC: its address; Server GC: its place in a heap */
    const int32_t *heap_count; /* Server GC alone, like the next */
    const uintptr_t *const *heaps;
};

/* While the program runs, even during a collection; they are kept once found.
 * Finds nothing in a version or a GC that the tests have not run on. */
void gc_regions_find(struct gc_regions *regions, const struct profiler *profiler);

/* Inside a callback of the runtime's walk, when it has filled in what each thread has yet to
 * allocate; also in a forked child. Gives the regions that walk would go through, less the empty
 * ones. False unless they all fit, and the API says the same of each. */
bool gc_regions_list(const struct gc_regions *regions, struct com_object *info,
                     struct generation_range *ranges, uint32_t capacity, uint32_t *count);

#endif
