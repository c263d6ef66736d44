#include "record/thresholds.h"

#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/units.h"

static bool parse_size(struct threshold *threshold, struct error *error)
{
    const char *text = threshold->text;
    if (!units_parse_size(text, &threshold->bytes, error))
        return false;
    if (threshold->bytes == 0)
        return error_usage(error, "a memory threshold must be above 0");
    /* As bytes, the 60 of "60,80%" would be spent at once, and not when it matters. */
    return threshold->bytes > 100 || text[strspn(text, "0123456789.")] != '\0' ||
           error_usage(error, "the memory threshold %s has no unit; write %s%% or %sMB", text, text,
                       text);
}

static bool parse_one(struct threshold *threshold, struct error *error)
{
    const char *text = threshold->text;
    if (!strchr(text, '%'))
        return parse_size(threshold, error);
    char *end;
    threshold->percent = strtod(text, &end);
    return (strcmp(end, "%") == 0 && threshold->percent > 0 && threshold->percent < 100) ||
           error_usage(
               error, "\"%s\" is no share of a memory limit; give one between 0%% and 100%%", text);
}

bool thresholds_parse(const char *list, struct thresholds *thresholds, struct error *error)
{
    for (const char *at = list;; at++) {
        at += strspn(at, " ");
        size_t size = strcspn(at, ",");
        if (thresholds->count == MAX_THRESHOLDS)
            return error_usage(error, "too many memory thresholds; give at most %d",
                               MAX_THRESHOLDS);
        struct threshold *threshold = &thresholds->items[thresholds->count++];
        if (size == 0 || size >= sizeof threshold->text)
            return error_usage(
                error, "\"%s\" is no list of memory thresholds; write it as 60%%,80%% or 2GB",
                list);
        *threshold = (struct threshold){0};
        memcpy(threshold->text, at, size);
        if (!parse_one(threshold, error))
            return false;
        at += size;
        if (!*at)
            return true;
    }
}

void thresholds_watch(struct thresholds *thresholds, const struct process *process,
                      struct gc_limit gc_limit)
{
    pid_t pid = thresholds->pid = process->pid;
    bool has_percent = false;
    for (size_t i = 0; i < thresholds->count; i++)
        has_percent |= thresholds->items[i].percent > 0;
    if (!has_percent)
        return;
    thresholds->gc_limit_bytes = gc_limit.bytes;
    if (gc_limit.bytes && process->runtime == RUNTIME_CORECLR)
        gc_commit_find(pid, gc_limit.bytes, &thresholds->reservations);
    memory_group_of(pid, &thresholds->group);
    if (gc_limit.bytes && gc_limit.is_assumed)
        console_note("cannot read all settings of process %d, so its GC's limit is taken to be %s",
                     pid, units_size(gc_limit.bytes).text);
    if (!gc_limit.bytes && memory_group_lowest_limit(&thresholds->group) < 0)
        console_note("process %d has no memory limit, so percentages are of the machine's %s", pid,
                     units_size(memory_of_machine()).text);
}

bool thresholds_are_pending(const struct thresholds *thresholds)
{
    for (size_t i = 0; i < thresholds->count; i++)
        if (!thresholds->items[i].has_fired)
            return true;
    return false;
}

static double percent_of_gc_limit(const struct thresholds *thresholds, int64_t used_bytes)
{
    if (!thresholds->gc_limit_bytes)
        return 0;
    if (used_bytes < 0)
        used_bytes = gc_commit_bytes(thresholds->pid, &thresholds->reservations);
    /* This includes native memory; but too early is better than never. */
    if (used_bytes < 0)
        used_bytes = memory_status(thresholds->pid, "RssAnon:");
    return 100 * (double)used_bytes / (double)thresholds->gc_limit_bytes;
}

const struct threshold *thresholds_fire(struct thresholds *thresholds, int64_t gc_used_bytes)
{
    int64_t resident = memory_resident(thresholds->pid);
    struct memory_limit limit;
    if (!memory_group_limit(&thresholds->group, &limit))
        limit = (struct memory_limit){.limit_bytes = memory_of_machine(), .used_bytes = resident};
    double percent = 100 * (double)limit.used_bytes / (double)limit.limit_bytes;
    double gc_percent = percent_of_gc_limit(thresholds, gc_used_bytes);
    for (size_t i = 0; resident >= 0 && i < thresholds->count; i++) {
        struct threshold *threshold = &thresholds->items[i];
        bool is_over =
            threshold->bytes ? resident > threshold->bytes : percent > threshold->percent;
        bool is_over_in_gc = !threshold->bytes && gc_percent > threshold->percent;
        if (!threshold->has_fired && (is_over || is_over_in_gc)) {
            threshold->has_fired = true;
            threshold->is_of_gc_limit = !is_over;
            return threshold;
        }
    }
    return NULL;
}
