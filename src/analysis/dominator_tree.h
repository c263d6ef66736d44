/* What follows from the dominators of analysis/dominators.h: their children, and retained sizes. */
#ifndef HEAPDB_ANALYSIS_DOMINATOR_TREE_H
#define HEAPDB_ANALYSIS_DOMINATOR_TREE_H

#include "analysis/object_sizes.h"

#define FIRST_LARGE_RETAINED (UINT32_C(1) << 31)

/* Indexed by object id. Id 0 stands for the top. */
struct dominator_tree {
    uint32_t *dominators; /* 0 at the top */
    /* What `id` dominates directly: children[first_child[id]] up to first_child[id + 1], by id. */
    uint32_t *first_child, *children;
    uint32_t *packed_retained; /* for `tree_retained` */
    uint64_t *large_retained;  /* by how far a packed size is past FIRST_LARGE_RETAINED */
    size_t large_count;
};

/* In bytes; at 0, those of the whole heap. */
static inline uint64_t tree_retained(const struct dominator_tree *tree, uint32_t id)
{
    uint32_t size = tree->packed_retained[id];
    return size < FIRST_LARGE_RETAINED ? size : tree->large_retained[size - FIRST_LARGE_RETAINED];
}

/* Both need `dominators`. */
bool tree_list_children(struct dominator_tree *tree, uint32_t object_count, struct error *error);
/* In `order` each object comes after its dominator. */
bool tree_weigh(struct dominator_tree *tree, uint32_t object_count, const uint32_t *order,
                const struct object_sizes *sizes, struct error *error);
void tree_free(struct dominator_tree *tree);

#endif
