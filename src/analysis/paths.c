#include "analysis/paths.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/backlinks.h"
#include "analysis/downstream.h"
#include "analysis/ranking.h"
#include "analysis/shapes.h"
#include "analysis/slices.h"
#include "base/array.h"

struct selection {
    const struct heap *heap;
    const bool *matches; /* by class id */
    uint64_t *targets;
};

static void select_words(const void *context, size_t first, size_t end)
{
    const struct selection *selection = context;
    const bool *matches = selection->matches;
    size_t limit = (size_t)selection->heap->object_count + 1;
    for (size_t word = first; word < end; word++) {
        const uint32_t *class_ids = selection->heap->class_ids + 64 * word;
        size_t count = limit - 64 * word < 64 ? limit - 64 * word : 64;
        uint64_t bits = 0;
        for (size_t bit = 0; bit < count; bit++)
            bits |= (uint64_t)matches[class_ids[bit]] << bit;
        selection->targets[word] |= bits;
    }
}

bool paths_select_class(const struct heap *heap, const struct class_glob *glob, uint64_t *targets,
                        uint64_t *count, struct error *error)
{
    uint32_t limit = class_catalog_limit(heap->catalog);
    bool *matches = memory_array(limit, sizeof *matches);
    if (!matches)
        return error_no_memory(error);
    for (uint32_t id = 1; id < limit; id++)
        matches[id] = class_glob_matches(glob, heap_class_name(heap, id));
    size_t word_count = heap->object_count / 64 + 1;
    slices_run(select_words, &(struct selection){heap, matches, targets}, word_count);
    uint64_t found = 0;
    for (size_t word = 0; word < word_count; word++)
        found += (uint64_t)__builtin_popcountll(targets[word]);
    *count = found;
    free(matches);
    return true;
}

static struct path_group *add_group(struct path_groups *groups, struct error *error)
{
    if (!array_reserve(&groups->groups, &groups->capacity, groups->count + 1, error))
        return NULL;
    return &groups->groups[groups->count++];
}

enum { FEWEST_WITH_A_FORK = 10 };

struct tally {
    uint64_t count, bytes;
    uint32_t deepest;
    uint32_t typical[2]; /* the members at a third and at two thirds of the way to the deepest */
    uint64_t typical_turns[2], passed;
    struct sample_set samples;
};

struct grouping {
    uint32_t *shape_ids; /* by object id */
    uint32_t *tally_ids; /* likewise; the same array, unless a shape is split by class */
    struct tally *tallies;
    size_t tally_count;
};

/* Neighbours mostly share a shape, so each run of them is added at once. */
static void count_targets(const struct heap *heap, const uint64_t *targets,
                          const struct grouping *grouping)
{
    const struct object_sizes sizes = heap->sizes;
    const uint32_t *shape_ids = grouping->tally_ids;
    struct tally *tallies = grouping->tallies;
    for (uint32_t word = 0; word <= heap->object_count / 64; word++) {
        uint64_t count = 0, bytes = 0;
        uint32_t shape = 0;
        for (uint64_t left = targets[word]; left; left &= left - 1) {
            uint32_t id = word * 64 + (uint32_t)__builtin_ctzll(left);
            if (shape_ids[id] != shape) {
                tallies[shape].count += count;
                tallies[shape].bytes += bytes;
                count = bytes = 0;
                shape = shape_ids[id];
            }
            count++;
            bytes += object_size(&sizes, id);
        }
        tallies[shape].count += count;
        tallies[shape].bytes += bytes;
    }
}

