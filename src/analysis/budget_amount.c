#include "analysis/budget_amount.h"

#include <stdlib.h>

#include "analysis/census_rows.h"
#include "analysis/reach.h"

struct census_sum {
    const struct budget *budget;
    int64_t total;
};

static bool add_class(void *context, const char *name, const struct class_stat *stat,
                      struct error *error)
{
    (void)error;
    struct census_sum *sum = context;
    const struct budget *budget = sum->budget;
    if (!budget->glob || (name && class_glob_matches(&budget->classes, name)))
        sum->total += budget->kind == BUDGET_COUNT ? stat->live_count : stat->live_bytes;
    return true;
}

bool amount_on_heap(const struct budget *budget, const struct leak_input *input, int64_t *total,
                    struct error *error)
{
    struct census_sum sum = {.budget = budget};
    bool ok = census_rows_visit(input->store, input->snapshot, add_class, &sum, error);
    *total = sum.total;
    return ok;
}

static bool select_without_garbage(const struct budget *budget, const struct heap *heap,
                                   uint64_t **targets, struct error *error)
{
    uint64_t count;
    *targets = bits_new(heap->object_count);
    if (!*targets)
        return error_no_memory(error);
    if (!paths_select_class(heap, budget->glob ? &budget->classes : NULL, *targets, &count, error))
        return false;
    if (!reach_is_collected(&heap->snapshot))
        for (size_t word = 0; word < bits_size(heap->object_count) / sizeof **targets; word++)
            (*targets)[word] &= heap->paths.reached[word] | heap->frozen[word];
    return true;
}

bool amount_select_live(const struct budget *budget, const struct heap *heap, uint64_t **targets,
                        struct error *error)
{
    if (!select_without_garbage(budget, heap, targets, error))
        return false;
    for (size_t word = 0; word < bits_size(heap->object_count) / sizeof **targets; word++)
        (*targets)[word] &= heap->paths.precise[word] | ~heap->paths.reached[word];
    return true;
}

static bool has_conservative_roots(const struct heap *heap)
{
    for (size_t i = 0; i < heap->root_count; i++)
        if (heap->roots[i].is_conservative)
            return true;
    return false;
}

static bool add_up_objects(const struct budget *budget, const struct heap *heap,
                           bool sets_stacks_apart, struct amount *amount, struct error *error)
{
    bool is_conservative = has_conservative_roots(heap);
    bool takes_precise_stacks = sets_stacks_apart && !is_conservative;
    amount->has_stacks_apart = sets_stacks_apart || is_conservative;
    uint64_t *targets = NULL, *waiting = heap_charged_to(heap, ROOT_FINALIZER_QUEUE);
    uint64_t *locals = takes_precise_stacks ? heap_charged_to(heap, ROOT_STACK) : NULL;
    bool ok = waiting && (locals || !takes_precise_stacks)
                  ? select_without_garbage(budget, heap, &targets, error)
                  : error_no_memory(error);
    for (uint32_t id = 1; ok && id <= heap->object_count; id++) {
        if (!bits_get(targets, id))
            continue;
        bool is_on_stack = locals ? bits_get(locals, id) : heap_is_only_conservative(heap, id);
        int64_t *part = is_on_stack             ? &amount->on_stacks
                        : bits_get(waiting, id) ? &amount->finalizable
                                                : &amount->live;
        *part += budget->kind == BUDGET_COUNT ? 1 : (int64_t)heap_size_of(heap, id);
    }
    free(targets);
    free(waiting);
    free(locals);
    return ok;
}

bool amount_measure(const struct budget *budget, const struct leak_input *input,
                    bool sets_stacks_apart, struct amount *amount, struct error *error)
{
    *amount = (struct amount){.has_garbage = !reach_can_tell(input->snapshot)};
    if (!input->snapshot->is_full || !input->snapshot->has_all_roots)
        return amount_on_heap(budget, input, &amount->live, error);
    struct heap *heap;
    bool ok = heap_open(input->store, input->snapshot, HEAP_OBJECTS, &heap, error) &&
              add_up_objects(budget, heap, sets_stacks_apart, amount, error);
    heap_close(heap);
    return ok;
}
