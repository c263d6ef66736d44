/* What reaches the old space other than by promotion: large objects, interned strings, type and
 * thread objects, and everything while pinned objects clog the nursery. All of this needs the world
 * stopped, and a build that is known. */
#ifndef HEAPDB_AGENT_MONO_OLD_SPACE_H
#define HEAPDB_AGENT_MONO_OLD_SPACE_H

#include "agent/mono/heap.h"
#include "agent/mono/sgen.h"

/* Starts a new list of the small objects that are allocated there. NULL stops keeping one. */
void old_space_watch(const struct sgen *sgen);

/* Adds those on the list. False if there were too many to list. */
bool old_space_count_arrivals(struct heap_classes classes, struct tally *tallies);

void old_space_count_large(const struct sgen *sgen, struct heap_classes classes,
                           struct tally *tallies);

#endif
