/* Where the generations lie. Everything here may run while the world is stopped. */
#ifndef HEAPDB_CORECLR_COLLECTIONS_MAP_H
#define HEAPDB_CORECLR_COLLECTIONS_MAP_H

#include "agent/coreclr/host/com.h"
#include "agent/coreclr/snapshot/census.h"
#include "agent/coreclr/snapshot/heap_walk.h"

struct spans {
    struct span *items;
    size_t count;
};

enum area { AREA_GEN0, AREA_GEN1, AREA_GEN2, AREA_LARGE /* and pinned */, AREA_COUNT };

struct heap_map {
    struct spans areas[AREA_COUNT]; /* in address order, except AREA_GEN2 */
    struct span memory[MAX_HEAP_RANGES];
    struct generation_range ranges[MAX_HEAP_RANGES];
};

/* From the runtime's table, which it fills as a collection starts and ends. Needs MONITOR_BASIC_GC.
 */
bool heap_map_read(struct heap_map *map, struct com_object *info);
/* For other moments: also asks where each region that the program allocates in ends now. */
bool heap_map_read_current(struct heap_map *map, struct com_object *info);

/* The one that holds the address, or NULL. They must be in address order. */
const struct span *spans_find(struct spans spans, uintptr_t address);

#endif
