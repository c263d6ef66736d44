/* The second pass over a series: breadth-first searches from all holders of a snapshot at once. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_SEARCH_H
#define HEAPDB_ANALYSIS_HOLDERS_SEARCH_H

#include "analysis/holders/vias.h"

enum { SEARCH_PER_OBJECT = CHARGES_PER_OBJECT + 1 }; /* bytes, for either search */

/* Charges each living object that is no owner: fills in the scene's `charges` and `ambient`. */
bool search_charge(struct growth *growth, struct error *error);
/* The slot in its parent through which that search came to an object; under a root, as
 * `charges_root`. Takes as long as the parent has references, and only for the last snapshot. */
int32_t search_slot_of(const struct growth *growth, uint32_t object);

/* For what lies a few references from a static or a singleton's field in code of at least this
 * kind, finds the nearest of those. Free the items also after a failure. */
bool search_vias(struct growth *growth, enum class_kind least, struct vias *vias,
                 struct error *error);

#endif
