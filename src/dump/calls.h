/* What a full snapshot of a process that stands still says beyond its graph: the notes on tasks,
 * async methods and delegates (wire/calls.h), and where values lie (wire/values.h). */
#ifndef HEAPDB_DUMP_CALLS_H
#define HEAPDB_DUMP_CALLS_H

#include "dump/types.h"
#include "dump/walk_hook.h"

/* Fills in the hook for one walk, which is open. All three outlive the hook. It fails only for lack
 * of memory, and then leaves nothing to close. */
bool dump_calls_open(struct walk_hook *hook, const struct dump_runtime *runtime,
                     struct dump_types *types, struct walk *walk, struct error *error);

/* Before the walk, for each class that `dump_types_load` visits. */
void dump_calls_meet_loaded(const struct walk_hook *hook, uintptr_t class);

#endif
