/* The dominator tree with siblings of one class merged, as an icicle or a flame graph shows it. An
 * object that is dominated by one of its own class joins that node, so a list is one node. */
#ifndef HEAPDB_ANALYSIS_CLASS_TREE_H
#define HEAPDB_ANALYSIS_CLASS_TREE_H

#include "analysis/heap.h"
#include "base/class_glob.h"

struct class_node {
    const char *name;  /* a class; at depth 0 of the whole heap's tree, a holder */
    uint32_t class_id; /* 0 for a holder */
    uint32_t depth;
    size_t parent;  /* its index; SIZE_MAX at depth 0 */
    uint64_t count; /* objects; 0 for a holder */
    uint64_t own_bytes;
    uint64_t retained_bytes; /* its own, its children's, and those of children left out */
};

/* In preorder, the largest sibling first. Names hold while both the tree and the heap do. */
struct class_tree {
    struct class_node *nodes;
    size_t count, capacity;
    size_t left_out; /* classes beyond `top` */
    struct map *holders;
};

struct class_tree_limits {
    uint32_t depth;     /* levels in all */
    size_t children;    /* of one node; depth 0 is not limited */
    uint64_t min_bytes; /* smaller nodes are left out */
};

/* All need HEAP_ALL. The whole heap, with the holders of `heap_holder_label` at depth 0. An object
 * that several roots share stands under the one that its path starts at. */
bool class_tree_build(const struct heap *heap, const struct class_tree_limits *limits,
                      struct class_tree *tree, struct error *error);
/* At depth 0 the `top` classes that match `glob` (or NULL), each with all of its instances that
 * are not known to be garbage. Instances that hold each other are not counted twice. */
bool class_tree_by_class(const struct heap *heap, const struct class_glob *glob, size_t top,
                         const struct class_tree_limits *limits, struct class_tree *tree,
                         struct error *error);
void class_tree_free(struct class_tree *tree);

#endif
