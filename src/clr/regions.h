/* The GC's own lists of its regions. No call of the API gives them before a collection has run. */
#ifndef HEAPDB_CLR_REGIONS_H
#define HEAPDB_CLR_REGIONS_H

#include "clr/layout.h"

enum { GENERATION_LARGE = 3, GENERATION_PINNED = 4, GENERATION_FROZEN = INT32_MAX };

/* Laid out as the profiling API gives them. */
struct generation_range {
    int32_t generation;
    uintptr_t start;
    uint64_t size, reserved_size;
};

enum { CLR_MAX_HEAPS = 1024 };

/* Those in use; 0 if that cannot be read. It changes only in a collection. */
size_t clr_heap_count(const struct clr *clr);
/* What a heap's members count from. */
bool clr_heap_find(const struct clr *clr, size_t index, uintptr_t *heap);

/* While the world is stopped and no collection runs, as one takes the lists apart. Leaves out the
 * empty regions. False unless the lists look right, and all fit. */
bool clr_regions_list(const struct clr *clr, struct generation_range *ranges, uint32_t capacity,
                      uint32_t *count);

/* The same, but after a failure it keeps each list up to its first fault. Some may come twice. */
bool clr_regions_salvage(const struct clr *clr, struct generation_range *ranges, uint32_t capacity,
                         uint32_t *count);

/* By their starts; of two that start together, the higher generation comes first. */
void clr_ranges_sort(struct generation_range *ranges, size_t count);

#endif
