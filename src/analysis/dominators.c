/* Open junctions are solved in a smaller graph with the same dominators. In it they keep the
 * references that lead to them, and any other object has a single one, from its dominator. What
 * then leads to no open junction is left out. */
#include "analysis/dominators.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/semi_nca.h"

enum { LOOKAHEAD = 24, TOP = 1 };

struct remainder {
    uint32_t object_count; /* of the whole heap */
    const uint64_t *is_open, *is_involved;
    uint32_t *dominators;
    uint64_t *is_kept;       /* by object id */
    uint32_t kept_count;     /* with the top */
    uint32_t kept_ref_count; /* to open junctions */
    uint32_t *new_ids;       /* by object id */
};

/* Moves the references to open junctions to the front. Each involved object's `first_ref` becomes
 * its count of those. */
static void keep_refs(struct remainder *remainder, struct graph *graph,
                      const struct path_tree *paths)
{
    uint32_t *targets = graph->targets, kept = 0;
    for (uint32_t id = 0; bits_advance(remainder->is_involved, remainder->object_count, &id);) {
        uint32_t before = kept, end = graph->first_ref[id + 1];
        enum heap_part part = path_tree_part(paths, id);
        for (uint32_t ref = graph->first_ref[id]; ref < end; ref++) {
            if (graph->ref_count - ref > LOOKAHEAD)
                bits_expect(remainder->is_open, targets[ref + LOOKAHEAD]);
            uint32_t target = targets[ref];
            targets[kept] = target;
            kept += bits_get(remainder->is_open, target) && path_tree_stays_in(paths, target, part);
        }
        graph->first_ref[id] = kept - before;
        if (kept > before || bits_get(remainder->is_open, id))
            bits_set(remainder->is_kept, id);
    }
    remainder->kept_ref_count = kept;
}

static void keep_dominators(struct remainder *remainder)
{
    uint64_t *is_kept = remainder->is_kept;
    bits_set(is_kept, 0);
    for (uint32_t id = 0; bits_advance(is_kept, remainder->object_count, &id);)
        for (uint32_t at = id;
             !bits_get(remainder->is_open, at) && !bits_get(is_kept, remainder->dominators[at]);
             at = remainder->dominators[at])
            bits_set(is_kept, remainder->dominators[at]);
    remainder->new_ids[0] = remainder->kept_count = TOP;
    for (uint32_t id = 0; bits_advance(is_kept, remainder->object_count, &id);)
        remainder->new_ids[id] = ++remainder->kept_count;
}

static inline __attribute__((always_inline)) void
expect_dominators(const struct remainder *remainder, uint32_t id, const uint32_t *first_ref)
{
    if (remainder->object_count - id < 2 * LOOKAHEAD)
        return;
    __builtin_prefetch(&remainder->new_ids[remainder->dominators[id + 2 * LOOKAHEAD]]);
    __builtin_prefetch(&first_ref[remainder->new_ids[remainder->dominators[id + LOOKAHEAD]]]);
}

/* Counts each object's references two places on, so that placing them leaves `first_ref` right. */
static void count_refs(const struct remainder *remainder, const struct graph *whole,
                       uint32_t *first_ref)
{
    const uint32_t *new_ids = remainder->new_ids;
    for (uint32_t id = 0; bits_advance(remainder->is_kept, remainder->object_count, &id);) {
        expect_dominators(remainder, id, first_ref);
        first_ref[new_ids[id] + 2] += whole->first_ref[id];
        if (!bits_get(remainder->is_open, id))
            first_ref[new_ids[remainder->dominators[id]] + 2]++;
    }
    for (uint32_t id = TOP; id <= remainder->kept_count; id++)
        first_ref[id + 2] += first_ref[id + 1];
}

static void place_refs(const struct remainder *remainder, const struct graph *whole,
                       struct graph *small)
{
    const uint32_t *new_ids = remainder->new_ids;
    uint32_t *next = small->first_ref + 1, ref = 0;
    for (uint32_t id = 0; bits_advance(remainder->is_kept, remainder->object_count, &id);) {
        expect_dominators(remainder, id, next);
        for (uint32_t end = ref + whole->first_ref[id]; ref < end; ref++) {
            if (remainder->kept_ref_count - ref > LOOKAHEAD)
                __builtin_prefetch(&new_ids[whole->targets[ref + LOOKAHEAD]]);
            small->targets[next[new_ids[id]]++] = new_ids[whole->targets[ref]];
        }
        if (!bits_get(remainder->is_open, id))
            small->targets[next[new_ids[remainder->dominators[id]]]++] = new_ids[id];
    }
}

