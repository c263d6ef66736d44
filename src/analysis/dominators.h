/* The dominator tree. An object's dominator is the nearest object that lies on every path to it,
 * and it retains itself and all that it dominates: what would be freed with it.
 *
 * The heap has three parts, each with a tree of its own: what precise roots reach, what only
 * conservative roots reach, and the rest, under its topmost holders (analysis/path_tree.h). A root
 * or a reference that leads into an earlier part counts for nothing. */
#ifndef HEAPDB_ANALYSIS_DOMINATORS_H
#define HEAPDB_ANALYSIS_DOMINATORS_H

#include "analysis/cross_refs.h"
#include "analysis/shelf.h"

enum { DOMINATORS_BYTES_PER_OBJECT = 29 }; /* at most, in the first round; later ones plan anew */

/* Gives each object's dominator by id, with 0 for the top, in an array from `memory_large`. Frees
 * `cross`. It settles the shelf that has the paths, which may be NULL. */
bool dominators_find(struct cross_refs *cross, const struct path_tree *paths, struct shelf *shelf,
                     uint32_t **dominators, struct error *error);

#endif
