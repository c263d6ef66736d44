#include "analysis/junctions.h"

#include <stdlib.h>
#include <string.h>

enum { LOOKAHEAD = 32 };

static inline void count_way_to(uint32_t id, uint64_t *once, uint64_t *twice)
{
    uint64_t bit = UINT64_C(1) << id % 64;
    twice[id / 64] |= once[id / 64] & bit;
    once[id / 64] |= bit;
}

/* `is_involved` is borrowed for the objects that have been met once. */
static void mark_junctions(const struct graph *graph, const struct root *roots, size_t root_count,
                           const struct junctions *junctions)
{
    uint64_t *once = junctions->is_involved, *twice = junctions->is_junction;
    for (size_t i = 0; i < root_count; i++)
        count_way_to(roots[i].object_id, once, twice);
    for (uint32_t ref = 0, end = graph->first_ref[graph->object_count + 1]; ref < end; ref++)
        count_way_to(graph->targets[ref], once, twice);
    memcpy(junctions->is_involved, twice, bits_size(graph->object_count));
}

static void mark_referrers(const struct graph *graph, const struct junctions *junctions)
{
    const uint32_t *first_ref = graph->first_ref;
    for (uint32_t id = 1; id <= graph->object_count; id++) {
        if (bits_get(junctions->is_involved, id))
            continue;
        bool refers = false;
        for (uint32_t ref = first_ref[id]; ref < first_ref[id + 1] && !refers; ref++)
            refers = bits_get(junctions->is_junction, graph->targets[ref]);
        if (refers)
            bits_set(junctions->is_involved, id);
    }
}

/* On the way up each object learns how far it lies behind its parent, and on the way down where. */
static void number_in_preorder(uint32_t count, const struct path_tree *paths,
                               const struct junctions *junctions)
{
    const uint32_t *order = paths->order, *parents = paths->parents;
    uint32_t *numbers = junctions->numbers, *extents = junctions->extents;
    uint64_t *is_involved = junctions->is_involved;
    for (uint32_t i = count; i-- > 0;) {
        uint32_t id = order[i];
        if (!bits_get(is_involved, id))
            continue;
        if (i >= LOOKAHEAD) {
            __builtin_prefetch(&parents[order[i - LOOKAHEAD]]);
            __builtin_prefetch(&numbers[order[i - LOOKAHEAD]]);
            __builtin_prefetch(&extents[order[i - LOOKAHEAD]]);
            __builtin_prefetch(&extents[parents[order[i - LOOKAHEAD / 2]]]);
            bits_expect(is_involved, order[i - LOOKAHEAD]);
            bits_expect(is_involved, parents[order[i - LOOKAHEAD / 2]]);
        }
        bits_set(is_involved, parents[id]);
        numbers[id] = 1 + extents[parents[id]];
        extents[parents[id]] += ++extents[id];
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t id = order[i];
        if (!bits_get(is_involved, id))
            continue;
        if (count - i > LOOKAHEAD) {
            __builtin_prefetch(&parents[order[i + LOOKAHEAD]]);
            __builtin_prefetch(&numbers[order[i + LOOKAHEAD]]);
            __builtin_prefetch(&numbers[parents[order[i + LOOKAHEAD / 2]]]);
            bits_expect(is_involved, order[i + LOOKAHEAD]);
        }
        numbers[id] += numbers[parents[id]];
    }
}

bool junctions_find(const struct graph *graph, const struct root *roots, size_t root_count,
                    const struct path_tree *paths, struct junctions *junctions, struct error *error)
{
    size_t limit = (size_t)graph->object_count + 1;
    *junctions = (struct junctions){.is_junction = bits_new(graph->object_count),
                                    .is_involved = bits_new(graph->object_count),
                                    .numbers = memory_large(limit, sizeof(uint32_t)),
                                    .extents = memory_large(limit, sizeof(uint32_t))};
    if (!junctions->is_junction || !junctions->is_involved || !junctions->numbers ||
        !junctions->extents)
        return error_no_memory(error);
    mark_junctions(graph, roots, root_count, junctions);
    mark_referrers(graph, junctions);
    number_in_preorder(graph->object_count, paths, junctions);
    return true;
}

