/* A snapshot from a dump can lack objects or roots, which none of its figures shows. */
#ifndef HEAPDB_CLI_INCOMPLETE_H
#define HEAPDB_CLI_INCOMPLETE_H

#include "store/store.h"

/* Prints the note of each such snapshot. A store that cannot be read is left to the command. */
void warn_of_incomplete_snapshots(struct store *store);

#endif
