/* A dump as a recording with one snapshot. */
#ifndef HEAPDB_DUMP_CORE_IMPORT_H
#define HEAPDB_DUMP_CORE_IMPORT_H

#include "dump/core.h"
#include "store/snapshot.h"

/* How much of a dump a command needs. Each includes those before it. */
enum dump_depth { DUMP_CENSUS, DUMP_FULL, DUMP_STRINGS, DUMP_VALUES };

/* Adds all of it or nothing. `snapshot->note` says what is missing. `label` may be NULL. */
bool core_import(struct store *store, const struct core_source *source, enum dump_depth depth,
                 const char *label, struct snapshot *snapshot, struct error *error);

#endif
