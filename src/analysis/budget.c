#include "analysis/budget.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/budget_amount.h"
#include "analysis/class_diff.h"
#include "analysis/reach.h"

enum { EXPLANATIONS = 3 };

static bool require_exact(const struct snapshot *snapshot, struct error *error)
{
    return (!snapshot->is_estimate && snapshot->total_bytes != UNMEASURED) ||
           error_set(error, "snapshot %lld has no exact figures; take it with collect --gc",
                     (long long)snapshot->snapshot_id);
}

/* `effect` is what the garbage does to the verdict. False. */
static bool refuse_garbage(const struct snapshot *snapshot, const char *effect, struct error *error)
{
    return error_set(error,
                     "snapshot %lld may still hold garbage, %s; take it with --gc (in the program, "
                     "gc: true), or on .NET 8 and later with --full",
                     (long long)snapshot->snapshot_id, effect);
}

static bool require_class(const struct budget *budget, const struct budget_scope *scope,
                          struct error *error)
{
    return !budget->glob || budget->classes.is_known || scope->allows_missing ||
           error_set(error,
                     "'%s' matches no class that the file knows; %s, or give --allow-missing",
                     budget->glob, budget->classes.advice);
}

static bool is_at_collection(const struct snapshot *snapshot)
{
    return strcmp(snapshot->method, "suspend") != 0 && strcmp(snapshot->method, "fork") != 0;
}

/* Where the runtime's count of collections is not known, one shows in the classes that shrank. */
static bool find_collection(const struct budget_scope *scope, bool *has_run, struct error *error)
{
    const struct leak_input *first = scope->inputs, *last = first + scope->count - 1;
    int64_t before = first->snapshot->gc_number, after = last->snapshot->gc_number;
    *has_run = before != UNMEASURED && after != UNMEASURED && before != after;
    for (const struct leak_input *input = first + 1; input <= last; input++)
        *has_run |= is_at_collection(input->snapshot);
    if (*has_run)
        return true;
    struct class_diff diff;
    bool ok = class_diff_compute(first->store, first->snapshot, last->store, last->snapshot, false,
                                 &diff, error);
    for (size_t i = 0; ok && i < diff.count; i++) {
        const int64_t *count = diff.changes[i].count, *bytes = diff.changes[i].bytes;
        *has_run |=
            count[DIFF_AFTER] < count[DIFF_BEFORE] || bytes[DIFF_AFTER] < bytes[DIFF_BEFORE];
    }
    class_diff_free(&diff);
    return ok;
}

/* Lowers `*bound` on the growth to all that was allocated, if no collection has taken any of that
 * or of the first snapshot's garbage away. */
static bool bound_by_allocation(const struct budget *budget, const struct budget_scope *scope,
                                int64_t *bound, struct error *error)
{
    bool has_collection;
    int64_t before, after;
    if (!find_collection(scope, &has_collection, error))
        return false;
    if (has_collection)
        return true;
    if (!amount_on_heap(budget, scope->inputs, &before, error) ||
        !amount_on_heap(budget, &scope->inputs[scope->count - 1], &after, error))
        return false;
    if (after - before < *bound)
        *bound = after - before;
    return true;
}

static bool explain(struct budget *budget, const struct leak_input *first,
                    const struct leak_input *last, struct error *error)
{
    if (budget->kind == BUDGET_GROWTH && !budget->glob) {
        const struct leak_input ends[] = {*first, *last};
        if (!leaks_find(ends, 2, budget->measured / 10, EXPLANATIONS, &budget->leaks, error))
            return false;
        leak_report_drop_conservative(&budget->leaks);
    }
    if (!last->snapshot->is_full ||
        (budget->leaks.evidence == EVIDENCE_PATHS && budget->leaks.suspects.count))
        return true;
    struct heap *heap;
    uint64_t *targets = NULL;
    bool ok = heap_open(last->store, last->snapshot, HEAP_OBJECTS, &heap, error) &&
              amount_select_live(budget, heap, &targets, error) &&
              paths_find(heap, targets, EXPLANATIONS, &budget->paths, error);
    free(targets);
    heap_close(heap);
    return ok;
}

static const char *subject_of(const struct budget *budget)
{
    return budget->glob ? budget->glob : "*";
}

static int64_t allowance(const struct budget *budget, int64_t bytes_before)
{
    int64_t product;
    if (!budget->is_percent)
        return budget->limit;
    if (__builtin_mul_overflow(bytes_before, budget->limit, &product))
        product = INT64_MAX;
    return product / 100;
}

/* Figures with garbage can prove that a budget holds, but never that it is breached. For all that
 * is known, nothing was alive in a first snapshot that has some. */
