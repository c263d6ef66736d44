/* A list that is damaged, or is read while it changes, can be a ring. */
#ifndef HEAPDB_CLR_RING_WATCH_H
#define HEAPDB_CLR_RING_WATCH_H

#include "clr/memory.h"

/* Zero-initialise. */
struct ring_watch {
    uintptr_t mark;
    size_t hops;
};

/* The mark moves on at each power of two, so a ring is noticed within a few rounds. */
static inline bool closes_ring(struct ring_watch *watch, uintptr_t address)
{
    if (address == watch->mark)
        return true;
    watch->hops++;
    if ((watch->hops & (watch->hops - 1)) == 0)
        watch->mark = address;
    return false;
}

#endif
