/* What holds the objects of a process that stands still, other than their fields. */
#ifndef HEAPDB_DUMP_ROOTS_H
#define HEAPDB_DUMP_ROOTS_H

#include "agent/walk.h"
#include "dump/losses.h"
#include "dump/runtime.h"
#include "dump/types.h"

/* After the objects, and `dump_types_load`. False where this runtime gives only its statics. */
bool dump_roots_add(const struct dump_runtime *runtime, struct dump_types *types, struct walk *walk,
                    struct losses *losses);

#endif
