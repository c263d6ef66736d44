#include <stdlib.h>

#include "analysis/class_tree.h"
#include "formats/stack_sources.h"

/* Each stack repeats all that is above it, so a chain of alternating classes has to end. */
enum { MAX_DEPTH = 128 };

struct placed_class {
    uint32_t frame;
    uint64_t placed_bytes; /* its own, and what its children retain */
};

static bool add_classes(const struct class_tree *classes, struct placed_class *places,
                        struct stack_tree *tree, struct error *error)
{
    for (size_t i = 0; i < classes->count; i++) {
        const struct class_node *node = &classes->nodes[i];
        places[i].placed_bytes = node->own_bytes;
        if (node->depth) {
            places[i].frame = places[node->parent].frame;
            places[node->parent].placed_bytes += node->retained_bytes;
        }
        if (!stack_tree_descend_to(tree, &places[i].frame, node->name, error))
            return false;
        tree->frames[places[i].frame].count += (int64_t)node->count;
        tree->frames[places[i].frame].bytes += (int64_t)node->own_bytes;
    }
    return true;
}

static bool add_rest(struct stack_tree *tree, uint32_t frame, uint64_t bytes, struct error *error)
{
    if (!bytes)
        return true;
    if (!stack_tree_descend_to(tree, &frame, "(more)", error))
        return false;
    tree->frames[frame].bytes += (int64_t)bytes;
    tree->lacks_counts = true;
    return true;
}

static bool add_tree(const struct class_tree *classes, uint64_t total_bytes,
                     struct stack_tree *tree, struct error *error)
{
    struct placed_class *places = calloc(classes->count + 1, sizeof *places);
    if (!places)
        return error_no_memory(error);
    bool ok = add_classes(classes, places, tree, error);
    for (size_t i = 0; ok && i < classes->count; i++) {
        const struct class_node *node = &classes->nodes[i];
        ok = add_rest(tree, places[i].frame, node->retained_bytes - places[i].placed_bytes, error);
        total_bytes -= node->depth ? 0 : node->retained_bytes;
    }
    free(places);
    return ok && add_rest(tree, STACK_TOP, total_bytes, error);
}

bool retained_stacks(struct store *store, const struct snapshot *snapshot, uint64_t min_bytes,
                     struct stack_tree *tree, struct error *error)
{
    struct heap *heap;
    if (!heap_open(store, snapshot, HEAP_ALL, &heap, error))
        return false;
    struct class_tree classes = {0};
    struct class_tree_limits limits = {
        .depth = MAX_DEPTH, .children = SIZE_MAX, .min_bytes = min_bytes};
    bool ok = class_tree_build(heap, &limits, &classes, error) &&
              add_tree(&classes, heap_retained(heap, 0), tree, error);
    class_tree_free(&classes);
    heap_close(heap);
    return ok;
}
