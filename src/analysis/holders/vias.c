#include "analysis/holders/vias.h"

#include "analysis/holders/owners.h"
#include "base/array.h"

/* A table is a registry, such as a DI container has, if so many entries lead to singletons. */
enum { REGISTRY_ENTRIES = 8 };

/* A field that leads to a registry leads to all of the program, and so tells nothing. */
static bool forget_registries(const struct growth *growth, const struct charges *tree,
                              struct error *error)
{
    enum { IS_REGISTERED = UINT8_MAX };
    /* By object: how many of its children are singletons or lead to one; or that mark. */
    uint8_t *entries = memory_large((size_t)tree->object_count + 1, sizeof *entries);
    if (!entries)
        return error_no_memory(error);
    for (uint32_t i = tree->count; i-- > 0;) {
        uint32_t id = tree->order[i], parent = charges_parent(tree, id);
        if (entries[parent] < REGISTRY_ENTRIES &&
            (entries[id] || growth_class_of(growth, id)->is_single))
            entries[parent]++;
    }
    for (uint32_t i = 0; i < tree->count; i++) {
        uint32_t id = tree->order[i], parent = charges_parent(tree, id);
        bool is_table = growth_class_of(growth, id)->kind == CLASS_CONTAINER;
        bool is_registered =
            (is_table && entries[id] == REGISTRY_ENTRIES) || entries[parent] == IS_REGISTERED;
        if (is_registered) {
            entries[id] = IS_REGISTERED;
            charges_set(tree, id, 0, parent);
        }
    }
    memory_large_free(entries);
    return true;
}

bool vias_collect(const struct growth *growth, const struct charges *tree, bool only_of_few,
                  struct vias *vias, struct error *error)
{
    if (!forget_registries(growth, tree, error))
        return false;
    for (uint32_t id = 0; bits_advance(tree->is_charged, tree->object_count, &id);) {
        struct ref_range refs = columns_refs(&growth->scene.columns, id);
        if (refs.at == refs.end || (only_of_few && !owners_is_one_of_few(growth, id)))
            continue;
        if (!array_reserve(&vias->items, &vias->capacity, vias->count + 1, error))
            return false;
        vias->items[vias->count++] =
            (struct via){id, charges_holder(tree, id) & INT32_MAX, bits_get(tree->is_tied, id)};
    }
    return true;
}

struct via vias_find(const struct vias *vias, uint32_t object)
{
    size_t at = array_count_below(vias->items, vias->count, object, object);
    return at < vias->count && vias->items[at].object == object ? vias->items[at] : (struct via){0};
}
