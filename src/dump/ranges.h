/* Where the objects of a process that stands still lie. */
#ifndef HEAPDB_DUMP_RANGES_H
#define HEAPDB_DUMP_RANGES_H

#include "clr/object_ranges.h"
#include "dump/losses.h"
#include "dump/runtime.h"

/* The regions of a heap of 1 TiB. */
enum { DUMP_MAX_RANGES = 1 << 18 };

/* Fills `ranges`, which has its room, in address order. What it leaves out goes to `losses`. */
void dump_ranges_list(const struct dump_runtime *runtime, struct object_ranges *ranges,
                      struct losses *losses);

/* The GC first moves the end of its current region, and only then gives that memory to a thread and
 * clears it. In between, what it held before the last collection may pass for objects. False rules
 * that out; true is also so of a region whose last user has moved on. */
bool dump_ranges_may_be_stale(const struct dump_runtime *runtime,
                              const struct object_ranges *ranges);

#endif
