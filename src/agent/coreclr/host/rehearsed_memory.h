/* This process's memory, for a reading that is too long for a pause at two system calls a read.
 * It is rehearsed before the pause, with checked reads. In the pause, pages that the rehearsal
 * could read are read plainly, and are in the processor's caches too.
 *
 * That is only for a reader which follows what the stopped runtime keeps in being. For it, the
 * check is against a wrong layout, and the rehearsal has made that check. */
#ifndef HEAPDB_CORECLR_REHEARSED_MEMORY_H
#define HEAPDB_CORECLR_REHEARSED_MEMORY_H

#include "agent/coreclr/host/own_memory.h"

enum { REHEARSED_SLOT_COUNT = 1 << 15 };

struct rehearsed_memory {
    struct clr clr;
    struct own_memory checked;
    bool is_stopped; /* the caller sets it once the world is */
    size_t page_count;
    uintptr_t pages[REHEARSED_SLOT_COUNT]; /* a hash set of their numbers */
};

/* Takes zeroed memory. See own_memory.h. */
bool rehearsed_memory_open(struct rehearsed_memory *memory, const struct clr_layout *layout);
void rehearsed_memory_close(struct rehearsed_memory *memory);

#endif
