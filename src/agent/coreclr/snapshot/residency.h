/* Which of the process's anonymous pages are resident, from /proc. Not while the world is stopped.
 * mincore would tell too, but sandboxes such as systemd's kill a process that calls it. */
#ifndef HEAPDB_CORECLR_RESIDENCY_H
#define HEAPDB_CORECLR_RESIDENCY_H

#include <stdbool.h>
#include <stdint.h>

/* Calls `visit` for each, in address order. */
bool residency_visit(void (*visit)(void *context, uintptr_t page), void *context);

#endif
