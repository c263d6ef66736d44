#include "analysis/path_tree.h"

#include <stdlib.h>
#include <string.h>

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
    struct path_choices *choices;
    uint64_t *seen;
    uint32_t done, queued;
};

static bool start_at(struct search *search, uint32_t id)
{
    if (bits_get(search->seen, id))
        return false;
    bits_set(search->seen, id);
    search->tree->order[search->queued++] = id;
    return true;
}

/* Whether a target is new cannot be predicted, so no branch depends on it. */
static inline __attribute__((always_inline)) void spread(struct search *search, bool is_final)
{
    const uint32_t *first_ref = search->graph->first_ref, *targets = search->graph->targets;
    uint32_t *order = search->tree->order, queued = search->queued;
    uint32_t ref_count = search->graph->ref_count;
    uint64_t *seen = search->seen, *is_taken = search->choices->is_ref_taken;
    for (uint32_t done = search->done; done < queued; done++) {
        if (queued - done > LOOKAHEAD) {
            __builtin_prefetch(&first_ref[order[done + LOOKAHEAD]]);
            uint32_t soon = first_ref[order[done + LOOKAHEAD / 2]];
            __builtin_prefetch(&targets[soon]);
            bits_expect(is_taken, soon);
            uint32_t next = first_ref[order[done + LOOKAHEAD / 4]];
            for (uint32_t i = 0; i < USUAL_REFS && ref_count - next >= USUAL_REFS; i++)
                bits_expect(seen, targets[next + i]);
        }
        uint32_t id = order[done];
        for (uint32_t ref = first_ref[id], end = first_ref[id + 1]; ref < end; ref++) {
            uint32_t target = targets[ref];
            uint64_t word = seen[target / 64], is_new = ~word >> target % 64 & 1;
            seen[target / 64] = word | UINT64_C(1) << target % 64;
            order[queued] = target;
            queued += (uint32_t)is_new;
            if (is_final)
                is_taken[ref / 64] |= is_new << ref % 64;
        }
    }
    search->done = search->queued = queued;
}

