#include "formats/stack_tree.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* A key is the text and the file, each with its NUL, and the line. */
static bool number_name(struct stack_tree *tree, struct stack_name name, uint32_t *number,
                        struct error *error)
{
    size_t text_size = strlen(name.text) + 1, file_size = strlen(name.file) + 1;
    size_t size = text_size + file_size + sizeof name.line;
    char *key = malloc(size);
    if (!key)
        return error_no_memory(error);
    memcpy(key, name.text, text_size);
    memcpy(key + text_size, name.file, file_size);
    memcpy(key + text_size + file_size, &name.line, sizeof name.line);
    int64_t *position = map_insert(&tree->names, key, size, error);
    free(key);
    if (!position)
        return false;
    if (!*position)
        *position = (int64_t)tree->names.count;
    *number = (uint32_t)(*position - 1);
    return true;
}

const char *stack_tree_text(const struct stack_tree *tree, uint32_t name)
{
    return map_key(&tree->names, name);
}

struct stack_name stack_tree_name_at(const struct stack_tree *tree, uint32_t name)
{
    struct stack_name found = {.text = stack_tree_text(tree, name)};
    found.file = found.text + strlen(found.text) + 1;
    memcpy(&found.line, found.file + strlen(found.file) + 1, sizeof found.line);
    return found;
}

bool stack_tree_descend(struct stack_tree *tree, uint32_t *frame, struct stack_name name,
                        struct error *error)
{
    uint32_t number = 0;
    if (!number_name(tree, name, &number, error))
        return false;
    const uint32_t key[] = {*frame, number};
    int64_t *child = map_insert(&tree->children, key, sizeof key, error);
    if (!child)
        return false;
    if (!*child) {
        size_t added = tree->children.count;
        if (!array_reserve(&tree->frames, &tree->frame_capacity, added + 1, error))
            return false;
        tree->frames[added] = (struct stack_frame){.parent = *frame, .name = number};
        tree->frame_count = added + 1;
        *child = (int64_t)added;
    }
    *frame = (uint32_t)*child;
    return true;
}

bool stack_tree_descend_to(struct stack_tree *tree, uint32_t *frame, const char *text,
                           struct error *error)
{
    return stack_tree_descend(tree, frame, (struct stack_name){text, "", 0}, error);
}

void stack_tree_free(struct stack_tree *tree)
{
    free(tree->frames);
    map_free(&tree->names);
    map_free(&tree->children);
}
