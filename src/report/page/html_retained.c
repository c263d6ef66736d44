/* The icicle: the rows of `heapdb retained`, under their owners. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "report/page/html_data.h"
#include "report/plain_names.h"
#include "report/retained_tree.h"

/* A chain of alternating classes has to end somewhere. */
enum { MAX_DEPTH = 64, SMALLEST_PART = 50000 };

struct icicle {
    const struct heap *heap;
    struct page_frame *frames;
    size_t count, capacity;
    uint64_t min_bytes;
    struct error *error;
};

/* A frame, and the groups under it that are yet to get theirs. */
struct level {
    uint32_t frame, member_id;
    struct object_groups children;
    size_t next;
};

static bool add_frame(struct icicle *icicle, struct page_frame frame, const char *field)
{
    if (!array_reserve(&icicle->frames, &icicle->capacity, icicle->count + 1, icicle->error))
        return false;
    frame.field = field ? strdup(field) : NULL;
    icicle->frames[icicle->count++] = frame;
    return frame.field || !field || error_no_memory(icicle->error);
}

static bool open_level(struct icicle *icicle, const struct object_group *group, uint32_t parent,
                       const char *field, struct level *level)
{
    *level = (struct level){.frame = (uint32_t)icicle->count, .member_id = group->largest_id};
    uint64_t count, own_bytes = group->retained_bytes;
    if (!object_groups_under(icicle->heap, group, true, &level->children, &count, icicle->error))
        return false;
    for (size_t i = 0; i < level->children.count; i++)
        own_bytes -= level->children.items[i].retained_bytes;
    return add_frame(icicle,
                     (struct page_frame){.parent = parent,
                                         .name = heap_class_of(icicle->heap, group->largest_id),
                                         .is_class = true,
                                         .bytes = (int64_t)group->retained_bytes,
                                         .own_bytes = (int64_t)own_bytes,
                                         .count = (int64_t)count,
                                         .child_count = level->children.count},
                     field);
}

static bool add_subtree(struct icicle *icicle, const struct object_group *top, uint32_t owner)
{
    const struct heap *heap = icicle->heap;
    uint32_t id = top->largest_id, parent_id = heap->paths.parents[id];
    bool is_shared = parent_id && heap_is_reached(heap, id) &&
                     !object_is_singleton(heap, parent_id, heap->paths.via[id], id);
    struct level levels[MAX_DEPTH];
    bool ok = open_level(icicle, top, owner, is_shared ? "(shared)" : NULL, levels);
    for (size_t open = 1; open > 0;) {
        struct level *level = &levels[open - 1];
        if (ok && open < MAX_DEPTH && level->next < level->children.count &&
            level->children.items[level->next].retained_bytes >= icicle->min_bytes) {
            const struct object_group *group = &level->children.items[level->next++];
            struct label field = retained_field(heap, group, level->member_id, false);
            ok = open_level(icicle, group, level->frame,
                            strcmp(field.text, "-") == 0 ? NULL : field.text, &levels[open++]);
        } else {
            object_groups_free(&level->children);
            open--;
        }
    }
    return ok;
}

/* Owner N gets frame N + 1, and its name is kept in `names`. */
static bool add_owners(struct icicle *icicle, const struct object_owners *owners,
                       const struct object_groups *groups, char **names)
{
    bool ok = add_frame(icicle, (struct page_frame){0}, NULL);
    for (size_t i = 0; ok && i < owners->labels.count; i++) {
        names[i] = strdup(plain_root(map_key(&owners->labels, i)).text);
        ok = (names[i] || error_no_memory(icicle->error)) &&
             add_frame(icicle, (struct page_frame){.name = names[i]}, NULL);
    }
    for (size_t i = 0; ok && i < groups->count; i++) {
        const struct object_group *group = &groups->items[i];
        struct page_frame *owner = &icicle->frames[1 + object_owner(owners, group->largest_id)];
        icicle->frames->child_count += owner->child_count++ == 0;
        icicle->frames->bytes += (int64_t)group->retained_bytes;
        owner->bytes += (int64_t)group->retained_bytes;
    }
    return ok;
}

static int64_t frozen_bytes(const struct heap *heap)
{
    return (int64_t)(heap_retained(heap, 0) - heap->totals->reached_bytes -
                     heap->totals->unreached_bytes);
}

/* They are no garbage, and so belong in the picture, but `retained` has no row for them. */
static bool add_frozen(struct icicle *icicle)
{
    int64_t bytes = frozen_bytes(icicle->heap);
    icicle->frames->bytes += bytes;
    icicle->frames->child_count += bytes > 0;
    struct page_frame frozen = {.name = "frozen objects", .bytes = bytes, .own_bytes = bytes};
    return add_frame(icicle, frozen, NULL);
}

static bool write_icicle(struct json *json, const struct heap *heap,
                         const struct object_owners *owners, const struct object_groups *groups,
                         struct error *error)
{
    struct icicle icicle = {.heap = heap, .error = error};
    char **names = calloc(owners->labels.count + 1, sizeof *names);
    if (!names)
        return error_no_memory(error);
    bool ok = add_owners(&icicle, owners, groups, names) && add_frozen(&icicle);
    icicle.min_bytes = ok ? (uint64_t)icicle.frames->bytes / SMALLEST_PART + 1 : 0;
    for (size_t i = 0; ok && i < groups->count; i++) {
        const struct object_group *group = &groups->items[i];
        if (group->retained_bytes >= icicle.min_bytes)
            ok = add_subtree(&icicle, group, 1 + object_owner(owners, group->largest_id));
    }
    ok = ok && html_frames(json, icicle.frames, icicle.count, error);
    for (size_t i = 0; i < icicle.count; i++)
        free(icicle.frames[i].field);
    for (size_t i = 0; i < owners->labels.count; i++)
        free(names[i]);
    free(icicle.frames);
    free(names);
    return ok;
}

bool html_retained(struct json *json, struct page *page, struct error *error)
{
    const struct heap *heap = page->heap;
    if (!heap) {
        json_put(json, "null");
        return true;
    }
    const struct heap_totals *totals = heap->totals;
    html_snapshot(json, "{\"snapshot\":", page->input, page->heap_index);
    json_put(json, ",\"whole\":%" PRIu64 ",\"reached\":%" PRIu64 ",\"conservative\":%" PRIu64,
             heap->snapshot.has_all_roots ? totals->reached_bytes : heap_retained(heap, 0),
             totals->reached_bytes, totals->conservative_bytes);
    json_put(json, ",\"unreached\":%" PRIu64, totals->unreached_bytes);
    json_put(json, ",\"frozen\":%" PRId64, frozen_bytes(heap));
    json_text(json, ",\"unreachedIs\":", unreached_label(&heap->snapshot));
    struct object_owners owners;
    struct object_groups groups = {0};
    bool ok = object_owners_begin(heap, &owners, error) &&
              object_groups_at_top(heap, &owners, &groups, error) &&
              write_icicle(json, heap, &owners, &groups, error);
    json_put(json, "}");
    object_groups_free(&groups);
    object_owners_free(&owners);
    return ok;
}
