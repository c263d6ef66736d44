#include "analysis/budget.h"

#include <stdlib.h>

#include "analysis/census_rows.h"

enum { EXPLANATIONS = 3 };

struct amount {
    int64_t live;
    int64_t finalizable; /* dead but for the finalizer queue, which may yet let go of it */
};

static bool follows_full_gc(const struct snapshot *snapshot)
{
    /* A background collection spares all that was allocated while it ran. */
    return snapshot->after_full_gc && !snapshot->is_background_gc;
}

bool budget_can_trust(const struct snapshot *snapshot)
{
    return !snapshot->is_estimate && snapshot->total_bytes != UNMEASURED &&
           (follows_full_gc(snapshot) || (snapshot->is_full && snapshot->has_all_roots));
}

static bool require_trust(const struct snapshot *snapshot, struct error *error)
{
    long long id = snapshot->snapshot_id;
    if (snapshot->is_estimate || snapshot->total_bytes == UNMEASURED)
        return error_set(error, "snapshot %lld has no exact figures; take it with collect --gc",
                         id);
    return budget_can_trust(snapshot) ||
           error_set(error,
                     "snapshot %lld may still hold garbage; take it with --gc or --next-gc, or "
                     "with gc: true in the program",
                     id);
}

static bool require_class(const struct budget *budget, const struct budget_scope *scope,
                          struct error *error)
{
    return !budget->glob || budget->classes.is_known || scope->allows_missing ||
           error_set(error,
                     "'%s' matches no class that the file knows; %s, or give --allow-missing",
                     budget->glob, budget->classes.advice);
}

struct census_sum {
    const struct budget *budget;
    struct amount *amount;
};

static bool add_class(void *context, const char *name, const struct class_stat *stat,
                      struct error *error)
{
    (void)error;
    const struct census_sum *sum = context;
    const struct budget *budget = sum->budget;
    if (!budget->glob || (name && class_glob_matches(&budget->classes, name)))
        sum->amount->live += budget->kind == BUDGET_COUNT ? stat->live_count : stat->live_bytes;
    return true;
}

/* The budget's objects that are no garbage. The caller frees the bits. */
static bool select_live(const struct budget *budget, const struct heap *heap, uint64_t **targets,
                        struct error *error)
{
    uint64_t count;
    *targets = bits_new(heap->object_count);
    if (!*targets)
        return error_no_memory(error);
    if (!paths_select_class(heap, budget->glob ? &budget->classes : NULL, *targets, &count, error))
        return false;
    if (!follows_full_gc(&heap->snapshot))
        for (size_t word = 0; word < bits_size(heap->object_count) / sizeof **targets; word++)
            (*targets)[word] &= heap->paths.reached[word] | heap->frozen[word];
    return true;
}

static bool add_up_objects(const struct budget *budget, const struct leak_input *input,
                           struct amount *amount, struct error *error)
{
    struct heap *heap;
    if (!heap_open(input->store, input->snapshot, HEAP_OBJECTS, &heap, error))
        return false;
    uint64_t *targets = NULL, *waiting = heap_awaiting_finalizers(heap);
    bool ok = waiting ? select_live(budget, heap, &targets, error) : error_no_memory(error);
    for (uint32_t id = 1; ok && id <= heap->object_count; id++)
        if (bits_get(targets, id))
            *(bits_get(waiting, id) ? &amount->finalizable : &amount->live) +=
                budget->kind == BUDGET_COUNT ? 1 : (int64_t)heap->sizes[id];
    free(targets);
    free(waiting);
    heap_close(heap);
    return ok;
}

static bool add_up(const struct budget *budget, const struct leak_input *input,
                   struct amount *amount, struct error *error)
{
    if (!require_trust(input->snapshot, error))
        return false;
    return input->snapshot->is_full && input->snapshot->has_all_roots
               ? add_up_objects(budget, input, amount, error)
               : census_rows_visit(input->store, input->snapshot, add_class,
                                   &(struct census_sum){budget, amount}, error);
}