static void pick_members(const struct heap *heap, const uint64_t *targets,
                         const struct grouping *grouping)
{
    struct tally *tallies = grouping->tallies;
    for (struct tally *tally = tallies; tally < tallies + grouping->tally_count; tally++)
        for (size_t third = 1; third <= 2; third++)
            tally->typical_turns[third - 1] = tally->count * third / 3;
    const uint32_t *order = heap->paths.order, *shape_ids = grouping->tally_ids;
    for (uint32_t i = 0, count = heap->object_count; i < count; i++) {
        uint32_t id = order[i];
        if (!bits_get(targets, id))
            continue;
        struct tally *tally = &tallies[shape_ids[id]];
        uint64_t turn = tally->passed++;
        if (turn == tally->typical_turns[0])
            tally->typical[0] = id;
        if (turn == tally->typical_turns[1])
            tally->typical[1] = id;
        tally->deepest = id;
    }
}

static void tally_samples(struct birthplaces *birthplaces, const uint64_t *targets,
                          const struct grouping *grouping)
{
    for (uint32_t i = 1; i <= birthplaces->count; i++) {
        uint32_t id = birthplaces->samples[i].object_id;
        if (bits_get(targets, id))
            sample_set_add(birthplaces, &grouping->tallies[grouping->tally_ids[id]].samples, i);
    }
}

/* The last object on both paths, or 0. Each walker goes on with the other's path at the top of its
 * own, so that both have come equally far when they meet. */
static uint32_t last_in_common(const struct heap *heap, uint32_t first, uint32_t second)
{
    uint32_t a = first, b = second;
    while (a != b) {
        if (b && heap->paths.parents[b] == first) /* as in a list, where this saves most steps */
            return first;
        a = a ? heap->paths.parents[a] : second;
        b = b ? heap->paths.parents[b] : first;
    }
    return a;
}

/* The paths of two typical members part at the collection that holds most of the group. Marking it
 * keeps it in sight, however deep in the framework it lies. */
static void mark_fork(const struct heap *heap, const struct grouping *grouping,
                      const struct tally *tally, struct path *path)
{
    uint32_t fork = last_in_common(heap, tally->typical[0], tally->typical[1]);
    if (!fork || tally->count < FEWEST_WITH_A_FORK)
        return;
    path = path->whole ? path->whole : path;
    for (size_t i = 0; i < path->step_count; i++) {
        struct path_step *step = &path->steps[i];
        step->is_fork = grouping->shape_ids[step->object_id] == grouping->shape_ids[fork];
        if (step->object_id == fork && i > 0 && step[-1].traits.kind == CLASS_CONTAINER)
            step[-1].is_one_of_many = false;
    }
}

/* Of the tallies that are `chosen`, or of all for NULL. */
static bool add_largest(const struct heap *heap, const struct grouping *grouping,
                        const struct id_list *chosen, size_t top, size_t spare_hops,
                        struct path_groups *groups, struct error *error)
{
    const struct tally *tallies = grouping->tallies;
    struct ranking ranking = {.top = spare_hops ? SIZE_MAX : top};
    bool ok = true;
    for (uint32_t i = 0; ok && i < (chosen ? chosen->count : grouping->tally_count); i++) {
        uint32_t shape = chosen ? chosen->ids[i] : i;
        const struct tally *tally = &tallies[shape];
        if (tally->count == 0)
            continue;
        groups->left_out_count += tally->count;
        groups->left_out_bytes += tally->bytes;
        uint64_t rooted_first = (uint64_t)heap_is_reached(heap, tally->deepest) << 63;
        ok = ranking_offer(&ranking, shape, rooted_first | tally->bytes, error);
    }
    ranking_settle(&ranking);
    enum field_style style = groups->left_out_count == 1 ? FIELD_EXACT : FIELD_ANY_INDEX;
    for (size_t i = 0, hops = 0; ok && i < ranking.count && (i < top || hops < spare_hops); i++) {
        const struct tally *tally = &tallies[ranking.items[i].id];
        struct path_group *group = add_group(groups, error);
        if (group)
            *group = (struct path_group){
                .count = tally->count, .bytes = tally->bytes, .samples = tally->samples};
        ok = group && path_trace(heap, tally->deepest, style, &group->path, error);
        if (ok)
            mark_fork(heap, grouping, tally, &group->path);
        hops += ok && i >= top ? group->path.hop_count : 0;
        groups->left_out_count -= tally->count;
        groups->left_out_bytes -= tally->bytes;
    }
    groups->left_out = ranking.offered - groups->count;
    free(ranking.items);
    return ok;
}

