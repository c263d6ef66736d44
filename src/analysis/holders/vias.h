/* An object's *via* is the nearest field or static of the user's that leads to it. It tells the
 * user which of several alike objects of a library is meant. `search_vias` finds them. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_VIAS_H
#define HEAPDB_ANALYSIS_HOLDERS_VIAS_H

#include "analysis/holders/growth.h"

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

/* Fills the empty `vias` from a search's tree, which it changes. With `only_of_few`, it keeps only
 * the objects for which `owners_is_one_of_few` holds. */
bool vias_collect(const struct growth *growth, const struct charges *tree, bool only_of_few,
                  struct vias *vias, struct error *error);
/* Zeroed if it has none. */
struct via vias_find(const struct vias *vias, uint32_t object);

#endif
