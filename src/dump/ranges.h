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

#endif
