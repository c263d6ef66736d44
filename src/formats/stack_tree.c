#include "formats/stack_tree.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

bool stack_tree_name(struct stack_tree *tree, const char *text, uint32_t *name, struct error *error)
{
    int64_t *position = map_insert(&tree->names, text, strlen(text), error);
    if (!position)
        return false;
    if (!*position)
        *position = (int64_t)tree->names.count;
    *name = (uint32_t)(*position - 1);
    return true;
}

const char *stack_tree_text(const struct stack_tree *tree, uint32_t name)
{
    return map_key(&tree->names, name);
}

bool stack_tree_descend(struct stack_tree *tree, uint32_t *frame, uint32_t name,
                        struct error *error)
{
    const uint32_t key[] = {*frame, name};
    int64_t *child = map_insert(&tree->children, key, sizeof key, error);
    if (!child)
        return false;
    if (!*child) {
        size_t added = tree->children.count;
        if (!array_reserve(&tree->frames, &tree->frame_capacity, added + 1, error))
            return false;
        tree->frames[added] = (struct stack_frame){.parent = *frame, .name = name};
        tree->frame_count = added + 1;
        *child = (int64_t)added;
    }
    *frame = (uint32_t)*child;
    return true;
}

bool stack_tree_descend_to(struct stack_tree *tree, uint32_t *frame, const char *text,
                           struct error *error)
{
    uint32_t name;
    return stack_tree_name(tree, text, &name, error) &&
           stack_tree_descend(tree, frame, name, error);
}

void stack_tree_free(struct stack_tree *tree)
{
    free(tree->frames);
    map_free(&tree->names);
    map_free(&tree->children);
}