static void search_by_preference(struct search *search, const struct root *roots, size_t root_count,
                                 bool is_conservative)
{
    for (size_t turn = 0; turn < COUNT_OF(kinds_by_preference); turn++) {
        for (size_t i = 0; i < root_count; i++)
            if (roots[i].kind == kinds_by_preference[turn] &&
                roots[i].is_conservative == is_conservative && start_at(search, roots[i].object_id))
                bits_set(search->choices->is_root_taken, i);
        spread(search, true);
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
    uint32_t last_word = search->graph->object_count / 64;
    for (uint32_t i = 0; i <= last_word; i++) {
        uint32_t word = downwards ? last_word - i : i;
        for (uint64_t left = starts[word]; left;) {
            int bit = downwards ? 63 - __builtin_clzll(left) : __builtin_ctzll(left);
            left &= ~(UINT64_C(1) << bit);
            if (start_at(search, word * 64 + (uint32_t)bit))
                spread(search, false);
            else
                starts[word] &= ~(UINT64_C(1) << bit);
        }
    }
}

static void mark_unseen(const struct search *search, uint64_t *marks)
{
    uint32_t count = search->graph->object_count;
    for (uint32_t word = 0; word <= count / 64; word++)
        marks[word] = ~search->seen[word];
    marks[count / 64] &= UINT64_MAX >> (63 - count % 64);
    bits_clear(marks, 0);
}

static void start_at_all(struct search *search, const uint64_t *starts)
{
    for (uint32_t id = 0; bits_advance(starts, search->graph->object_count, &id);)
        start_at(search, id);
}

/* What nothing refers to is a topmost holder, and leads to most of the rest. Only cycles need the
 * sweeps. No start of the first is reached from an earlier one; the second drops those that are
 * reached from a later one. */
static void hang_unreached(struct search *search, uint64_t *starts)
{
    const struct graph *graph = search->graph;
    uint32_t count = graph->object_count, reached_count = search->queued;
    uint64_t *is_topmost = search->choices->is_topmost;
    mark_unseen(search, starts);
    mark_unseen(search, is_topmost);
    for (uint32_t id = 0; bits_advance(starts, count, &id);)
        for (uint32_t ref = graph->first_ref[id]; ref < graph->first_ref[id + 1]; ref++)
            bits_clear(is_topmost, graph->targets[ref]);
    start_at_all(search, is_topmost);
    spread(search, false);
    mark_unseen(search, starts);
    sweep(search, starts, false);
    forget_unreached(search, reached_count);
    sweep(search, starts, true);
    forget_unreached(search, reached_count);
    for (uint32_t word = 0; word <= count / 64; word++)
        is_topmost[word] |= starts[word];
    start_at_all(search, is_topmost);
    spread(search, true);
}

bool path_tree_search(const struct graph *graph, const struct root *roots, size_t root_count,
                      struct path_tree *tree, struct path_choices *choices, struct error *error)
{
    uint32_t count = graph->object_count;
    *tree = (struct path_tree){.order = memory_large((size_t)count + 1, sizeof *tree->order),
                               .reached = memory_large(bits_size(count), 1),
                               .precise = memory_large(bits_size(count), 1)};
    *choices = (struct path_choices){.is_ref_taken = memory_large(bits_size(graph->ref_count), 1),
                                     .is_root_taken = bits_new(root_count),
                                     .is_topmost = memory_large(bits_size(count), 1)};
    struct search search = {.graph = graph,
                            .tree = tree,
                            .choices = choices,
                            .seen = memory_large(bits_size(count), 1)};
    uint64_t *starts = memory_large(bits_size(count), 1);
    bool ok = starts && tree->order && tree->reached && tree->precise && choices->is_ref_taken &&
              choices->is_root_taken && choices->is_topmost && search.seen &&
              root_count <= INT32_MAX;
    if (ok) {
        search_by_preference(&search, roots, root_count, false);
        memcpy(tree->precise, search.seen, bits_size(count));
        search_by_preference(&search, roots, root_count, true);
        memcpy(tree->reached, search.seen, bits_size(count));
        hang_unreached(&search, starts);
        tree->order[count] = 0;
    }
    memory_large_free(starts);
    memory_large_free(search.seen);
    return ok || error_no_memory(error);
}

/* The target of a reference that was taken, and else 0, whose entries take what is not wanted. */
static inline uint32_t child_at(const uint32_t *targets, const uint64_t *is_taken, uint32_t ref)
{
    return targets[ref] & -(uint32_t)bits_get(is_taken, ref);
}

bool path_tree_find_via(const struct graph *graph, const struct delta_list *slots,
                        const struct root *roots, size_t root_count,
                        const struct path_choices *choices, struct path_tree *tree,
                        struct error *error)
{
    uint32_t count = graph->object_count, ref_count = graph->first_ref[count + 1];
    int32_t *via = tree->via = memory_large((size_t)count + 1, sizeof *via);
    if (!via)
        return error_no_memory(error);
    const uint32_t *targets = graph->targets;
    const uint64_t *is_taken = choices->is_ref_taken;
    struct delta_reader reader = delta_reader_of(slots);
    for (uint32_t ref = 0; ref < ref_count; ref++) {
        if (ref_count - ref > 2 * LOOKAHEAD)
            __builtin_prefetch(&via[child_at(targets, is_taken, ref + 2 * LOOKAHEAD)]);
        via[child_at(targets, is_taken, ref)] = (int32_t)delta_read(&reader);
    }
    via[0] = 0;
    for (size_t i = 0; i < root_count; i++)
        if (bits_get(choices->is_root_taken, i))
            via[roots[i].object_id] = (int32_t)i;
    for (uint32_t id = 0; bits_advance(choices->is_topmost, count, &id);)
        via[id] = VIA_NO_ROOT;
    return true;
}

bool path_tree_find_parents(const struct graph *graph, const struct path_choices *choices,
                            struct path_tree *tree, struct error *error)
{
    const uint32_t *first_ref = graph->first_ref, *targets = graph->targets;
    uint32_t count = graph->object_count, ref_count = first_ref[count + 1];
    uint32_t *parents = tree->parents = memory_large((size_t)count + 1, sizeof *parents);
    if (!parents)
        return error_no_memory(error);
    const uint64_t *is_taken = choices->is_ref_taken;
    for (uint32_t id = 1, ref = 0; id <= count; id++) {
        for (uint32_t end = first_ref[id + 1]; ref < end; ref++) {
            if (ref_count - ref > 2 * LOOKAHEAD)
                __builtin_prefetch(&parents[child_at(targets, is_taken, ref + 2 * LOOKAHEAD)]);
            parents[child_at(targets, is_taken, ref)] = id;
        }
    }
    parents[0] = 0;
    return true;
}

void path_tree_mark_paths(const uint32_t *parents, uint32_t object_count, uint64_t *marks)
{
    bits_set(marks, 0);
    for (size_t word = 0; word <= object_count / 64; word++)
        for (uint64_t left = marks[word]; left; left &= left - 1)
            for (uint32_t id = parents[word * 64 + (size_t)__builtin_ctzll(left)];
                 !bits_get(marks, id); id = parents[id])
                bits_set(marks, id);
    bits_clear(marks, 0);
}

void path_choices_free(struct path_choices *choices)
{
    memory_large_free(choices->is_ref_taken);
    free(choices->is_root_taken);
    memory_large_free(choices->is_topmost);
    *choices = (struct path_choices){0};
}

void path_tree_free(struct path_tree *tree)
{
    memory_large_free(tree->parents);
    memory_large_free(tree->via);
    memory_large_free(tree->order);
    memory_large_free(tree->reached);
    memory_large_free(tree->precise);
    *tree = (struct path_tree){0};
}