/* The numbers of a junction's referrers. The lowest is kept inverted, so that zeroes are empty. */
struct span {
    uint32_t inverted_low, high;
};

/* An object on the way from the top to the one in hand. */
struct ancestor {
    uint32_t id, number, last_number;
    uint32_t entered_from; /* the least depth from which a way leads in below it */
};

struct settler {
    const struct graph *graph;
    const struct path_tree *paths;
    struct junctions *junctions;
    uint32_t involved_count;
    struct span *spans;   /* by object id */
    uint64_t *leads_on;   /* a bit for each involved object that has references */
    uint64_t *is_entered; /* a bit for each object below which a way leads in from outside */
};

static inline void widen(struct span *span, uint32_t number)
{
    span->inverted_low = ~number > span->inverted_low ? ~number : span->inverted_low;
    span->high = number > span->high ? number : span->high;
}

static void span_referrers(const struct settler *settler)
{
    const struct graph *graph = settler->graph;
    const struct junctions *junctions = settler->junctions;
    const uint32_t *targets = graph->targets, count = graph->object_count;
    uint32_t ref_count = graph->first_ref[count + 1];
    for (uint32_t id = 0; bits_advance(junctions->is_involved, count, &id);) {
        uint32_t ref = graph->first_ref[id], end = graph->first_ref[id + 1];
        uint32_t number = junctions->numbers[id];
        enum heap_part part = path_tree_part(settler->paths, id);
        if (ref < end)
            bits_set(settler->leads_on, id);
        for (; ref < end; ref++) {
            if (!bits_get(junctions->is_junction, targets[ref]))
                continue;
            if (ref_count - ref > LOOKAHEAD) {
                __builtin_prefetch(&settler->spans[targets[ref + LOOKAHEAD]]);
                bits_expect(junctions->is_junction, targets[ref + LOOKAHEAD]);
            }
            if (path_tree_stays_in(settler->paths, targets[ref], part))
                widen(&settler->spans[targets[ref]], number);
        }
    }
}

static void span_roots(const struct settler *settler, const struct root *roots, size_t root_count)
{
    for (const struct root *root = roots; root < roots + root_count; root++)
        if (bits_get(settler->junctions->is_junction, root->object_id) &&
            path_tree_stays_in(settler->paths, root->object_id,
                               root->is_conservative ? PART_CONSERVATIVE : PART_PRECISE))
            widen(&settler->spans[root->object_id], 0);
}

/* Frees the numbers. */
static uint32_t *list_in_preorder(const struct settler *settler)
{
    struct junctions *junctions = settler->junctions;
    uint32_t *ids = memory_large((size_t)settler->involved_count + 1, sizeof *ids);
    for (uint32_t id = 0;
         ids && bits_advance(junctions->is_involved, settler->graph->object_count, &id);)
        ids[junctions->numbers[id]] = id;
    memory_large_free(junctions->numbers);
    junctions->numbers = NULL;
    return ids;
}

static inline bool covers(const struct ancestor *ancestor, struct span span)
{
    return (ancestor->number <= ~span.inverted_low) & (ancestor->last_number >= span.high);
}

/* The top, at depth 0, covers every span. */
static inline uint32_t deepest_to_cover(const struct ancestor *way, uint32_t depth,
                                        struct span span)
{
    if (covers(&way[depth], span))
        return depth;
    uint32_t found = 0;
    for (uint32_t left = depth; left > 1; left -= left / 2)
        found += covers(&way[found + left / 2], span) ? left / 2 : 0;
    return found;
}