static bool judge_with_garbage(struct budget *budget, const struct budget_scope *scope,
                               const struct amount *before, const struct amount *after,
                               struct error *error)
{
    int64_t surely_before = before->has_garbage ? 0 : before->live + before->on_stacks;
    budget->is_upper_bound = true;
    budget->allowed = allowance(budget, surely_before);
    budget->measured = after->live + after->finalizable - surely_before;
    if (budget->kind == BUDGET_GROWTH &&
        !bound_by_allocation(budget, scope, &budget->measured, error))
        return false;
    if (budget->measured <= budget->allowed)
        return true;
    bool is_over = after->live - before->live > allowance(budget, before->live);
    if (after->has_garbage && (is_over || !before->has_garbage))
        return refuse_garbage(
            scope->inputs[scope->count - 1].snapshot,
            label_of("and with it '%.100s' is over its budget", subject_of(budget)).text, error);
    return refuse_garbage(scope->inputs[0].snapshot,
                          label_of("which could hide growth of '%.100s'", subject_of(budget)).text,
                          error);
}

static bool judge_without_garbage(struct budget *budget, const struct budget_scope *scope,
                                  const struct amount *before, const struct amount *after,
                                  struct error *error)
{
    const struct leak_input *first = scope->inputs, *last = first + scope->count - 1;
    int64_t stacks_gained = after->on_stacks - before->on_stacks;
    budget->allowed = allowance(budget, before->live + before->on_stacks);
    budget->measured = after->live - before->live;
    budget->is_breached = budget->measured > budget->allowed;
    budget->uncounted = stacks_gained > 0 ? stacks_gained : 0;
    if (budget->is_breached && budget->measured + stacks_gained <= budget->allowed)
        return error_set(error,
                         "snapshot %lld may still hold garbage: the growth of '%s' is over its "
                         "budget only if what stack words held there was dead; take both with --gc",
                         (long long)first->snapshot->snapshot_id, subject_of(budget));
    if (!budget->is_breached &&
        budget->measured + after->finalizable - before->finalizable > budget->allowed)
        return error_set(error,
                         "snapshot %lld may still hold garbage: the budget for '%s' is over only "
                         "by what waits for a finalizer; call GC.Collect and "
                         "GC.WaitForPendingFinalizers before it",
                         (long long)last->snapshot->snapshot_id, subject_of(budget));
    return !budget->is_breached || explain(budget, first, last, error);
}

static bool judge_amount(struct budget *budget, const struct budget_scope *scope,
                         struct error *error)
{
    const struct leak_input *first = scope->inputs, *last = first + scope->count - 1;
    struct amount before = {0}, after;
    if (!require_exact(last->snapshot, error) ||
        !amount_measure(budget, last, false, &after, error))
        return false;
    if (budget->kind == BUDGET_GROWTH &&
        !(require_exact(first->snapshot, error) &&
          amount_measure(budget, first, after.has_stacks_apart, &before, error)))
        return false;
    if (!require_class(budget, scope, error))
        return false;
    if (before.has_garbage || after.has_garbage)
        return judge_with_garbage(budget, scope, &before, &after, error);
    /* Stacks count on both sides or on neither. */
    if (!after.has_stacks_apart) {
        before.live += before.on_stacks;
        before.on_stacks = 0;
    }
    return judge_without_garbage(budget, scope, &before, &after, error);
}

static bool refuse_two_snapshots(struct error *error)
{
    return error_set(error, "two snapshots are too few to tell a leak from a warm-up; take "
                            "three, or name the one after the warm-up with --from");
}

/* No leak is larger than the heap, or than all that was allocated. */
static bool judge_leaks_with_garbage(struct budget *budget, const struct budget_scope *scope,
                                     const struct snapshot *with_garbage, struct error *error)
{
    int64_t bound = scope->inputs[scope->count - 1].snapshot->total_bytes;
    if (!bound_by_allocation(budget, scope, &bound, error))
        return false;
    if (bound >= budget->limit)
        return refuse_garbage(with_garbage, "which cannot be told from a leak", error);
    return scope->count >= 3 || scope->starts_warm || refuse_two_snapshots(error);
}

static bool judge_leaks(struct budget *budget, const struct budget_scope *scope,
                        struct error *error)
{
    struct leak_report *leaks = &budget->leaks;
    for (size_t i = 0; i < scope->count; i++)
        if (!require_exact(scope->inputs[i].snapshot, error))
            return false;
    for (size_t i = 0; i < scope->count; i++)
        if (!reach_can_tell(scope->inputs[i].snapshot))
            return judge_leaks_with_garbage(budget, scope, scope->inputs[i].snapshot, error);
    if (!leaks_find(scope->inputs, scope->count, budget->limit, EXPLANATIONS, leaks, error))
        return false;
    leak_report_drop_conservative(leaks);
    budget->measured = (int64_t)(leaks->suspects.count + leaks->suspects.left_out);
    budget->is_breached = budget->measured > 0;
    if (leaks->compared_count < 3 && !(scope->starts_warm && leaks->compared[0] == 0))
        return refuse_two_snapshots(error);
    bool is_whole =
        leaks->evidence != EVIDENCE_NONE &&
        leaks->compared[leaks->compared_count - 1] + 1 + leaks->omits_exit == scope->count &&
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