static bool shrink(struct remainder *remainder, struct graph *whole, const struct path_tree *paths,
                   struct graph *small, struct error *error)
{
    keep_refs(remainder, whole, paths);
    keep_dominators(remainder);
    uint64_t count = remainder->kept_count, refs = count + remainder->kept_ref_count;
    if (refs >= UINT32_MAX)
        return error_set(error, "the snapshot has too many references to find what retains what; "
                                "report, paths and sql still work");
    if (!memory_plan((4 + SEMI_NCA_BYTES_PER_OBJECT) * count + 8 * refs, remainder->object_count,
                     error) ||
        !graph_create((uint32_t)count + 1, (uint32_t)refs, small, error))
        return false;
    small->object_count = (uint32_t)count;
    count_refs(remainder, whole, small->first_ref);
    place_refs(remainder, whole, small);
    small->ref_count = small->first_ref[count + 1];
    return true;
}

static bool solve_small(const struct remainder *remainder, struct graph *small)
{
    uint32_t *found = semi_nca_solve(small), new_id = TOP;
    uint32_t *old_ids =
        found ? memory_large((size_t)remainder->kept_count + 1, sizeof *old_ids) : NULL;
    bool ok = old_ids;
    for (uint32_t id = 0; ok && bits_advance(remainder->is_kept, remainder->object_count, &id);)
        old_ids[++new_id] = id;
    for (uint32_t id = TOP + 1; ok && id <= remainder->kept_count; id++)
        remainder->dominators[old_ids[id]] = old_ids[found[id]];
    memory_large_free(found);
    memory_large_free(old_ids);
    return ok;
}

static bool solve_open(struct graph *graph, const struct path_tree *paths,
                       const struct junctions *junctions, struct dominator_tree *tree,
                       struct error *error)
{
    struct remainder remainder = {
        .object_count = graph->object_count,
        .is_open = junctions->is_junction,
        .is_involved = junctions->is_involved,
        .dominators = tree->dominators,
        .is_kept = bits_new(graph->object_count),
        .new_ids = memory_large((size_t)graph->object_count + 1, sizeof(uint32_t)),
    };
    struct graph small = {0};
    bool ok = remainder.is_kept && remainder.new_ids
                  ? shrink(&remainder, graph, paths, &small, error)
                  : error_no_memory(error);
    memory_large_free(remainder.new_ids);
    graph_free(graph);
    ok = ok && (solve_small(&remainder, &small) || error_no_memory(error));
    graph_free(&small);
    free(remainder.is_kept);
    return ok;
}

bool dominators_find(struct graph *graph, const struct root *roots, size_t root_count,
                     const struct path_tree *paths, struct junctions *junctions,
                     struct dominator_tree *tree, struct error *error)
{
    *tree = (struct dominator_tree){
        .dominators = junctions_settle(graph, roots, root_count, paths, junctions)};
    uint32_t first_open = 0;
    bool ok = tree->dominators || error_no_memory(error);
    if (ok && bits_advance(junctions->is_junction, graph->object_count, &first_open))
        ok = solve_open(graph, paths, junctions, tree, error);
    graph_free(graph);
    junctions_free(junctions);
    return ok;
}

static void add_up(uint32_t object_count, const uint32_t *order, const struct dominator_tree *tree)
{
    for (uint32_t i = object_count; i-- > 0;) {
        if (i >= LOOKAHEAD) {
            __builtin_prefetch(&tree->dominators[order[i - LOOKAHEAD]]);
            __builtin_prefetch(&tree->retained[order[i - LOOKAHEAD]]);
        }
        tree->retained[tree->dominators[order[i]]] += tree->retained[order[i]];
    }
}

bool dominators_measure(uint32_t object_count, const struct path_tree *paths,
                        struct dominator_tree *tree, struct error *error)
{
    size_t limit = (size_t)object_count + 1;
    tree->first_child = memory_large(limit + 1, sizeof *tree->first_child);
    tree->children = memory_large(limit, sizeof *tree->children);
    if (!tree->first_child || !tree->children)
        return error_no_memory(error);
    add_up(object_count, paths->order, tree);
    for (uint32_t id = 1; id <= object_count; id++)
        tree->first_child[tree->dominators[id]]++;
    for (size_t id = 1; id <= limit; id++)
        tree->first_child[id] += tree->first_child[id - 1];
    for (uint32_t id = object_count; id > 0; id--)
        tree->children[--tree->first_child[tree->dominators[id]]] = id;
    return true;
}

void dominators_free(struct dominator_tree *tree)
{
    memory_large_free(tree->dominators);
    memory_large_free(tree->retained);
    memory_large_free(tree->first_child);
    memory_large_free(tree->children);
    *tree = (struct dominator_tree){0};
}
