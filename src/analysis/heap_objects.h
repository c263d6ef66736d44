/* For heap.c alone: what a heap has with HEAP_OBJECTS. */
#ifndef HEAPDB_ANALYSIS_HEAP_OBJECTS_H
#define HEAPDB_ANALYSIS_HEAP_OBJECTS_H

#include "analysis/heap.h"

/* From the cache, or else from the file and then put on the shelf. Needs the paths. */
bool heap_objects_load(struct heap *heap, struct error *error);
/* What is not on the shelf. */
void heap_objects_free(struct heap *heap);

#endif
