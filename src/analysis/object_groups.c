#include "analysis/object_groups.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/class_traits.h"
#include "analysis/collection_parts.h"
#include "base/array.h"

/* Objects with the same key are treated alike. */
struct key {
    uint32_t class_id;
    uint32_t source; /* the dominator's class; at the top, the owner */
    int32_t slot;
    uint32_t is_direct;
};

/* What becomes of the objects of a key: one of these, or 1 + the index of their group. */
enum { UNDECIDED = 0, JOINS_PARENT = -1, IS_INSIDE_PARENT = -2 };

struct sorter {
    const struct heap *heap;
    struct object_groups *groups;
    struct map fates;
    struct key last_key;
    int64_t *last_fate;
    struct error *error;
};

static int64_t *fate_of(struct sorter *sorter, struct key key)
{
    if (!sorter->last_fate || memcmp(&key, &sorter->last_key, sizeof key) != 0)
        sorter->last_fate = map_insert(&sorter->fates, &key, sizeof key, sorter->error);
    sorter->last_key = key;
    return sorter->last_fate;
}

static bool join_group(struct sorter *sorter, int64_t *fate, uint32_t id, bool is_item)
{
    struct object_groups *groups = sorter->groups;
    const uint64_t *retained = sorter->heap->tree.retained;
    if (*fate == UNDECIDED) {
        if (!array_reserve(&groups->items, &groups->capacity, groups->count + 1, sorter->error))
            return false;
        groups->items[groups->count++] = (struct object_group){
            .largest_id = id, .is_direct = sorter->last_key.is_direct, .is_item = is_item};
        *fate = (int64_t)groups->count;
    }
    struct object_group *group = &groups->items[*fate - 1];
    group->retained_bytes += retained[id];
    if (retained[id] > retained[group->largest_id])
        group->largest_id = id;
    return id_list_add(&group->members, id, sorter->error);
}

static int compare_groups(const void *left, const void *right)
{
    const struct object_group *a = left, *b = right;
    if (a->retained_bytes != b->retained_bytes)
        return a->retained_bytes > b->retained_bytes ? -1 : 1;
    return (a->largest_id > b->largest_id) - (a->largest_id < b->largest_id);
}

static bool finish(struct sorter *sorter, bool ok)
{
    struct object_groups *groups = sorter->groups;
    map_free(&sorter->fates);
    if (!ok)
        object_groups_free(groups);
    if (groups->count > 1)
        qsort(groups->items, groups->count, sizeof *groups->items, compare_groups);
    return ok;
}

static bool number_singleton(const struct heap *heap, uint32_t id, struct map *labels,
                             uint32_t *owner_id, struct error *error)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "singleton %s", heap_class_of(heap, id));
    return heap_number_label(labels, label.text, owner_id, error);
}

bool object_groups_number_owners(const struct heap *heap, struct map *labels, uint32_t **owner_ids,
                                 struct error *error)
{
    uint32_t limit = class_catalog_limit(heap->catalog);
    uint64_t *keepers = bits_new(limit);
    *owner_ids = NULL;
    bool ok =
        keepers ? heap_number_holders(heap, labels, owner_ids, error) : error_no_memory(error);
    bool has_keepers = false;
    for (uint32_t class_id = 1; ok && class_id < limit; class_id++) {
        if (class_keeps_singletons(heap_class_name(heap, class_id))) {
            bits_set(keepers, class_id);
            has_keepers = true;
        }
    }
    for (uint32_t i = 0; ok && has_keepers && i < heap->object_count; i++) {
        uint32_t id = heap->paths.order[i], parent = heap->paths.parents[id];
        if (!parent || !heap_is_reached(heap, id))
            continue;
        (*owner_ids)[id] = (*owner_ids)[parent];
        if (bits_get(keepers, heap->class_ids[parent]) &&
            object_is_singleton(heap, parent, heap->paths.via[id], id))
            ok = number_singleton(heap, id, labels, &(*owner_ids)[id], error);
    }
    free(keepers);
    return ok;
}

