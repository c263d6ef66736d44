#include "analysis/cross_refs.h"

/* The first reference from `ref` on that was not taken, or one past the last. */
static inline uint32_t skip_taken(const uint64_t *is_taken, uint32_t ref)
{
    uint64_t left = ~is_taken[ref / 64] >> ref % 64;
    for (; !left; left = ~is_taken[ref / 64])
        ref = (ref | 63) + 1;
    return ref + (uint32_t)__builtin_ctzll(left);
}

static bool keep_refs(const struct graph *graph, const struct path_tree *paths,
                      const uint64_t *is_taken, struct cross_refs *cross, struct error *error)
{
    const uint32_t *first_ref = graph->first_ref;
    uint32_t *targets = graph->targets, count = graph->object_count, kept = 0, before = 0;
    int8_t *deltas = cross->sources.deltas;
    for (uint32_t id = 1, ref = 0; id <= count; id++) {
        uint32_t end = first_ref[id + 1], first_kept = kept;
        if (ref >= end)
            continue;
        enum heap_part part = path_tree_part(paths, id);
        for (; ref < end; ref++) {
            uint32_t target = targets[ref];
            targets[kept] = target;
            bool is_taken_already = bits_get(is_taken, ref);
            bool counts = target != id && path_tree_stays_in(paths, target, part);
            kept += (uint32_t)counts & (uint32_t)!is_taken_already;
        }
        if (delta_is_near(before, id)) {
            /* Where nothing was kept, the next object writes over this. */
            deltas[first_kept] = (int8_t)(id - before);
            before = kept > first_kept ? id : before;
        } else if (kept > first_kept) {
            if (!delta_list_put(&cross->sources, first_kept, before, id, error))
                return false;
            before = id;
        } else {
            ref = skip_taken(is_taken, ref);
        }
    }
    cross->count = kept;
    return true;
}

static bool keep_roots(const struct root *roots, size_t root_count, const struct path_tree *paths,
                       struct cross_refs *cross, struct error *error)
{
    for (const struct root *root = roots; root < roots + root_count; root++)
        if (paths->parents[root->object_id] &&
            path_tree_stays_in(paths, root->object_id,
                               root->is_conservative ? PART_CONSERVATIVE : PART_PRECISE) &&
            !id_list_add(&cross->rooted, root->object_id, error))
            return false;
    return true;
}

bool cross_refs_take(struct graph *graph, const struct root *roots, size_t root_count,
                     const struct path_tree *paths, const struct path_choices *choices,
                     struct cross_refs *cross, struct error *error)
{
    *cross = (struct cross_refs){.object_count = graph->object_count,
                                 .sources.deltas = memory_large((size_t)graph->ref_count + 1, 1)};
    bool ok = (cross->sources.deltas || error_no_memory(error)) &&
              keep_refs(graph, paths, choices->is_ref_taken, cross, error);
    cross->targets = graph->targets;
    graph->targets = NULL;
    graph_free(graph);
    if (!ok)
        return false;
    memory_large_shorten(cross->targets, cross->count * sizeof *cross->targets);
    memory_large_shorten(cross->sources.deltas, cross->count);
    return keep_roots(roots, root_count, paths, cross, error);
}

void cross_refs_free(struct cross_refs *cross)
{
    delta_list_free(&cross->sources);
    memory_large_free(cross->targets);
    free(cross->rooted.ids);
    *cross = (struct cross_refs){0};
}
