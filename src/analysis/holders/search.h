/* The second pass over a series: breadth-first searches from all holders of a snapshot at once. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_SEARCH_H
#define HEAPDB_ANALYSIS_HOLDERS_SEARCH_H

#include "analysis/holders/growth.h"

enum { SEARCH_PER_OBJECT = CHARGES_PER_OBJECT + 1 }; /* bytes, for either search */

/* Fills in the open snapshot's `charges` and `ambient`, with each living object that is no owner.
 */
bool search_charge(struct growth *growth, struct error *error);
/* The slot in its parent through which that search came to an object; under a root, as
 * `charges_root`. Takes as long as the parent has references, and only for the last snapshot. */
int32_t search_slot_of(const struct growth *growth, uint32_t object);

struct via {
    uint32_t object;
    uint32_t holder : 31; /* or 0 */
    uint32_t is_tied : 1; /* a holder in another class was as near */
};

/* By ascending object, and only of objects that have references. */
struct vias {
    struct via *items;
    size_t count, capacity;
};

/* For what lies a few references from a static or a singleton's field in code of at least this
 * kind, finds the nearest of those. Free the items also after a failure. */
bool search_vias(struct growth *growth, enum class_kind least, struct vias *vias,
                 struct error *error);
/* Zeroed if it has none. */
struct via vias_find(const struct vias *vias, uint32_t object);

#endif
