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

/* The ways that the search took, as a bit for each reference, root and object. */
struct path_choices {
    uint64_t *is_ref_taken, *is_root_taken, *is_topmost;
};

/* A tree is built in steps, so that what one has made can leave memory before the next. This makes
 * all but `via` and `parents`. Free both results also after a failure. */
bool path_tree_search(const struct graph *graph, const struct root *roots, size_t root_count,
                      struct path_tree *tree, struct path_choices *choices, struct error *error);
bool path_tree_find_via(const struct graph *graph, const struct delta_list *slots,
                        const struct root *roots, size_t root_count,
                        const struct path_choices *choices, struct path_tree *tree,
                        struct error *error);
bool path_tree_find_parents(const struct graph *graph, const struct path_choices *choices,
                            struct path_tree *tree, struct error *error);
void path_choices_free(struct path_choices *choices);
void path_tree_free(struct path_tree *tree);

/* Sets the bit of each object on the path of one whose bit is set. */
void path_tree_mark_paths(const uint32_t *parents, uint32_t object_count, uint64_t *marks);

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
