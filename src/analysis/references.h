/* What one object refers to, read without the whole graph. */
#ifndef HEAPDB_ANALYSIS_REFERENCES_H
#define HEAPDB_ANALYSIS_REFERENCES_H

#include "analysis/heap.h"

/* Stops, and fails, when `visit` does. `visit` reads no other references. */
bool references_each(const struct heap *heap, uint32_t id,
                     bool (*visit)(void *context, const struct ref *ref), void *context,
                     struct error *error);

/* How many items that are not null an array, list, queue, stack, set or dictionary holds. Gives 0
 * where references do not tell: for items that are values, other collections and imported dumps. */
bool references_count_items(const struct heap *heap, uint32_t id, uint64_t *count,
                            struct error *error);

#endif
