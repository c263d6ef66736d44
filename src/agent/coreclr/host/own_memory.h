/* This process's memory, as src/clr reads it. */
#ifndef HEAPDB_CORECLR_OWN_MEMORY_H
#define HEAPDB_CORECLR_OWN_MEMORY_H

#include "agent/peek.h"
#include "clr/layout.h"

/* It serves one thread, and no forked child. */
struct own_memory {
    struct clr clr;
    struct peeker peeker;
};

/* It may run while the world is stopped. After a failure, for lack of file descriptors, every read
 * fails, and it may still be closed. */
bool own_memory_open(struct own_memory *memory, const struct clr_layout *layout);
void own_memory_close(struct own_memory *memory);

#endif