static uint64_t *roots_of(const struct heap *heap, const uint64_t *on_paths)
{
    uint64_t *roots = bits_new(heap->root_count);
    for (size_t i = 0; roots && i < heap->root_count; i++) {
        uint32_t id = heap->roots[i].object_id;
        if (bits_get(on_paths, id) && !heap->paths.parents[id] && (size_t)heap->paths.via[id] == i)
            bits_set(roots, i);
    }
    return roots;
}

static bool fill_tallies(const struct heap *heap, const uint64_t *targets,
                         struct grouping *grouping, struct birthplaces *birthplaces,
                         struct error *error)
{
    grouping->tallies = memory_array(grouping->tally_count, sizeof *grouping->tallies);
    if (!grouping->tallies)
        return error_no_memory(error);
    if (!birthplaces_load(heap, birthplaces, error))
        return false;
    count_targets(heap, targets, grouping);
    pick_members(heap, targets, grouping);
    shelf_release(heap->shelf);
    tally_samples(birthplaces, targets, grouping);
    return true;
}

bool paths_trace(const struct heap *heap, const uint64_t *targets, size_t top, size_t spare_hops,
                 struct path_groups *groups, struct error *error)
{
    *groups = (struct path_groups){0};
    struct shapes shapes = {0};
    struct grouping grouping = {0};
    uint64_t *on_paths = heap_with_their_paths(heap, targets);
    bool ok = on_paths && (groups->shown_roots = roots_of(heap, on_paths))
                  ? shapes_assign(&shapes, heap, on_paths, &grouping.shape_ids, error)
                  : error_no_memory(error);
    free(on_paths);
    grouping.tally_ids = grouping.shape_ids;
    grouping.tally_count = shapes.count;
    ok = ok && fill_tallies(heap, targets, &grouping, &groups->birthplaces, error) &&
         add_largest(heap, &grouping, NULL, top, spare_hops, groups, error);
    free(grouping.shape_ids);
    free(grouping.tallies);
    shapes_free(&shapes);
    if (!ok)
        path_groups_free(groups);
    return ok;
}

bool paths_find(const struct heap *heap, const uint64_t *targets, size_t top,
                struct path_groups *groups, struct error *error)
{
    bool ok = paths_trace(heap, targets, top, 0, groups, error);
    for (size_t i = 0; ok && i < groups->count; i++)
        ok = path_count_items(heap, &groups->groups[i].path, error);
    if (!ok)
        path_groups_free(groups);
    return ok;
}

/* A shape ends at one class, but for a remainder, which gets a tally for each name. */
static bool split_remainders(const struct heap *heap, const struct shapes *shapes,
                             const uint32_t *name_ids, struct grouping *grouping,
                             struct error *error)
{
    size_t shape = 0;
    while (shape < shapes->count && !shapes->items[shape].is_remainder)
        shape++;
    grouping->tally_count = shapes->count;
    grouping->tally_ids = shape == shapes->count
                              ? grouping->shape_ids
                              : memory_array((size_t)heap->object_count + 1, sizeof(uint32_t));
    struct map parts = {0};
    bool ok = grouping->tally_ids || error_no_memory(error);
    for (uint32_t id = 1; ok && shape < shapes->count && id <= heap->object_count; id++) {
        uint32_t key[] = {grouping->shape_ids[id], name_ids[heap->class_ids[id]]};
        grouping->tally_ids[id] = key[0];
        if (!shapes->items[key[0]].is_remainder)
            continue;
        int64_t *tally_id = map_insert(&parts, key, sizeof key, error);
        if (tally_id && !*tally_id)
            *tally_id = (int64_t)grouping->tally_count++;
        if ((ok = tally_id != NULL))
            grouping->tally_ids[id] = (uint32_t)*tally_id;
    }
    map_free(&parts);
    return ok;
}

