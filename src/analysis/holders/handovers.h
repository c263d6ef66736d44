/* What a loop keeps in an AsyncLocal is its thread's while it runs, and its task's while it waits.
 * Neither holder grows steadily, but their sum does. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_HANDOVERS_H
#define HEAPDB_ANALYSIS_HOLDERS_HANDOVERS_H

#include "analysis/holders/growth.h"

/* Merges the holders between which the contents of an execution context move, into the one that has
 * them last. */
bool handovers_merge(struct growth *growth, struct error *error);

#endif
