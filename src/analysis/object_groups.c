#include "analysis/object_groups.h"

#include <stdlib.h>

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
enum { UNDECIDED = 0, IS_INSIDE_PARENT = -1 };

enum { RECENT_KEYS = 256 };

struct recent_key {
    struct key key;
    int64_t *fate;
    size_t fate_count; /* when that was looked up; a new key may move the others */
};

struct sorter {
    const struct heap *heap;
    struct object_groups *groups;
    struct map fates;
    struct recent_key recent[RECENT_KEYS]; /* a cache in front of `fates` */
    const struct recent_key *latest;
    struct error *error;
};

static inline int64_t *fate_of(struct sorter *sorter, struct key key)
{
    struct recent_key *recent =
        &sorter->recent[(key.class_id + 61 * key.source + 23 * (uint32_t)key.slot) % RECENT_KEYS];
    sorter->latest = recent;
    if (!recent->fate || recent->fate_count != sorter->fates.count ||
        recent->key.class_id != key.class_id || recent->key.source != key.source ||
        recent->key.slot != key.slot || recent->key.is_direct != key.is_direct) {
        recent->key = key;
        recent->fate = map_insert(&sorter->fates, &recent->key, sizeof key, sorter->error);
        recent->fate_count = sorter->fates.count;
    }
    return recent->fate;
}

static inline bool join_group(struct sorter *sorter, int64_t *fate, uint32_t id, bool is_item)
{
    struct object_groups *groups = sorter->groups;
    const struct dominator_tree *tree = &sorter->heap->tree;
    if (*fate == UNDECIDED) {
        if (!array_reserve(&groups->items, &groups->capacity, groups->count + 1, sorter->error))
            return false;
        groups->items[groups->count++] = (struct object_group){
            .largest_id = id, .is_direct = sorter->latest->key.is_direct, .is_item = is_item};
        *fate = (int64_t)groups->count;
    }
    struct object_group *group = &groups->items[*fate - 1];
    uint64_t bytes = tree_retained(tree, id);
    group->count++;
    group->retained_bytes += bytes;
    if (bytes > tree_retained(tree, group->largest_id))
        group->largest_id = id;
    return tree->first_child[id] == tree->first_child[id + 1] ||
           id_list_add(&group->parents, id, sorter->error);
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

bool object_owners_begin(const struct heap *heap, struct object_owners *owners, struct error *error)
{
    uint32_t limit = class_catalog_limit(heap->catalog);
    *owners = (struct object_owners){
        .heap = heap,
        .known = memory_large((size_t)heap->object_count + 1, sizeof *owners->known),
        .keepers = bits_new(limit)};
    if (!owners->known || !owners->keepers)
        return error_no_memory(error);
    for (uint32_t class_id = 1; class_id < limit; class_id++)
        if (class_keeps_singletons(heap_class_name(heap, class_id)))
            bits_set(owners->keepers, class_id);
    return true;
}

/* Does the object's path start with it, or is it a singleton? */
static bool starts_an_owner(const struct object_owners *owners, uint32_t id)
{
    const struct heap *heap = owners->heap;
    uint32_t parent = heap->paths.parents[id];
    return !parent || (bits_get(owners->keepers, heap->class_ids[parent]) &&
                       object_is_singleton(heap, parent, heap->paths.via[id], id));
}

static bool number_owner(struct object_owners *owners, uint32_t id, uint32_t *known,
                         struct error *error)
{
    const struct heap *heap = owners->heap;
    struct label label = heap->paths.parents[id] && heap_is_reached(heap, id)
                             ? label_of("singleton %s", heap_class_of(heap, id))
                             : heap_holder_label(heap, id);
    uint32_t number;
    if (!heap_number_label(&owners->labels, label.text, &number, error))
        return false;
    *known = number + 1;
    return true;
}

bool object_owners_find(struct object_owners *owners, uint32_t id, struct error *error)
{
    const struct heap *heap = owners->heap;
    uint32_t start = id, *known = &owners->unreached[bits_get(heap->frozen, id)];
    if (heap_is_reached(heap, id)) {
        while (!owners->known[start] && !starts_an_owner(owners, start))
            start = heap->paths.parents[start];
        known = &owners->known[start];
    }
    if (!*known && !number_owner(owners, start, known, error))
        return false;
    for (; id != start; id = heap->paths.parents[id])
        owners->known[id] = *known;
    owners->known[start] = *known;
    return true;
}

void object_owners_free(struct object_owners *owners)
{
    map_free(&owners->labels);
    memory_large_free(owners->known);
    free(owners->keepers);
}

bool object_groups_at_top(const struct heap *heap, struct object_owners *owners,
                          struct object_groups *groups, struct error *error)
{
    *groups = (struct object_groups){0};
    struct sorter sorter = {.heap = heap, .groups = groups, .error = error};
    bool ok = true;
    for (uint32_t at = 0; ok && at < heap->tree.first_child[1]; at++) {
        uint32_t id = heap->tree.children[at];
        if (!heap_may_be_held(heap, id))
            continue;
        if (!object_owners_find(owners, id, error))
            return finish(&sorter, false);
        int64_t *fate = fate_of(&sorter, (struct key){.class_id = heap->class_ids[id],
                                                      .source = object_owner(owners, id),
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
    *count = group->count;
    const struct dominator_tree *tree = &heap->tree;
    uint32_t class_id = heap->class_ids[group->largest_id];
    struct sorter sorter = {.heap = heap, .groups = groups, .error = error};
    struct id_list joined = {0}; /* whose children are yet to be sorted */
    bool ok = true;
    for (size_t next = 0; ok && (joined.count || next < group->parents.count);) {
        uint32_t parent = joined.count ? joined.ids[--joined.count] : group->parents.ids[next++];
        for (uint32_t at = tree->first_child[parent]; ok && at < tree->first_child[parent + 1];
             at++) {
            uint32_t id = tree->children[at];
            if (heap->class_ids[id] == class_id) {
                ++*count;
                ok = id_list_add(&joined, id, error);
                continue;
            }
            int64_t *fate = fate_of(&sorter, key_under(heap, parent, id));
            if (fate && *fate == UNDECIDED && folds_collections &&
                is_inside(heap, group->largest_id, id))
                *fate = IS_INSIDE_PARENT;
            ok = fate && (*fate == IS_INSIDE_PARENT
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
        free(groups->items[i].parents.ids);
    free(groups->items);
    *groups = (struct object_groups){0};
}