/* The tallies of all objects, by the name of their class. */
struct class_tallies {
    struct grouping grouping;
    struct birthplaces birthplaces;
    struct map names;
    uint32_t *name_ids;     /* by class id */
    struct id_list *lists;  /* by name */
    struct ranking ranking; /* of the names that have objects, by bytes */
};

static bool tally_all(const struct heap *heap, struct class_tallies *all, struct error *error)
{
    uint32_t limit = class_catalog_limit(heap->catalog);
    uint64_t *targets = bits_new(heap->object_count);
    all->name_ids = memory_array(limit, sizeof *all->name_ids);
    all->lists = memory_array(limit, sizeof *all->lists);
    bool ok = (targets && all->name_ids && all->lists) || error_no_memory(error);
    for (uint32_t id = 0; ok && id < limit; id++)
        ok = heap_number_label(&all->names, heap_class_name(heap, id), &all->name_ids[id], error);
    for (uint32_t id = 1; ok && id <= heap->object_count; id++)
        bits_set(targets, id);
    struct shapes shapes = {0};
    ok = ok && shapes_assign(&shapes, heap, NULL, &all->grouping.shape_ids, error) &&
         split_remainders(heap, &shapes, all->name_ids, &all->grouping, error) &&
         fill_tallies(heap, targets, &all->grouping, &all->birthplaces, error);
    shapes_free(&shapes);
    free(targets);
    return ok;
}

static bool rank_classes(const struct heap *heap, struct class_tallies *all, struct error *error)
{
    const struct tally *tallies = all->grouping.tallies;
    for (uint32_t id = 0; id < all->grouping.tally_count; id++)
        if (tallies[id].count &&
            !id_list_add(&all->lists[all->name_ids[heap->class_ids[tallies[id].deepest]]], id,
                         error))
            return false;
    for (uint32_t name = 0; name < all->names.count; name++) {
        const struct id_list *list = &all->lists[name];
        uint64_t bytes = 0;
        for (size_t i = 0; i < list->count; i++)
            bytes += tallies[list->ids[i]].bytes;
        if (list->count && !ranking_offer(&all->ranking, name, bytes, error))
            return false;
    }
    ranking_settle(&all->ranking);
    return true;
}

static void class_tallies_free(struct class_tallies *all)
{
    for (size_t name = 0; all->lists && name < all->names.count; name++)
        free(all->lists[name].ids);
    if (all->grouping.tally_ids != all->grouping.shape_ids)
        free(all->grouping.tally_ids);
    free(all->grouping.shape_ids);
    free(all->grouping.tallies);
    birthplaces_free(&all->birthplaces);
    map_free(&all->names);
    free(all->name_ids);
    free(all->lists);
    free(all->ranking.items);
}

/* Adds the objects that it passes to `*hops`. */
static bool has_long_path(const struct heap *heap, const struct grouping *grouping,
                          const struct id_list *tallies, uint64_t *hops)
{
    enum { LONG_PATH = 10000 };
    uint32_t length = 0;
    for (size_t i = 0; i < tallies->count && length < LONG_PATH; i++) {
        uint32_t id = grouping->tallies[tallies->ids[i]].deepest;
        for (length = 0; id && length < LONG_PATH; length++)
            id = heap->paths.parents[id];
        *hops += length;
    }
    return length == LONG_PATH;
}

