#include "analysis/path_tree.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/memory.h"
#include "base/array.h"

enum { LOOKAHEAD = 32, USUAL_REFS = 3 };

static const enum root_kind kinds_by_preference[] = {
    ROOT_STATIC, ROOT_THREAD_STATIC, ROOT_STRONG,          ROOT_PINNED,
    ROOT_STACK,  ROOT_OTHER,         ROOT_FINALIZER_QUEUE,
};
_Static_assert(COUNT_OF(kinds_by_preference) == ROOT_KIND_COUNT, "every kind has its turn");

/* A breadth-first search whose queue is the tree's `order`. */
struct search {
    const struct graph *graph;
    struct path_tree *tree;
    uint64_t *seen;
    uint32_t done, queued;
};

static inline void visit(struct search *search, uint32_t id, uint32_t parent, int32_t via)
{
    if (bits_get(search->seen, id))
        return;
    bits_set(search->seen, id);
    search->tree->parents[id] = parent;
    search->tree->via[id] = via;
    search->tree->order[search->queued++] = id;
}

static void spread(struct search *search)
{
    const struct graph *graph = search->graph;
    const uint32_t *order = search->tree->order;
    for (; search->done < search->queued; search->done++) {
        if (search->queued - search->done > LOOKAHEAD) {
            __builtin_prefetch(&graph->first_ref[order[search->done + LOOKAHEAD]]);
            uint32_t soon = graph->first_ref[order[search->done + LOOKAHEAD / 2]];
            __builtin_prefetch(&graph->targets[soon]);
            __builtin_prefetch(&graph->slots[soon]);
            uint32_t next = graph->first_ref[order[search->done + LOOKAHEAD / 4]];
            for (uint32_t i = 0; i < USUAL_REFS && i < graph->ref_count - next; i++)
                bits_expect(search->seen, graph->targets[next + i]);
        }
        uint32_t id = order[search->done];
        for (uint32_t ref = graph->first_ref[id]; ref < graph->first_ref[id + 1]; ref++)
            visit(search, graph->targets[ref], id, graph->slots[ref]);
    }
}

static void search_by_preference(struct search *search, const struct root *roots, size_t root_count,
                                 bool is_conservative)
{
    for (size_t turn = 0; turn < COUNT_OF(kinds_by_preference); turn++) {
        for (size_t i = 0; i < root_count; i++)
            if (roots[i].kind == kinds_by_preference[turn] &&
                roots[i].is_conservative == is_conservative)
                visit(search, roots[i].object_id, 0, (int32_t)i);
        spread(search);
    }
}

static void forget_unreached(struct search *search, uint32_t reached_count)
{
    memcpy(search->seen, search->tree->reached, bits_size(search->graph->object_count));
    search->done = search->queued = reached_count;
}

/* Starts a search at each marked object that no earlier search has met, and marks only those. */
static void sweep(struct search *search, uint64_t *starts, bool downwards)
{
    uint32_t count = search->graph->object_count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t id = downwards ? count - i : i + 1;
        if (bits_get(search->seen, id)) {
            bits_clear(starts, id);
        } else if (bits_get(starts, id)) {
            visit(search, id, 0, VIA_NO_ROOT);
            spread(search);
        }
    }
}

/* No start of the first sweep is reached from an earlier one. The second drops those that are
 * reached from a later one, which leaves the topmost holders. */
static void hang_unreached(struct search *search, uint64_t *starts)
{
    uint32_t count = search->graph->object_count, reached_count = search->queued;
    memset(starts, 0xff, bits_size(count));
    sweep(search, starts, false);
    forget_unreached(search, reached_count);
    sweep(search, starts, true);
    forget_unreached(search, reached_count);
    for (uint32_t id = 1; id <= count; id++)
        if (bits_get(starts, id))
            visit(search, id, 0, VIA_NO_ROOT);
    spread(search);
}

bool path_tree_build(const struct graph *graph, const struct root *roots, size_t root_count,
                     struct path_tree *tree, struct error *error)
{
    size_t limit = (size_t)graph->object_count + 1;
    *tree = (struct path_tree){
        .parents = memory_large(limit, sizeof *tree->parents),
        .via = memory_large(limit, sizeof *tree->via),
        .order = memory_large(limit, sizeof *tree->order),
        .reached = bits_new(graph->object_count),
        .precise = bits_new(graph->object_count),
    };
    struct search search = {.graph = graph, .tree = tree, .seen = bits_new(graph->object_count)};
    uint64_t *starts = bits_new(graph->object_count);
    bool ok = tree->parents && tree->via && tree->order && tree->reached && tree->precise &&
              search.seen && starts && root_count <= INT32_MAX;
    if (ok) {
        search_by_preference(&search, roots, root_count, false);
        memcpy(tree->precise, search.seen, bits_size(graph->object_count));
        search_by_preference(&search, roots, root_count, true);
        memcpy(tree->reached, search.seen, bits_size(graph->object_count));
        hang_unreached(&search, starts);
    } else {
        path_tree_free(tree);
    }
    free(search.seen);
    free(starts);
    return ok || error_no_memory(error);
}

void path_tree_free(struct path_tree *tree)
{
    memory_large_free(tree->parents);
    memory_large_free(tree->via);
    memory_large_free(tree->order);
    free(tree->reached);
    free(tree->precise);
    *tree = (struct path_tree){0};
}
