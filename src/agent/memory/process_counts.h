/* The program's threads and open files, from /proc, without the agent's own. */
#ifndef HEAPDB_AGENT_MEMORY_PROCESS_COUNTS_H
#define HEAPDB_AGENT_MEMORY_PROCESS_COUNTS_H

#include <stdint.h>

#include "wire/memory_kinds.h"

/* WIRE_UNMEASURED when they cannot be listed. */
int64_t count_threads(void);
/* Leaves the counts alone when they cannot be listed. */
void count_open_files(int64_t counts[OPEN_FILE_KIND_COUNT]);

#endif
