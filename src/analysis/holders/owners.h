/* The first pass over a series: which classes are owners, and which are the nodes of lists. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_OWNERS_H
#define HEAPDB_ANALYSIS_HOLDERS_OWNERS_H

#include "analysis/holders/growth.h"

/* Counts the open snapshot as the one at this place in the series. */
bool owners_count(struct growth *growth, size_t at, struct error *error);
/* When all are counted, and the last is open. */
bool owners_choose(struct growth *growth, struct error *error);

/* Is a reference between these classes one into the middle of a list, from outside it? */
bool owners_is_side_door(const struct growth *growth, uint32_t from_class, uint32_t to_class);

/* Whether the object's class has so few instances that each is told apart by its via. */
static inline bool owners_is_one_of_few(const struct growth *growth, uint32_t object)
{
    enum { FEW_INSTANCES = 64 };
    const struct growth_class *class = growth_class_of(growth, object);
    return !class->is_single && class->counts[growth->snapshot_count - 1] <= FEW_INSTANCES;
}

#endif
