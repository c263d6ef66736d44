#include "analysis/paths.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/backlinks.h"
#include "analysis/ranking.h"
#include "analysis/shapes.h"
#include "base/array.h"

bool paths_select_class(const struct heap *heap, const struct class_glob *glob, uint64_t *targets,
                        uint64_t *count, struct error *error)
{
    uint32_t limit = class_catalog_limit(heap->catalog);
    uint64_t *matches = bits_new(limit);
    if (!matches)
        return error_no_memory(error);
    for (uint32_t id = 1; id < limit; id++)
        if (class_glob_matches(glob, heap_class_name(heap, id)))
            bits_set(matches, id);
    *count = 0;
    for (uint32_t id = 1; id <= heap->object_count; id++) {
        if (bits_get(matches, heap->class_ids[id])) {
            bits_set(targets, id);
            ++*count;
        }
    }
    free(matches);
    return true;
}

static struct path_group *add_group(struct path_groups *groups, struct error *error)
{
    if (!array_reserve(&groups->groups, &groups->capacity, groups->count + 1, error))
        return NULL;
    return &groups->groups[groups->count++];
}

struct tally {
    uint64_t count, bytes;
    uint32_t deepest;
};

static bool add_largest(const struct heap *heap, const struct tally *tallies, size_t shape_count,
                        size_t top, struct path_groups *groups, struct error *error)
{
    struct ranking ranking = {.top = top};
    uint64_t total = 0;
    bool ok = true;
    for (uint32_t shape = 0; ok && shape < shape_count; shape++) {
        const struct tally *tally = &tallies[shape];
        if (tally->count == 0)
            continue;
        total += tally->count;
        uint64_t rooted_first = (uint64_t)heap_is_reached(heap, tally->deepest) << 63;
        ok = ranking_offer(&ranking, shape, rooted_first | tally->bytes, error);
    }
    ranking_settle(&ranking);
    groups->left_out = ranking.offered - ranking.count;
    enum field_style style = total == 1 ? FIELD_EXACT : FIELD_ANY_INDEX;
    for (size_t i = 0; ok && i < ranking.count; i++) {
        const struct tally *tally = &tallies[ranking.items[i].id];
        struct path_group *group = add_group(groups, error);
        if (group)
            *group = (struct path_group){.count = tally->count, .bytes = tally->bytes};
        ok = group && path_to(heap, tally->deepest, style, &group->path, error);
    }
    free(ranking.items);
    return ok;
}

bool paths_find(const struct heap *heap, const uint64_t *targets, size_t top,
                struct path_groups *groups, struct error *error)
{
    *groups = (struct path_groups){0};
    struct shapes shapes = {0};
    uint32_t *shape_ids;
    bool ok = shapes_assign(&shapes, heap, targets, &shape_ids, error);
    struct tally *tallies = memory_array(shapes.count, sizeof *tallies);
    ok = ok && (tallies || error_no_memory(error));
    for (uint32_t i = 0; ok && i < heap->object_count; i++) {
        uint32_t id = heap->paths.order[i];
        if (!bits_get(targets, id))
            continue;
        struct tally *tally = &tallies[shape_ids[id]];
        tally->count++;
        tally->bytes += heap->sizes[id];
        tally->deepest = id;
    }
    free(shape_ids);
    ok = ok && add_largest(heap, tallies, shapes.count, top, groups, error);
    free(tallies);
    shapes_free(&shapes);
    if (!ok)
        path_groups_free(groups);
    return ok;
}

/* A breadth-first search from the targets, against the references. */
struct ascent {
    const struct heap *heap;
    uint32_t *ranks;  /* by object id: 1 + its place in the queue, or 0 */
    struct hop *next; /* by object id: its next hop to a target; object 0 at a target */
    uint64_t *shown;  /* by root index: it starts a path of `paths_find` */
};

