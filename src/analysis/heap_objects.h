/* For heap.c alone: what a heap has with HEAP_OBJECTS. */
#ifndef HEAPDB_ANALYSIS_HEAP_OBJECTS_H
#define HEAPDB_ANALYSIS_HEAP_OBJECTS_H

#include "analysis/heap.h"

/* Smaller heaps gain nothing by giving up their arrays for the cache's copy. */
enum { FEWEST_OBJECTS_TO_MAP = 1 << 16 };

/* Sets `cached_objects` if the cache has them. */
void heap_objects_open_cached(struct heap *heap);
/* Needs the paths. */
bool heap_objects_read(struct heap *heap, struct error *error);
/* Moves what was read to the cache, if that is worth it and can be done. */
void heap_objects_save(struct heap *heap);
void heap_objects_free(struct heap *heap);

#endif
