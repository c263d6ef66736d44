/* The addresses that the GC has reserved. Every object but the frozen ones lies within them. */
#ifndef HEAPDB_CLR_GC_BOUNDS_H
#define HEAPDB_CLR_GC_BOUNDS_H

#include "clr/layout.h"

struct gc_bounds {
    uintptr_t start, size;
};

/* At any time, as a GC with regions never changes them. False where the roots cannot be read. */
bool gc_bounds_read(const struct clr *clr, struct gc_bounds *bounds);

static inline bool gc_bounds_contain(struct gc_bounds bounds, uintptr_t address)
{
    return address - bounds.start < bounds.size;
}

#endif