static bool ascend(struct ascent *ascent, const uint64_t *targets, struct error *error)
{
    const struct heap *heap = ascent->heap;
    struct backlinks backlinks;
    bool ok = backlinks_open(heap, &backlinks, error);
    uint32_t *queue = memory_array(heap->object_count, sizeof *queue), queued = 0;
    ok = ok && (queue || error_no_memory(error));
    for (uint32_t id = 1; ok && id <= heap->object_count; id++) {
        if (bits_get(targets, id) && heap_is_reached(heap, id)) {
            queue[queued++] = id;
            ascent->ranks[id] = queued;
        }
    }
    const struct graph *graph = &backlinks.graph;
    for (uint32_t done = 0; done < queued; done++) {
        uint32_t id = queue[done];
        for (uint32_t ref = graph->first_ref[id]; ref < graph->first_ref[id + 1]; ref++) {
            uint32_t from = graph->targets[ref];
            if (ascent->ranks[from] || !heap_is_reached(heap, from))
                continue;
            queue[queued++] = from;
            ascent->ranks[from] = queued;
            ascent->next[from] = (struct hop){.object_id = id, .slot = graph->slots[ref]};
        }
    }
    free(queue);
    backlinks_close(&backlinks);
    return ok;
}

static bool mark_shown_roots(struct ascent *ascent, const uint64_t *targets, struct error *error)
{
    const struct heap *heap = ascent->heap;
    uint64_t *on_paths = heap_with_their_paths(heap, targets);
    if (!on_paths)
        return error_no_memory(error);
    for (size_t i = 0; i < heap->root_count; i++) {
        uint32_t id = heap->roots[i].object_id;
        if (bits_get(on_paths, id) && !heap->paths.parents[id] && (size_t)heap->paths.via[id] == i)
            bits_set(ascent->shown, i);
    }
    free(on_paths);
    return true;
}

static bool add_descent(const struct ascent *ascent, const struct root *root,
                        struct path_groups *groups, struct error *error)
{
    uint32_t count = 0;
    for (uint32_t id = root->object_id; id; id = ascent->next[id].object_id)
        count++;
    struct hop *hops = memory_array(count, sizeof *hops);
    if (!hops)
        return error_no_memory(error);
    hops[0].object_id = root->object_id;
    for (uint32_t i = 1; i < count; i++)
        hops[i] = ascent->next[hops[i - 1].object_id];
    struct path_group *group = add_group(groups, error);
    bool ok =
        group && path_from_hops(ascent->heap, root, hops, count, FIELD_EXACT, &group->path, error);
    free(hops);
    return ok;
}

bool paths_find_further(const struct heap *heap, const uint64_t *targets, size_t top,
                        struct path_groups *groups, struct error *error)
{
    *groups = (struct path_groups){0};
    size_t limit = (size_t)heap->object_count + 1;
    if (!memory_require(20 * limit + 8 * (uint64_t)heap->snapshot.ref_count, limit - 1, error))
        return false;
    struct ascent ascent = {.heap = heap,
                            .ranks = memory_array(limit, sizeof *ascent.ranks),
                            .next = memory_array(limit, sizeof *ascent.next),
                            .shown = bits_new(heap->root_count)};
    struct ranking ranking = {.top = top};
    bool ok = ((ascent.ranks && ascent.next && ascent.shown) || error_no_memory(error)) &&
              mark_shown_roots(&ascent, targets, error) && ascend(&ascent, targets, error);
    for (uint32_t i = 0; ok && i < heap->root_count; i++) {
        const struct root *root = &heap->roots[i];
        uint32_t rank = ascent.ranks[root->object_id];
        if (rank && !bits_get(ascent.shown, i) && !heap_is_statics_table(heap, root->object_id))
            ok = ranking_offer(&ranking, i, ~((uint64_t)root->kind << 32 | rank), error);
    }
    ranking_settle(&ranking);
    groups->left_out = ranking.offered - ranking.count;
    for (size_t i = 0; ok && i < ranking.count; i++)
        ok = add_descent(&ascent, &heap->roots[ranking.items[i].id], groups, error);
    free(ranking.items);
    free(ascent.ranks);
    free(ascent.next);
    free(ascent.shown);
    if (!ok)
        path_groups_free(groups);
    return ok;
}

void path_groups_free(struct path_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        path_free(&groups->groups[i].path);
    free(groups->groups);
    *groups = (struct path_groups){0};
}