bool object_groups_at_top(const struct heap *heap, const uint32_t *owner_ids,
                          struct object_groups *groups, struct error *error)
{
    *groups = (struct object_groups){0};
    struct sorter sorter = {.heap = heap, .groups = groups, .error = error};
    bool ok = true;
    for (uint32_t at = 0; ok && at < heap->tree.first_child[1]; at++) {
        uint32_t id = heap->tree.children[at];
        if (!heap_may_be_held(heap, id))
            continue;
        int64_t *fate = fate_of(&sorter, (struct key){.class_id = heap->class_ids[id],
                                                      .source = owner_ids[id],
                                                      .is_direct = !heap->paths.parents[id]});
        ok = fate && join_group(&sorter, fate, id, false);
    }
    return finish(&sorter, ok);
}

static bool is_container(const struct heap *heap, uint32_t id)
{
    return class_traits_of(heap, heap->class_ids[id]).kind == CLASS_CONTAINER;
}

/* Is the object a part of the collection or delegate `whole_id`, or of others of its class? */
static bool is_inside(const struct heap *heap, uint32_t whole_id, uint32_t id)
{
    uint32_t holder_id = heap->tree.dominators[id];
    struct label field = {""};
    if (heap->paths.parents[id] == holder_id)
        field = heap_field_label(heap, holder_id, heap->paths.via[id], FIELD_ANY_INDEX);
    const char *whole = heap_class_of(heap, whole_id), *class = heap_class_of(heap, id);
    enum class_kind kind = class_traits_of(heap, heap->class_ids[whole_id]).kind;
    if (kind == CLASS_CONTAINER)
        return is_container(heap, id) &&
               collection_has_part(whole, heap_class_of(heap, holder_id), field.text, class);
    return kind == CLASS_PLUMBING && delegate_has_list(whole, field.text, class);
}

static struct key key_under(const struct heap *heap, uint32_t parent, uint32_t id)
{
    bool is_direct = heap->paths.parents[id] == parent;
    return (struct key){
        .class_id = heap->class_ids[id],
        .source = is_direct ? heap->class_ids[parent] : 0,
        .slot = is_direct ? heap_slot_in_any_element(heap, parent, heap->paths.via[id]) : 0,
        .is_direct = is_direct,
    };
}

bool object_groups_under(const struct heap *heap, const struct object_group *group,
                         bool folds_collections, struct object_groups *groups, uint64_t *count,
                         struct error *error)
{
    *groups = (struct object_groups){0};
    *count = group->members.count;
    const struct dominator_tree *tree = &heap->tree;
    uint32_t class_id = heap->class_ids[group->largest_id];
    struct sorter sorter = {.heap = heap, .groups = groups, .error = error};
    struct id_list joined = {0}; /* whose children are yet to be sorted */
    bool ok = true;
    for (size_t next = 0; ok && (joined.count || next < group->members.count);) {
        uint32_t parent = joined.count ? joined.ids[--joined.count] : group->members.ids[next++];
        for (uint32_t at = tree->first_child[parent]; ok && at < tree->first_child[parent + 1];
             at++) {
            uint32_t id = tree->children[at];
            int64_t *fate = fate_of(&sorter, key_under(heap, parent, id));
            if (fate && *fate == UNDECIDED && heap->class_ids[id] == class_id)
                *fate = JOINS_PARENT;
            if (fate && *fate == UNDECIDED && folds_collections &&
                is_inside(heap, group->largest_id, id))
                *fate = IS_INSIDE_PARENT;
            *count += fate && *fate == JOINS_PARENT;
            ok = fate && (*fate < UNDECIDED
                              ? id_list_add(&joined, id, error)
                              : join_group(&sorter, fate, id, heap->class_ids[parent] != class_id));
        }
    }
    free(joined.ids);
    return finish(&sorter, ok);
}

void object_groups_free(struct object_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        free(groups->items[i].members.ids);
    free(groups->items);
    *groups = (struct object_groups){0};
}
