#include "report/leak_advice.h"

#include <fnmatch.h>
#include <string.h>

#include "analysis/process_findings.h"
#include "base/array.h"

static const char event[] = "An event keeps its subscribers: remove their handlers.";
static const char timer[] = "Each is kept by a running timer: dispose of the Timer or "
                            "CancellationTokenSource, or cancel the Task.Delay.";
static const char registration[] =
    "Each is registered on a long-lived CancellationToken: dispose of the registration, or end the "
    "wait that made it.";
static const char container[] = "The container keeps each disposable that it makes until its scope "
                                "ends, and this one lasts: resolve them from a scope of their own.";
static const char lock[] =
    "These wait for a semaphore: see that it is released, and cancel a wait that is given up.";
static const char channel_wait[] = "These wait on a channel, and stay until it is their turn: "
                                   "cancel a wait that is given up, or use it again.";
static const char queue[] = "More is put in than is taken out: bound the queue, and check that "
                            "its consumer runs and keeps up.";
static const char cache[] =
    "Entries are added and not removed: if this is a cache, give it a size limit or an expiry.";

/* Each is known by one step of the trunk. Patterns are as for the shell; NULL matches all. */
static const struct sign {
    const char *field, *class;
    bool needs_more_entries; /* and not the same entries getting larger */
    const char *advice;
} signs[] = {
    {"_invocationList", NULL, true, event},
    {"_helperObject", "System.Delegate+Wrapper\\[]", true, event},
    {"delegates", "System.Delegate\\[]", true, event},
    {NULL, "System.Threading.TimerQueue", false, timer},
    {NULL, "System.Threading.Timer+Scheduler", false, timer},
    {NULL, "System.Threading.CancellationTokenSource+Registrations", false, registration},
    {NULL, "System.Threading.SparselyPopulatedArray<*CancellationCallbackInfo>*", false,
     registration},
    {"m_async[HT]*", NULL, true, lock},
    {NULL, "System.Threading.SemaphoreSlim+TaskNode", true, lock},
    {NULL, "System.Threading.Channels.*AsyncOperation*", true, channel_wait},
    {"m_continuationObject", "System.Collections.Generic.*List*<*", true,
     "These wait for a task that has not completed: complete or cancel it, or stop waiting."},
    {"<dependent>", NULL, false, "A ConditionalWeakTable's value lives as long as its key does."},
    {NULL, "System.Collections.*Queue<*>", true, queue},
    {NULL, "System.Threading.Channels.Unbounded*Channel<*>", true, queue},
    {NULL, "System.Collections.*Dictionary<*>", true, cache},
};

/* Here the holder tells more than the collection under it does. */
static const struct {
    const char *holder, *advice;
} holders[] = {
    {"Microsoft.Extensions.DependencyInjection.*ServiceProviderEngineScope._disposables",
     container},
    {"Microsoft.Extensions.DependencyInjection.*ServiceProviderEngineScope -> *List<*", container},
    {"Autofac.Core.Disposer._items", container},
    {"Microsoft.Extensions.Caching.Memory.MemoryCache*",
     "A MemoryCache drops an entry only when it expires or a SizeLimit is passed: set one of "
     "them."},
};

static bool matches(const char *pattern, const char *text)
{
    return !pattern || (text && fnmatch(pattern, text, 0) == 0);
}

/* Whether a step is one of a collection's entries, and no part of how the collection is built. */
static bool is_entry_of(const struct path_step *step, const char *collection)
{
    const char *arguments = strchr(collection, '<');
    return matches("*[._]value", step->field) ||
           (step->class && arguments && strstr(arguments, step->class));
}

/* The last sign lies nearest to what piles up. A collection within a token or a timer queue is only
 * how that is built, so it is no sign; nor is one whose growth all lies under a single entry. */
static const char *advice_for_trunk(const struct leak_suspect *suspect)
{
    const struct sign *found = NULL;
    const char *found_class = NULL;
    for (size_t i = suspect->trunk.owner_id ? 1 : 0; i < suspect->trunk.step_count; i++) {
        const struct path_step *step = &suspect->trunk.steps[i];
        if (found && (found->advice == cache || found->advice == queue) &&
            i + 1 < suspect->trunk.step_count && is_entry_of(step, found_class))
            found = NULL;
        for (const struct sign *sign = signs; sign < signs + COUNT_OF(signs); sign++) {
            if (matches(sign->field, step->field) && matches(sign->class, step->class) &&
                (suspect->has_more_entries || !sign->needs_more_entries) &&
                (!found || found->needs_more_entries)) {
                found = sign;
                found_class = step->class;
            }
        }
    }
    /* A library's own tables and queues are not for the user to bound. */
    bool is_users = !name_is_framework(holder_name_field(&suspect->holder).text) &&
                    suspect->via.form == NAME_NONE;
    return found && (is_users || found->advice != cache) ? found->advice : "";
}

static const char *fixed_advice(const struct leak_suspect *suspect)
{
    if (suspect->holds_load_contexts)
        return "Each keeps its AssemblyLoadContext from unloading: let go of the context's types "
               "and instances.";
    if (suspect->is_async_local)
        return "This AsyncLocal belongs to a flow that does not end: undo in that same flow what "
               "each turn adds to it.";
    for (size_t i = 0; i < COUNT_OF(holders); i++)
        if (matches(holders[i].holder, holder_name_text(&suspect->holder).text) &&
            suspect->has_more_entries)
            return holders[i].advice;
    const char *advice = advice_for_trunk(suspect);
    if (advice == registration && matches("System.Threading.*Linked*Source", suspect->class))
        return "A linked source stays registered on its parent token until it is disposed of: "
               "dispose of each.";
    return advice;
}

static bool comes_with_assemblies(const struct leak_report *report,
                                  const struct leak_suspect *suspect)
{
    for (size_t i = 0; i < report->findings->count; i++)
        if (report->findings->items[i].cause == CAUSE_ASSEMBLIES)
            return suspect->is_under_handles &&
                   matches("System.Reflection.Runtime*", suspect->class);
    return false;
}

struct label leak_advice(const struct leak_report *report, const struct leak_suspect *suspect)
{
    if (suspect->is_finalizer_queue && *report->finalizing.text)
        return label_of("The finalizer thread is stuck in %.700s, so nothing behind it is freed.",
                        report->finalizing.text);
    if (suspect->is_finalizer_queue)
        return label_of("The finalizer thread is stuck, or too slow: these stay in its queue. Look "
                        "at its stack.");
    if (comes_with_assemblies(report, suspect))
        return label_of("The runtime keeps these for the assemblies that pile up.");
    const char *advice = fixed_advice(suspect);
    if (suspect->is_conservative)
        return label_of("Only a conservative root reaches these: a word on a stack that looks like "
                        "a reference, and may be stale.%s%s",
                        *advice ? " " : "", advice);
    return label_of("%s", advice);
}
