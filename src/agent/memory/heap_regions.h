/* Where a walk met objects. It lies in shared memory, as a forked child may be the one to write. */
#ifndef HEAPDB_AGENT_MEMORY_HEAP_REGIONS_H
#define HEAPDB_AGENT_MEMORY_HEAP_REGIONS_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_HEAP_REGIONS = 1 << 17 };

struct heap_region {
    uintptr_t start;
    uint64_t size, reserved_size;
    int generation; /* in the runtime's own numbers */
};

struct heap_regions {
    uint32_t count; /* more than MAX_HEAP_REGIONS when not all fit */
    struct heap_region items[MAX_HEAP_REGIONS];
};

/* May run while the world is stopped. */
static inline void heap_regions_add(struct heap_regions *regions, struct heap_region region)
{
    if (regions->count < MAX_HEAP_REGIONS)
        regions->items[regions->count] = region;
    regions->count++;
}

#endif
