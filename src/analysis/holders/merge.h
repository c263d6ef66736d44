/* One leak can lie under several holders: two tables of the same items, or both ends of a list. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_MERGE_H
#define HEAPDB_ANALYSIS_HOLDERS_MERGE_H

#include "analysis/holders/search.h"

/* Moves the figures of such holders to the most telling one. */
bool holders_merge(struct growth *growth, const struct vias *vias, int64_t min_growth,
                   struct error *error);

/* Adds all of one holder's figures to another's, and leaves it empty. */
bool holders_move_figures(struct growth *growth, uint32_t from, uint32_t into, struct error *error);

#endif
