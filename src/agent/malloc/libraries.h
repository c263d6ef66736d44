/* Whose malloc the process uses, and where its libraries keep their variables. */
#ifndef HEAPDB_AGENT_MALLOC_LIBRARIES_H
#define HEAPDB_AGENT_MALLOC_LIBRARIES_H

#include "agent/system.h"

enum { MAX_DATA_RANGES = 2048 };

struct libraries {
    char other_malloc[80]; /* empty if it is glibc's */
    struct address_range libc_data;
    uint32_t data_count;
    struct address_range data[MAX_DATA_RANGES];
};

/* Asks the loader, so neither in a pause nor in a child. `libraries` starts zeroed. */
void libraries_read(struct libraries *libraries);

#endif
