/* The roots and references that the path tree leaves out. Without them, each object would be
 * dominated by its parent. */
#ifndef HEAPDB_ANALYSIS_CROSS_REFS_H
#define HEAPDB_ANALYSIS_CROSS_REFS_H

#include "analysis/path_tree.h"

/* Without those that lead into an earlier part of the heap, or from an object to itself. */
struct cross_refs {
    uint32_t object_count, count;
    struct delta_list sources;
    uint32_t *targets;
    struct id_list rooted; /* objects with both a parent and a root */
};

/* Works in the graph's memory, and frees the graph. Free the result also after a failure. */
bool cross_refs_take(struct graph *graph, const struct root *roots, size_t root_count,
                     const struct path_tree *paths, const struct path_choices *choices,
                     struct cross_refs *cross, struct error *error);
void cross_refs_free(struct cross_refs *cross);

#endif
