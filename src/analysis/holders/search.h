/* The second pass over a series: breadth-first searches from all holders of a snapshot at once. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_SEARCH_H
#define HEAPDB_ANALYSIS_HOLDERS_SEARCH_H

#include "analysis/holders/growth.h"

/* Fills in the open snapshot's `charges`, with each living object that is no owner. */
bool search_charge(struct growth *growth, struct error *error);

/* For what lies a few references from a static or a singleton's field in code of at least this
 * kind, finds the nearest of those. Free `vias` also after a failure. */
bool search_vias(struct growth *growth, enum class_kind least, struct charges *vias,
                 struct error *error);

/* Takes a zeroed one. */
void charges_free(struct charges *charges);

#endif
