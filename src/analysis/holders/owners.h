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

#endif
