/* One path to every object: the shortest from the most telling kind of root that reaches it, so
 * that a local never hides a static. The finalizer queue is the last of the precise roots.
 * Conservative roots may be stale, and so get only what no precise root reaches.
 *
 * What no root reaches hangs from its topmost holders: one object of each unreached cycle, or
 * single object, that nothing outside it refers to. */
#ifndef HEAPDB_ANALYSIS_PATH_TREE_H
#define HEAPDB_ANALYSIS_PATH_TREE_H

#include "analysis/graph.h"

enum { VIA_NO_ROOT = -1 };

/* All but `order` are indexed by object id. */
struct path_tree {
    uint32_t *parents; /* the object before it on its path; 0 at the start */
    int32_t *via;      /* the parent's slot; at the start, a root's index or VIA_NO_ROOT */
    uint32_t *order;   /* all objects, each after its parent and its dominator, the reached first */
    uint64_t *reached; /* a bit each: does a root reach it? */
    uint64_t *precise; /* likewise, a root that is not conservative */
};

bool path_tree_build(const struct graph *graph, const struct root *roots, size_t root_count,
                     struct path_tree *tree, struct error *error);
void path_tree_free(struct path_tree *tree);

#endif
