#include "analysis/dominator_tree.h"

#include "analysis/memory.h"

enum { LOOKAHEAD = 24 };

bool tree_list_children(struct dominator_tree *tree, uint32_t object_count, struct error *error)
{
    size_t limit = (size_t)object_count + 1;
    if (!memory_plan(2 * sizeof(uint32_t) * limit, object_count, error))
        return false;
    uint32_t *first_child = tree->first_child = memory_large(limit + 1, sizeof *first_child);
    uint32_t *children = tree->children = memory_large(limit, sizeof *children);
    if (!first_child || !children)
        return error_no_memory(error);
    const uint32_t *dominators = tree->dominators;
    for (uint32_t id = 1; id <= object_count; id++) {
        if (object_count - id >= LOOKAHEAD)
            __builtin_prefetch(&first_child[dominators[id + LOOKAHEAD]]);
        first_child[dominators[id]]++;
    }
    uint32_t sum = 0;
    for (size_t id = 0; id <= limit; id++)
        first_child[id] = sum += first_child[id];
    for (uint32_t id = object_count; id > 0; id--) {
        if (id > 2 * LOOKAHEAD) {
            __builtin_prefetch(&first_child[dominators[id - 2 * LOOKAHEAD]]);
            __builtin_prefetch(&children[first_child[dominators[id - LOOKAHEAD]]]);
        }
        children[--first_child[dominators[id]]] = id;
    }
    return true;
}

/* Few objects retain so much, unless they are a long list. So the table has room for all, and is
 * touched only as far as it is used. */
static bool set_large(struct dominator_tree *tree, uint32_t object_count, uint32_t id,
                      uint64_t size, struct error *error)
{
    size_t limit = (size_t)object_count + 1;
    if (!tree->large_retained) {
        if (!memory_plan(sizeof size * limit, object_count, error))
            return false;
        tree->large_retained = memory_large(limit, sizeof size);
    }
    if (!tree->large_retained || tree->large_count == FIRST_LARGE_RETAINED)
        return error_no_memory(error);
    if (tree->packed_retained[id] < FIRST_LARGE_RETAINED)
        tree->packed_retained[id] = FIRST_LARGE_RETAINED + (uint32_t)tree->large_count++;
    tree->large_retained[tree->packed_retained[id] - FIRST_LARGE_RETAINED] = size;
    return true;
}

static bool start_with_own_sizes(struct dominator_tree *tree, uint32_t object_count,
                                 const struct object_sizes *sizes, struct error *error)
{
    uint32_t *retained = tree->packed_retained;
    const uint16_t *small = sizes->small;
    for (size_t id = 1; id <= object_count; id++)
        retained[id] = small[id];
    for (size_t i = 0; i < sizes->large_count; i++) {
        const struct large_size *large = &sizes->large[i];
        if (large->size < FIRST_LARGE_RETAINED)
            retained[large->id] = (uint32_t)large->size;
        else if (!set_large(tree, object_count, large->id, large->size, error))
            return false;
    }
    return true;
}

bool tree_weigh(struct dominator_tree *tree, uint32_t object_count, const uint32_t *order,
                const struct object_sizes *sizes, struct error *error)
{
    size_t limit = (size_t)object_count + 1;
    tree->large_count = 0;
    if (!memory_plan(sizeof(uint32_t) * limit, object_count, error))
        return false;
    uint32_t *retained = tree->packed_retained = memory_large(limit, sizeof *retained);
    if (!retained)
        return error_no_memory(error);
    if (!start_with_own_sizes(tree, object_count, sizes, error))
        return false;
    const uint32_t *dominators = tree->dominators;
    for (uint32_t i = object_count; i-- > 0;) {
        if (i >= 2 * LOOKAHEAD) {
            __builtin_prefetch(&dominators[order[i - 2 * LOOKAHEAD]]);
            __builtin_prefetch(&retained[order[i - 2 * LOOKAHEAD]]);
            __builtin_prefetch(&retained[dominators[order[i - LOOKAHEAD]]]);
        }
        uint32_t id = order[i], above = dominators[id];
        uint64_t sum = (uint64_t)retained[above] + retained[id];
        if (sum < FIRST_LARGE_RETAINED)
            retained[above] = (uint32_t)sum;
        else if (!set_large(tree, object_count, above,
                            tree_retained(tree, above) + tree_retained(tree, id), error))
            return false;
    }
    return true;
}

void tree_free(struct dominator_tree *tree)
{
    memory_large_free(tree->dominators);
    memory_large_free(tree->first_child);
    memory_large_free(tree->children);
    memory_large_free(tree->packed_retained);
    memory_large_free(tree->large_retained);
    *tree = (struct dominator_tree){0};
}
