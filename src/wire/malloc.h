/* WIRE_MALLOC, which TAKE_NATIVE adds after the parts of memory, just before WIRE_SNAPSHOT:
 *   text why something is missing, maybe resident bytes that are free,
 *   u resident bytes of the main arena outside [heap], which were measured as "other",
 *   u how many sizes, and for each: u size, u used chunks, maybe those with no owner,
 *   then to the end: u class number, u owning objects, u resident bytes that they own. */
#ifndef HEAPDB_WIRE_MALLOC_H
#define HEAPDB_WIRE_MALLOC_H

#include <stdint.h>

enum { WIRE_MAX_MALLOC_SIZES = 1024 };

#define WIRE_NOTE_NOT_WALKED "malloc's heap was not walked: "
#define WIRE_NOTE_NO_ROOM_TO_FORK "the memory limit leaves no room to fork"

/* All that the child may take for the walk, by the process's anonymous memory. */
static inline uint64_t malloc_workspace_size(uint64_t anonymous_bytes)
{
    enum { FIXED_SIZE = 16 << 20, SHARE = 8, ROUNDING = 1 << 16 };
    return FIXED_SIZE + anonymous_bytes / SHARE / ROUNDING * ROUNDING;
}

#endif