bool paths_trace_each_class(const struct heap *heap, size_t top, size_t spare_hops,
                            class_paths_visitor *visit, void *context, size_t *class_count,
                            struct error *error)
{
    /* Naming a step takes far longer than passing an object. Each limit is some seconds of work.
     * Long paths get only half of theirs, so that they cannot crowd the others out. */
    enum { MOST_HOPS = 200 * 1000 * 1000, MOST_STEPS = 3 * 1000 * 1000 };
    struct class_tallies all = {.ranking.top = SIZE_MAX};
    bool ok = tally_all(heap, &all, error) && rank_classes(heap, &all, error), is_enough = false;
    uint64_t hops = 0, steps = 0;
    *class_count = all.ranking.count;
    for (size_t i = 0; ok && i < all.ranking.count; i++) {
        if (is_enough || hops > MOST_HOPS || steps > MOST_STEPS)
            break;
        uint32_t name = all.ranking.items[i].id;
        if (hops > MOST_HOPS / 2 && has_long_path(heap, &all.grouping, &all.lists[name], &hops))
            continue;
        struct path_groups groups = {.birthplaces = all.birthplaces};
        ok = add_largest(heap, &all.grouping, &all.lists[name], top, spare_hops, &groups, error);
        for (size_t at = 0; at < groups.count; at++) {
            const struct path *path = &groups.groups[at].path;
            hops += path->hop_count;
            steps += path->step_count + (path->whole ? path->whole->step_count : 0);
        }
        ok = ok && visit(context, map_key(&all.names, name), &groups, &is_enough, error);
        groups.birthplaces = (struct birthplaces){0};
        path_groups_free(&groups);
    }
    class_tallies_free(&all);
    return ok;
}

/* A breadth-first search from the targets, against the references. */
struct ascent {
    const struct heap *heap;
    uint32_t *ranks;       /* by object id: 1 + its place in the queue, or 0 */
    struct hop *next;      /* by object id: its next hop to a target; object 0 at a target */
    const uint64_t *shown; /* by root index: it starts a path of `paths_find` */
    uint32_t *queue, queued;
};

static void enqueue(struct ascent *ascent, uint32_t id)
{
    ascent->queue[ascent->queued++] = id;
    ascent->ranks[id] = ascent->queued;
}

static void enqueue_targets(struct ascent *ascent, const uint64_t *targets, const uint64_t *among)
{
    for (uint32_t id = 0; bits_advance(among, ascent->heap->object_count, &id);)
        if (bits_get(targets, id))
            enqueue(ascent, id);
}

static void step_back(struct ascent *ascent, uint32_t from_id, struct hop hop)
{
    if (ascent->ranks[from_id] || !heap_is_reached(ascent->heap, from_id))
        return;
    enqueue(ascent, from_id);
    ascent->next[from_id] = hop;
}

static bool ascend_everywhere(struct ascent *ascent, const uint64_t *targets, struct error *error)
{
    struct backlinks backlinks;
    bool ok = backlinks_open(ascent->heap, &backlinks, error);
    if (ok)
        enqueue_targets(ascent, targets, ascent->heap->paths.reached);
    const struct graph *graph = &backlinks.graph;
    for (uint32_t done = 0; done < ascent->queued; done++) {
        uint32_t id = ascent->queue[done];
        for (uint32_t ref = graph->first_ref[id]; ref < graph->first_ref[id + 1]; ref++)
            step_back(ascent, graph->targets[ref], (struct hop){id, graph->slots[ref]});
    }
    backlinks_close(&backlinks);
    return ok;
}

/* An object's turn depends only on what it leads to, so these come in the same order as above. */
static void ascend_within(struct ascent *ascent, const uint64_t *targets,
                          const struct downstream *downstream)
{
    enqueue_targets(ascent, targets, downstream->is_met);
    const struct downstream_ref *refs = downstream->refs;
    for (uint32_t done = 0; done < ascent->queued; done++) {
        uint32_t id = ascent->queue[done];
        for (size_t at = array_count_below(refs, downstream->count, to_id, id);
             at < downstream->count && refs[at].to_id == id; at++)
            step_back(ascent, refs[at].from_id, (struct hop){id, refs[at].slot});
    }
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
        group && path_trace_hops(ascent->heap, root, hops, count, FIELD_EXACT, &group->path, error);
    free(hops);
    return ok;
}

/* A stack word that points into the middle of a precise path would only repeat that path's end. */
static bool adds_a_way(const struct heap *heap, const struct root *root, const uint64_t *targets)
{
    if (!root->is_conservative)
        return !heap_is_statics_table(heap, root->object_id);
    return heap_is_only_conservative(heap, root->object_id) || bits_get(targets, root->object_id);
}

