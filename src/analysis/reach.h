/* What roots reach, for questions that need no paths: in a fraction of the time and memory that
 * analysis/heap.h takes. */
#ifndef HEAPDB_ANALYSIS_REACH_H
#define HEAPDB_ANALYSIS_REACH_H

#include "analysis/graph.h"

enum root_choice { ROOTS_PRECISE = 1, ROOTS_CONSERVATIVE = 2, ROOTS_ALL = 3 };

/* Sets the bit of each object that the chosen roots reach without passing one that is marked. */
bool reach_mark(const struct graph *graph, const struct root *roots, size_t root_count,
                enum root_choice choice, uint64_t *marks, struct error *error);

/* Has a collection just removed all garbage? */
bool reach_is_collected(const struct snapshot *snapshot);
/* Can its exact figures be split into reachable objects and garbage? */
bool reach_can_tell(const struct snapshot *snapshot);
/* And is that done before anyone would notice the wait? */
bool reach_is_quick(const struct snapshot *snapshot);

/* `reach_can_tell`, with a message that gives the cure. */
bool reach_require(const struct snapshot *snapshot, struct error *error);

struct class_garbage {
    int64_t count, bytes;
};

/* The objects that no root reaches, by class id, below `class_limit`. Frozen objects are never
 * collected, and so are no garbage. Needs `reach_can_tell`. The caller frees the array. */
bool reach_garbage_by_class(struct store *store, const struct snapshot *snapshot,
                            uint32_t class_limit, struct class_garbage **garbage,
                            struct error *error);

#endif
