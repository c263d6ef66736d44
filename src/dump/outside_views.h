/* Views of another process's memory, of any size, in a few megabytes of ours.
 *
 * A view is address space with nothing behind it. The first touch of a block faults, and the
 * handler copies that block into a pool and maps it there, in place of the oldest one. So only what
 * is looked at gets copied: not the inside of a large array of numbers, say. A view cannot be given
 * to a system call. There is one set of views at a time, for one thread. */
#ifndef HEAPDB_DUMP_OUTSIDE_VIEWS_H
#define HEAPDB_DUMP_OUTSIDE_VIEWS_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Runs in a signal handler. Leaves zeros for what it cannot read. */
typedef void view_filler(void *context, uintptr_t address, uint8_t *bytes, size_t size);

bool views_open(view_filler *fill, void *context, struct error *error);
/* Also where they are not open. */
void views_close(void);

/* Where the other process's `start` is seen, until `views_close`; NULL for lack of address space.
 * Both are multiples of the page size, and nothing beyond them is read. */
const uint8_t *views_get(uintptr_t start, uintptr_t end);

/* Drops all copies. The views stay, and are filled anew. */
void views_forget(void);

#endif
