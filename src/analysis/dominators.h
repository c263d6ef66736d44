/* The dominator tree. An object's dominator is the nearest object that lies on every path to it,
 * and it retains itself and all that it dominates: what would be freed with it.
 *
 * The heap has three parts, each with a tree of its own: what precise roots reach, what only
 * conservative roots reach, and the rest, under its topmost holders (analysis/path_tree.h). A root
 * or a reference that leads into an earlier part counts for nothing. */
#ifndef HEAPDB_ANALYSIS_DOMINATORS_H
#define HEAPDB_ANALYSIS_DOMINATORS_H

#include "analysis/junctions.h"

/* Indexed by object id. Id 0 stands for the top. */
struct dominator_tree {
    uint32_t *dominators; /* 0 at the top */
    uint64_t *retained;   /* bytes; at 0, those of the whole heap */
    /* What `id` dominates directly: children[first_child[id]] up to first_child[id + 1], by id. */
    uint32_t *first_child, *children;
};

/* Fills in `dominators`. It works in the memory of the graph and the junctions, and frees both. The
 * graph needs no slots. */
bool dominators_find(struct graph *graph, const struct root *roots, size_t root_count,
                     const struct path_tree *paths, struct junctions *junctions,
                     struct dominator_tree *tree, struct error *error);
/* Fills in the rest. `retained` comes from `memory_large`, with each object's own size. */
bool dominators_measure(uint32_t object_count, const struct path_tree *paths,
                        struct dominator_tree *tree, struct error *error);
void dominators_free(struct dominator_tree *tree);

#endif
