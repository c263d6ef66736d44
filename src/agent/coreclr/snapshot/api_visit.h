/* Visiting an object by asking the API, which is slow but cannot be wrong about the layout. */
#ifndef HEAPDB_CORECLR_API_VISIT_H
#define HEAPDB_CORECLR_API_VISIT_H

#include "agent/coreclr/snapshot/heap_walk.h"

/* An object's class and size by the API. False when that does not answer. */
bool api_read_object(struct com_object *info, uintptr_t object, uintptr_t *class, uint64_t *size);

/* For a class's first object in a walk, it also checks the direct reading against the API, and
 * sets `heap->uses_api` if they differ. Returns false to end the walk. */
bool api_visit_object(struct heap_walk *heap, uintptr_t object);

/* That check alone, which counts and writes nothing. Returns the address that each object of the
 * class keeps alive, or 0. */
uintptr_t api_check_class(struct heap_walk *heap, uintptr_t object);

/* As `api_visit_object` for all of `heap->ranges`, where objects and free space lie end to end. */
void api_visit_ranges(struct heap_walk *heap);

#endif
