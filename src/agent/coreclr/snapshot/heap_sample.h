/* Guessing how many objects the heap holds, while the program runs. Before a collection the
 * runtime tells nothing of its heap's size, so we count what look like objects in a few hundred
 * resident pages. Dead objects in memory that the GC has yet to reuse count too. */
#ifndef HEAPDB_CORECLR_HEAP_SAMPLE_H
#define HEAPDB_CORECLR_HEAP_SAMPLE_H

#include "clr/layout.h"

/* `runtime_address` lies in the runtime's library, near which it keeps its classes. */
bool heap_sample_count(const struct clr_layout *layout, uintptr_t runtime_address,
                       uint64_t *object_count);

#endif
