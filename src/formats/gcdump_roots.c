#include "formats/gcdump_roots.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "formats/gcdump_names.h"

enum { ROOT_NAME_CAPACITY = 4096 };

static const char *type_name_of(const struct gcdump *dump, uint32_t node)
{
    const char *name = dump->types[gcdump_node(dump, node).type].name;
    return name ? name : "";
}

/* Brackets alone do not tell: some real types have them too. */
static bool is_group(const struct gcdump *dump, uint32_t index)
{
    struct gcdump_node node = gcdump_node(dump, index);
    return node.size == 0 && node.type != 0 && gcdump_address(dump, index) == 0;
}

static bool add_group(const struct gcdump *dump, struct gcdump_group parent, uint32_t node,
                      struct gcdump_groups *groups, struct error *error)
{
    if (!array_reserve(&groups->items, &groups->capacity, groups->count + 1, error))
        return false;
    struct gcdump_group *group = &groups->items[groups->count++];
    *group = parent;
    group->node = node;
    const char *name = type_name_of(dump, node);
    gcdump_group_kind(name, &group->kind);
    group->is_garbage |= strcmp(name, "[not reachable from roots]") == 0;
    return true;
}

bool gcdump_find_groups(const struct gcdump *dump, uint32_t *object_ids,
                        struct gcdump_groups *groups, struct error *error)
{
    if (gcdump_node(dump, dump->root).size != 0)
        return true;
    object_ids[dump->root] = NODE_GROUP;
    if (!add_group(dump, (struct gcdump_group){.kind = ROOT_OTHER}, dump->root, groups, error))
        return false;
    for (size_t i = 0; i < groups->count; i++) {
        struct gcdump_node node = gcdump_node(dump, groups->items[i].node);
        while (node.children_left) {
            uint32_t child = gcdump_next_child(dump, &node);
            if (object_ids[child] == NODE_GROUP || !is_group(dump, child))
                continue;
            object_ids[child] = NODE_GROUP;
            if (!add_group(dump, groups->items[i], child, groups, error))
                return false;
        }
    }
    return true;
}

/* The "Class.Field]" of a static's group, or NULL. */
static const char *static_of(const char *group_name)
{
    static const char prefix[] = "[" GCDUMP_STATIC_PREFIX;
    return strncmp(group_name, prefix, strlen(prefix)) == 0 ? group_name + strlen(prefix) : NULL;
}

/* CoreCLR's events name a static after the class of its value instead of the class that declares
 * it. Other sources get it right, and there only a few statics hold their own class. */
static bool are_statics_misnamed(const struct gcdump *dump, const uint32_t *object_ids,
                                 const struct gcdump_groups *groups)
{
    enum { ENOUGH_TO_TELL = 8 };
    size_t statics = 0, named_after_value = 0;
    for (size_t i = 0; i < groups->count; i++) {
        struct gcdump_node node = gcdump_node(dump, groups->items[i].node);
        const char *name = static_of(type_name_of(dump, node.index));
        const char *field = name ? strrchr(name, '.') : NULL;
        if (!field || !node.children_left)
            continue;
        uint32_t value = gcdump_next_child(dump, &node);
        if (object_ids[value] == NODE_UNDEFINED)
            continue;
        statics++;
        named_after_value += strncmp(name, type_name_of(dump, value), (size_t)(field - name)) == 0;
    }
    return statics >= ENOUGH_TO_TELL && named_after_value * 10 >= statics * 9;
}

/* Leaves `buffer` empty for a group that only says what kind its roots are. */
static bool name_group(const char *group_name, bool is_misnamed, char *buffer, struct error *error)
{
    enum root_kind kind;
    buffer[0] = '\0';
    if (gcdump_group_kind(group_name, &kind))
        return true;
    const char *name = static_of(group_name), *field = name ? strrchr(name, '.') : NULL;
    char *spelled = gcdump_class_name(name ? name : group_name + (*group_name == '['));
    if (!spelled)
        return error_no_memory(error);
    if (field && is_misnamed)
        snprintf(buffer, ROOT_NAME_CAPACITY, "?%s", field);
    else
        snprintf(buffer, ROOT_NAME_CAPACITY, "%s", spelled);
    free(spelled);
    size_t length = strlen(buffer);
    if (*group_name == '[' && length && buffer[length - 1] == ']')
        buffer[length - 1] = '\0';
    return true;
}

/* Only heapdb's own exports have one. */
static bool cut_conservative_mark(char *name)
{
    size_t size = strlen(name), mark_size = strlen(CONSERVATIVE_MARK);
    if (size < mark_size || strcmp(name + size - mark_size, CONSERVATIVE_MARK) != 0)
        return false;
    name[size - mark_size] = '\0';
    return true;
}

bool gcdump_write_roots(const struct gcdump *dump, const uint32_t *object_ids,
                        const struct gcdump_groups *groups, struct snapshot_writer *writer,
                        struct error *error)
{
    if (!groups->count) {
        struct root root = {.object_id = object_ids[dump->root], .kind = ROOT_OTHER};
        return snapshot_writer_add_root(writer, &root, error);
    }
    bool is_misnamed = are_statics_misnamed(dump, object_ids, groups);
    for (size_t i = 0; i < groups->count; i++) {
        const struct gcdump_group *group = &groups->items[i];
        char name[ROOT_NAME_CAPACITY];
        if (!name_group(type_name_of(dump, group->node), is_misnamed, name, error))
            return false;
        bool is_conservative = cut_conservative_mark(name);
        struct root root = {
            .kind = group->kind, .name = *name ? name : NULL, .is_conservative = is_conservative};
        struct gcdump_node node = gcdump_node(dump, group->node);
        while (node.children_left && !group->is_garbage) {
            root.object_id = object_ids[gcdump_next_child(dump, &node)];
            if (root.object_id != NODE_UNDEFINED && root.object_id != NODE_GROUP &&
                !snapshot_writer_add_root(writer, &root, error))
                return false;
        }
    }
    return true;
}

bool gcdump_write_unlisted_roots(const struct gcdump *dump, const uint32_t *object_ids,
                                 struct snapshot_writer *writer, struct error *error)
{
    bool *is_held = calloc(dump->node_count, sizeof *is_held);
    if (!is_held)
        return error_no_memory(error);
    for (uint32_t index = 0; index < dump->node_count; index++)
        for (struct gcdump_node node = gcdump_node(dump, index); node.children_left;)
            is_held[gcdump_next_child(dump, &node)] = true;
    bool ok = true;
    for (uint32_t index = 0; ok && index < dump->node_count; index++) {
        struct root root = {object_ids[index], ROOT_OTHER, "frozen, or not listed in the dump",
                            false};
        ok = is_held[index] || root.object_id == NODE_UNDEFINED || root.object_id == NODE_GROUP ||
             snapshot_writer_add_root(writer, &root, error);
    }
    free(is_held);
    return ok;
}