/* Climbs to the parent of the object with that number, and gives its depth. */
static inline uint32_t climb_before(const struct settler *settler, struct ancestor *way,
                                    uint32_t depth, uint32_t number)
{
    for (; way[depth].last_number < number; depth--) {
        uint32_t from = way[depth].entered_from;
        if (from >= depth)
            continue;
        bits_set(settler->is_entered, way[depth].id);
        if (from < way[depth - 1].entered_from)
            way[depth - 1].entered_from = from;
    }
    return depth;
}

/* Puts, in place of each junction's extent, the lowest object that has all its referrers below it.
 * A junction without references is no way in, as nothing is reached through it. */
static void propose_dominators(const struct settler *settler, const uint32_t *ids,
                               struct ancestor *way)
{
    uint32_t *extents = settler->junctions->extents, count = settler->involved_count, depth = 0;
    uint64_t *is_junction = settler->junctions->is_junction;
    way[0] = (struct ancestor){.last_number = UINT32_MAX};
    for (uint32_t number = 1; number <= count; number++) {
        if (count - number >= LOOKAHEAD) {
            __builtin_prefetch(&extents[ids[number + LOOKAHEAD]]);
            __builtin_prefetch(&settler->spans[ids[number + LOOKAHEAD]]);
            bits_expect(is_junction, ids[number + LOOKAHEAD]);
            bits_expect(settler->leads_on, ids[number + LOOKAHEAD]);
        }
        uint32_t id = ids[number], last_number = number + extents[id] - 1;
        depth = climb_before(settler, way, depth, number);
        if (bits_get(is_junction, id)) {
            struct span span = settler->spans[id];
            uint32_t above = deepest_to_cover(way, depth, span);
            extents[id] = way[above].id;
            if (~span.inverted_low == span.high) /* its parent is its only referrer */
                bits_clear(is_junction, id);
            if (bits_get(settler->leads_on, id) && above < way[depth].entered_from)
                way[depth].entered_from = above;
        }
        way[++depth] = (struct ancestor){id, number, last_number, UINT32_MAX};
    }
    climb_before(settler, way, depth, count + 1);
}

static uint32_t *accept_proposals(const struct settler *settler)
{
    uint32_t *dominators = settler->junctions->extents;
    uint64_t *is_junction = settler->junctions->is_junction;
    const uint32_t *parents = settler->paths->parents, count = settler->graph->object_count;
    settler->junctions->extents = NULL;
    dominators[0] = 0;
    for (uint32_t id = 1; id <= count; id++) {
        if (!bits_get(is_junction, id))
            dominators[id] = parents[id];
        else if (!bits_get(settler->is_entered, dominators[id]))
            bits_clear(is_junction, id);
    }
    return dominators;
}

uint32_t *junctions_settle(const struct graph *graph, const struct root *roots, size_t root_count,
                           const struct path_tree *paths, struct junctions *junctions)
{
    struct settler settler = {
        .graph = graph,
        .paths = paths,
        .junctions = junctions,
        .involved_count = junctions->extents[0],
        .spans = memory_large((size_t)graph->object_count + 1, sizeof *settler.spans),
        .leads_on = bits_new(graph->object_count),
        .is_entered = bits_new(graph->object_count),
    };
    uint32_t *ids = NULL;
    if (settler.spans && settler.leads_on && settler.is_entered) {
        span_roots(&settler, roots, root_count);
        span_referrers(&settler);
        ids = list_in_preorder(&settler);
    }
    /* Touched only as deep as the tree is. */
    struct ancestor *way =
        ids ? memory_large((size_t)settler.involved_count + 1, sizeof *way) : NULL;
    bool ok = way;
    if (ok)
        propose_dominators(&settler, ids, way);
    memory_large_free(way);
    memory_large_free(ids);
    memory_large_free(settler.spans);
    uint32_t *dominators = ok ? accept_proposals(&settler) : NULL;
    free(settler.leads_on);
    free(settler.is_entered);
    return dominators;
}

void junctions_free(struct junctions *junctions)
{
    free(junctions->is_junction);
    free(junctions->is_involved);
    memory_large_free(junctions->numbers);
    memory_large_free(junctions->extents);
    *junctions = (struct junctions){0};
}