static bool explain(struct budget *budget, const struct leak_input *first,
                    const struct leak_input *last, struct error *error)
{
    if (budget->kind == BUDGET_GROWTH && !budget->glob) {
        const struct leak_input ends[] = {*first, *last};
        if (!leaks_find(ends, 2, budget->measured / 10, EXPLANATIONS, &budget->leaks, error))
            return false;
    }
    if (!last->snapshot->is_full ||
        (budget->leaks.evidence == EVIDENCE_PATHS && budget->leaks.suspects.count))
        return true;
    struct heap *heap;
    uint64_t *targets = NULL;
    bool ok = heap_open(last->store, last->snapshot, HEAP_OBJECTS, &heap, error) &&
              select_live(budget, heap, &targets, error) &&
              paths_find(heap, targets, EXPLANATIONS, &budget->paths, error);
    free(targets);
    heap_close(heap);
    return ok;
}

static bool judge_amount(struct budget *budget, const struct budget_scope *scope,
                         struct error *error)
{
    const struct leak_input *first = scope->inputs, *last = first + scope->count - 1;
    struct amount before = {0}, after = {0};
    if (!add_up(budget, last, &after, error) ||
        (budget->kind == BUDGET_GROWTH && !add_up(budget, first, &before, error)) ||
        !require_class(budget, scope, error))
        return false;
    budget->measured = after.live - before.live;
    budget->allowed = budget->limit;
    if (budget->is_percent && __builtin_mul_overflow(before.live, budget->limit, &budget->allowed))
        budget->allowed = INT64_MAX;
    budget->allowed /= budget->is_percent ? 100 : 1;
    budget->is_breached = budget->measured > budget->allowed;
    if (!budget->is_breached &&
        budget->measured + after.finalizable - before.finalizable > budget->allowed)
        return error_set(error,
                         "snapshot %lld may still hold garbage: the budget for '%s' is over only "
                         "by what waits for a finalizer; call GC.Collect and "
                         "GC.WaitForPendingFinalizers before it",
                         (long long)last->snapshot->snapshot_id, budget->glob ? budget->glob : "*");
    return !budget->is_breached || explain(budget, first, last, error);
}

static bool judge_leaks(struct budget *budget, const struct budget_scope *scope,
                        struct error *error)
{
    struct leak_report *leaks = &budget->leaks;
    for (size_t i = 0; i < scope->count; i++)
        if (!require_trust(scope->inputs[i].snapshot, error))
            return false;
    if (!leaks_find(scope->inputs, scope->count, budget->limit, EXPLANATIONS, leaks, error))
        return false;
    budget->measured = (int64_t)(leaks->suspects.count + leaks->suspects.left_out);
    budget->is_breached = budget->measured > 0;
    if (leaks->compared_count < 3 && !(scope->starts_warm && leaks->compared[0] == 0))
        return error_set(error, "two snapshots are too few to tell a leak from a warm-up; take "
                                "three, or name the one after the warm-up with --from");
    bool is_whole = leaks->evidence != EVIDENCE_NONE &&
                    leaks->compared[leaks->compared_count - 1] + 1 == scope->count &&
                    leaks->undecided.after - leaks->undecided.before < budget->limit;
    return budget->is_breached || is_whole ||
           error_set(error, "the snapshots are of different kinds, so a leak could go unseen; take "
                            "them all with --full --gc");
}

bool budget_judge(struct budget *budget, const struct budget_scope *scope, struct error *error)
{
    if (budget->kind >= BUDGET_GROWTH && scope->count < 2)
        return error_set(error, "one snapshot is too few to judge growth; take one before the work "
                                "and one after it");
    return budget->kind == BUDGET_LEAKS ? judge_leaks(budget, scope, error)
                                        : judge_amount(budget, scope, error);
}

void budget_free(struct budget *budget)
{
    free(budget->glob);
    class_glob_free(&budget->classes);
    path_groups_free(&budget->paths);
    leak_report_free(&budget->leaks);
}