static bool is_further(const struct ascent *ascent, size_t root, const uint64_t *targets)
{
    return !bits_get(ascent->shown, root) &&
           adds_a_way(ascent->heap, &ascent->heap->roots[root], targets);
}

static bool read_from_further_roots(const struct ascent *ascent, const uint64_t *targets,
                                    struct downstream *downstream, struct error *error)
{
    const struct heap *heap = ascent->heap;
    struct id_list starts = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < heap->root_count; i++)
        if (is_further(ascent, i, targets))
            ok = id_list_add(&starts, heap->roots[i].object_id, error);
    ok = ok && downstream_read(heap, &starts, targets, downstream, error);
    free(starts.ids);
    return ok;
}

static bool make_room_to_ascend(struct ascent *ascent, bool needs_backlinks, struct error *error)
{
    size_t limit = (size_t)ascent->heap->object_count + 1;
    uint64_t bytes = (sizeof *ascent->ranks + sizeof *ascent->next + sizeof *ascent->queue) * limit;
    if (needs_backlinks)
        bytes += sizeof(uint32_t) * (limit + 2 * (uint64_t)ascent->heap->snapshot.ref_count);
    if (!memory_plan(bytes, limit - 1, error))
        return false;
    ascent->ranks = memory_large(limit, sizeof *ascent->ranks);
    ascent->next = memory_large(limit, sizeof *ascent->next);
    ascent->queue = memory_large(limit, sizeof *ascent->queue);
    return (ascent->ranks && ascent->next && ascent->queue) || error_no_memory(error);
}

/* Where the targets' own holders keep most of the heap, the other roots lead to little, and the
 * whole graph need not be turned round. If they lead to no target, `ranks` stays NULL. */
static bool ascend(struct ascent *ascent, const uint64_t *targets, struct error *error)
{
    struct downstream downstream = {0};
    bool ok = read_from_further_roots(ascent, targets, &downstream, error);
    bool is_whole = downstream.is_whole;
    if (ok && is_whole && downstream.has_met_an_end &&
        (ok = make_room_to_ascend(ascent, false, error)))
        ascend_within(ascent, targets, &downstream);
    downstream_free(&downstream);
    return ok && (is_whole || (make_room_to_ascend(ascent, true, error) &&
                               ascend_everywhere(ascent, targets, error)));
}

bool paths_find_further(const struct heap *heap, const uint64_t *targets,
                        const struct path_groups *found, size_t top, struct path_groups *groups,
                        struct error *error)
{
    *groups = (struct path_groups){0};
    struct ascent ascent = {.heap = heap, .shown = found->shown_roots};
    struct ranking ranking = {.top = top};
    bool ok = ascend(&ascent, targets, error);
    for (uint32_t i = 0; ok && ascent.ranks && i < heap->root_count; i++) {
        const struct root *root = &heap->roots[i];
        uint32_t rank = ascent.ranks[root->object_id];
        uint64_t turn = root->is_conservative ? ROOT_KIND_COUNT : root->kind;
        if (rank && is_further(&ascent, i, targets))
            ok = ranking_offer(&ranking, i, ~(turn << 32 | rank), error);
    }
    ranking_settle(&ranking);
    groups->left_out = ranking.offered - ranking.count;
    for (size_t i = 0; ok && i < ranking.count; i++)
        ok = add_descent(&ascent, &heap->roots[ranking.items[i].id], groups, error);
    free(ranking.items);
    memory_large_free(ascent.ranks);
    memory_large_free(ascent.next);
    memory_large_free(ascent.queue);
    if (!ok)
        path_groups_free(groups);
    return ok;
}

void path_groups_free(struct path_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        path_free(&groups->groups[i].path);
    free(groups->groups);
    free(groups->shown_roots);
    birthplaces_free(&groups->birthplaces);
    *groups = (struct path_groups){0};
}
