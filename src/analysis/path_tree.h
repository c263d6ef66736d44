/* One path to every object: the shortest from the most telling kind of root that reaches it, so
 * that a local never hides a static. The finalizer queue is the last of the precise roots.
 * Conservative roots may be stale, and so get only what no precise root reaches.
 *
 * What no root reaches hangs from its topmost holders: one object of each unreached cycle, or
 * single object, that nothing outside it refers to. */
#ifndef HEAPDB_ANALYSIS_PATH_TREE_H
#define HEAPDB_ANALYSIS_PATH_TREE_H

#include "analysis/graph.h"
#include "analysis/memory.h"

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

/* By what reaches an object. No reference leads from one part into a later one. */
enum heap_part { PART_PRECISE, PART_CONSERVATIVE, PART_UNREACHED };

static inline enum heap_part path_tree_part(const struct path_tree *tree, uint32_t id)
{
    return bits_get(tree->precise, id)   ? PART_PRECISE
           : bits_get(tree->reached, id) ? PART_CONSERVATIVE
                                         : PART_UNREACHED;
}

/* Does a root or a reference of that part stay within it by leading to the object? */
static inline bool path_tree_stays_in(const struct path_tree *tree, uint32_t id,
                                      enum heap_part part)
{
    return part == PART_PRECISE || path_tree_part(tree, id) == part;
}

#endif
