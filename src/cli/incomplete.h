/* A snapshot from a dump can lack objects or roots, which none of its figures shows. */
#ifndef HEAPDB_CLI_INCOMPLETE_H
#define HEAPDB_CLI_INCOMPLETE_H

#include "store/snapshot.h"

/* Prints the note of each such snapshot. A store that cannot be read is left to the command. */
void warn_of_incomplete_snapshots(struct store *store);

/* Fails for a snapshot that lacks objects. */
bool require_all_objects(struct store *store, const struct snapshot *snapshot, struct error *error);

#endif
