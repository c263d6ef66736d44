#include "analysis/process_findings.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/trend.h"
#include "base/array.h"

/* A warm-up gains less than these. Between only two snapshots, twice as much is asked for. */
enum {
    LEAST_UNDER_SUSPECT = 256 << 10,
    LEAST_WRAPPED = 4 << 20,
    LEAST_MALLOC = 8 << 20,
    LEAST_CODE = 24 << 20,
    LEAST_OTHER = 16 << 20,
    LEAST_GC_FREE = 32 << 20,
    LEAST_STOPPED = 32 << 20, /* of malloc's, in a rise that did not go on */
    LEAST_ASSEMBLIES = 100,
    LEAST_DYNAMIC_ASSEMBLIES = 30,
    LEAST_THREADS = 40,
    LEAST_HANDLES = 2000,
    LEAST_FILES = 100,
};

/* The most that the runtime is taken to need for each. What is beyond has another cause. */
enum {
    MALLOC_PER_ASSEMBLY = 128 << 10,
    MALLOC_PER_THREAD = 128 << 10,
    MALLOC_PER_CODE_BYTE = 2,
    HANDLES_PER_THREAD_OR_ASSEMBLY = 8,
};

struct judge {
    struct process_findings *findings;
    struct process_series *series;
    int64_t min_growth;
    int64_t loose[LEAKS_MAX_SNAPSHOTS]; /* malloc's that has no owner, and no finding yet */
    struct error *error;
};

/* A warm-up fades, so a fair share must fall in the later half of the series. */
static bool keeps_rising(const struct process_series *series, const int64_t *values, int64_t least)
{
    size_t last = series->count - 1;
    int64_t gain = series_gain(series, values);
    if (last == 1)
        return gain / 2 >= least;
    return gain >= least && trend_of(values, series->count, least / 2) == TREND_GROWING &&
           values[last] - values[last / 2] >= gain / 4;
}

static bool bytes_keep_rising(const struct judge *judge, const int64_t *bytes, int64_t least)
{
    return series_gain(judge->series, bytes) >= judge->min_growth &&
           keeps_rising(judge->series, bytes, least);
}

bool process_wrappers_grow(const struct process_series *series, const int64_t *bytes,
                           bool is_under_suspect, int64_t min_growth)
{
    return series_gain(series, bytes) >= min_growth &&
           keeps_rising(series, bytes, is_under_suspect ? LEAST_UNDER_SUSPECT : LEAST_WRAPPED);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_thread(const char *class)
{
    return strcmp(class, "System.Threading.Thread") == 0;
}

static bool is_reflection(const char *class)
{
    return starts_with(class, "System.RuntimeType") || starts_with(class, "System.RuntimeMethod") ||
           starts_with(class, "System.Runtime.Loader.") ||
           (starts_with(class, "System.Reflection.") &&
            !starts_with(class, "System.Reflection.Internal.")); /* a PEReader's own buffers */
}

bool process_owner_is_runtimes(const char *class)
{
    return is_thread(class) || is_reflection(class);
}

struct process_finding *process_findings_add(struct process_findings *findings,
                                             enum growth_cause cause, const int64_t *bytes,
                                             const int64_t *counts, struct error *error)
{
    if (!array_reserve(&findings->items, &findings->capacity, findings->count + 1, error))
        return NULL;
    struct process_finding *finding = &findings->items[findings->count++];
    *finding = (struct process_finding){.cause = cause};
    for (size_t i = 0; i < findings->series.count; i++) {
        finding->bytes[i] = bytes ? bytes[i] : 0;
        finding->counts[i] = counts ? counts[i] : 0;
    }
    return finding;
}

static bool add(struct judge *judge, enum growth_cause cause, const int64_t *bytes,
                const int64_t *counts)
{
    return process_findings_add(judge->findings, cause, bytes, counts, judge->error);
}

static struct process_finding *latest(const struct judge *judge)
{
    return &judge->findings->items[judge->findings->count - 1];
}

/* --- What the runtime keeps --- */

static void add_to(int64_t *sums, const int64_t *values)
{
    for (size_t i = 0; i < LEAKS_MAX_SNAPSHOTS; i++)
        sums[i] += values[i];
}

static void add_malloc_to_latest(struct judge *judge, const int64_t *bytes)
{
    const struct process_series *series = judge->series;
    const int64_t *all = series->parts[series->is_walked ? MEMORY_MALLOC_USED : MEMORY_MALLOC];
    /* Chunks that only change their owner are no growth. */
    if (series_gain(series, bytes) > series_gain(series, all))
        bytes = all;
    if (series_gain(series, bytes) > 0) {
        add_to(latest(judge)->bytes, bytes);
        latest(judge)->malloc_bytes = series_gain(series, bytes);
    }
}

/* The runtime mallocs for each assembly and thread. No object leads to some of that, so what has no
 * owner goes with them too, unless it is more than they could need. */
static void take_malloc(struct judge *judge, bool (*is_theirs)(const char *), int64_t plausible)
{
    struct process_series *series = judge->series;
    int64_t theirs[LEAKS_MAX_SNAPSHOTS] = {0};
    for (size_t row = 0; row < series->owner_names.count; row++) {
        struct owner_row *owner = &series->owners[row];
        if (is_theirs(series_owner_name(series, row)) && series_gain(series, owner->bytes) > 0) {
            add_to(theirs, owner->bytes);
            memcpy(owner->explained, owner->bytes, sizeof owner->bytes);
        }
    }
    int64_t gain = series_gain(series, judge->loose);
    if (gain > 0 && gain <= plausible) {
        add_to(theirs, judge->loose);
        memset(judge->loose, 0, sizeof judge->loose);
    }
    add_malloc_to_latest(judge, theirs);
}

static bool judge_code(struct judge *judge)
{
    const struct process_series *series = judge->series;
    int64_t bytes[LEAKS_MAX_SNAPSHOTS] = {0};
    for (size_t i = 0; i < series->count; i++)
        bytes[i] = series->parts[MEMORY_JIT_CODE][i] + series->parts[MEMORY_LOADER_HEAPS][i];
    if (keeps_rising(series, series->assemblies, LEAST_ASSEMBLIES) ||
        keeps_rising(series, series->dynamic_assemblies, LEAST_DYNAMIC_ASSEMBLIES)) {
        if (!add(judge, CAUSE_ASSEMBLIES, bytes, series->assemblies))
            return false;
        take_malloc(judge, is_reflection,
                    series_gain(series, series->assemblies) * MALLOC_PER_ASSEMBLY);
    } else if (bytes_keep_rising(judge, bytes, LEAST_CODE)) {
        if (!add(judge, CAUSE_CODE, bytes, NULL))
            return false;
        take_malloc(judge, is_reflection, series_gain(series, bytes) * MALLOC_PER_CODE_BYTE);
    }
    return true;
}

static bool judge_threads(struct judge *judge)
{
    const struct process_series *series = judge->series;
    if (!keeps_rising(series, series->threads, LEAST_THREADS))
        return true;
    if (!add(judge, CAUSE_THREADS, series->parts[MEMORY_STACKS], series->threads))
        return false;
    take_malloc(judge, is_thread, series_gain(series, series->threads) * MALLOC_PER_THREAD);
    return true;
}

/* Handles that come with something else are left to that one's finding. */
static bool judge_handles(struct judge *judge, const struct leak_list *suspects)
{
    const struct process_series *series = judge->series;
    int64_t bare[LEAKS_MAX_SNAPSHOTS] = {0};
    for (size_t i = 0; i < series->count; i++)
        bare[i] = series->handles[i] - series->weak_references[i] - series->dynamic_methods[i] -
                  series->handle_kinds[GC_HANDLES_DEPENDENT][i] -
                  (series->threads[i] + series->assemblies[i]) * HANDLES_PER_THREAD_OR_ASSEMBLY;
    int64_t gain = series_gain(series, bare);
    for (size_t i = 0; i < suspects->count; i++)
        gain -= suspects->items[i].is_under_handles ? suspects->items[i].growth_count : 0;
    return gain < LEAST_HANDLES || !keeps_rising(series, bare, LEAST_HANDLES) ||
           !keeps_rising(series, series->handles, LEAST_HANDLES) ||
           add(judge, CAUSE_HANDLES, NULL, series->handles);
}

/* --- malloc --- */

static bool judge_other_wrappers(struct judge *judge)
{
    const struct process_series *series = judge->series;
    for (size_t row = 0; row < series->owner_names.count; row++) {
        const struct owner_row *owner = &series->owners[row];
        int64_t rest[LEAKS_MAX_SNAPSHOTS] = {0};
        for (size_t i = 0; i < series->count; i++)
            rest[i] = owner->bytes[i] - owner->explained[i];
        /* A shared chunk goes to the first object that claims it, and that can change. */
        if (!process_wrappers_grow(series, rest, false, judge->min_growth) ||
            series_gain(series, series->parts[MEMORY_MALLOC_USED]) < series_gain(series, rest) / 4)
            continue;
        if (!add(judge, CAUSE_WRAPPERS, rest, owner->counts))
            return false;
        latest(judge)->class = label_of("%s", series_owner_name(series, row));
    }
    return true;
}

static bool judge_malloc_part(struct judge *judge, enum growth_cause cause, const int64_t *bytes)
{
    int64_t gain = series_gain(judge->series, bytes);
    /* The JIT and the loader malloc too, as a program warms up. */
    int64_t code = series_gain(judge->series, judge->series->parts[MEMORY_JIT_CODE]) +
                   series_gain(judge->series, judge->series->parts[MEMORY_LOADER_HEAPS]);
    /* Chunks that only turn from used to free fill no more memory, and must give no forecast. */
    bool only_turns_free =
        cause == CAUSE_MALLOC_FREE &&
        series_gain(judge->series, judge->series->parts[MEMORY_MALLOC]) < gain / 2;
    bool is_rising =
        gain > code && !only_turns_free && bytes_keep_rising(judge, bytes, LEAST_MALLOC);
    if (!is_rising && (cause == CAUSE_UNOWNED || cause == CAUSE_MALLOC_USED ||
                       gain < LEAST_STOPPED || gain < judge->min_growth))
        return true;
    if (!add(judge, cause, bytes, NULL))
        return false;
    latest(judge)->has_stopped = !is_rising;
    return true;
}

static bool judge_malloc(struct judge *judge)
{
    const struct process_series *series = judge->series;
    if (!series->is_walked)
        return judge_malloc_part(judge, CAUSE_MALLOC, judge->loose);
    /* Chunks that only lose their owner are no growth. */
    bool uses_more = series_gain(series, series->parts[MEMORY_MALLOC_USED]) >= LEAST_MALLOC / 2;
    return judge_other_wrappers(judge) &&
           (!uses_more ||
            judge_malloc_part(judge, series->has_owners ? CAUSE_UNOWNED : CAUSE_MALLOC_USED,
                              judge->loose)) &&
           judge_malloc_part(judge, CAUSE_MALLOC_FREE, series->parts[MEMORY_MALLOC_FREE]);
}

/* --- The rest --- */

/* Each collection turns garbage into free space, and the young generation's room is touched once.
 * Neither makes the whole heap keep growing. A heap with more objects also needs more room. */
static bool judge_gc_free(struct judge *judge)
{
    const struct process_series *series = judge->series;
    const int64_t *room = series->parts[MEMORY_GC_FREE], *objects = series->parts[MEMORY_OBJECTS];
    int64_t heap[LEAKS_MAX_SNAPSHOTS] = {0};
    for (size_t i = 0; i < series->count; i++)
        heap[i] = room[i] + objects[i];
    return series->count == 2 || !bytes_keep_rising(judge, room, LEAST_GC_FREE) ||
           !keeps_rising(series, heap, LEAST_GC_FREE) ||
           series_gain(series, room) <= series_gain(series, objects) ||
           add(judge, CAUSE_GC_FREE, room, NULL);
}

static int compare_weights(const void *left, const void *right)
{
    const struct process_finding *a = left, *b = right;
    int64_t weight = process_finding_weight(a), other = process_finding_weight(b);
    if (weight != other)
        return weight > other ? -1 : 1;
    return (a->cause > b->cause) - (a->cause < b->cause);
}

bool process_findings_judge(struct process_findings *findings, const struct leak_list *suspects,
                            int64_t min_growth, struct error *error)
{
    struct process_series *series = &findings->series;
    if (!series->count)
        return true;
    struct judge judge = {
        .findings = findings, .series = series, .min_growth = min_growth, .error = error};
    memcpy(judge.loose, series->is_walked ? series->unowned : series->parts[MEMORY_MALLOC],
           sizeof judge.loose);
    const int64_t *other = series->parts[MEMORY_OTHER];
    if (!judge_code(&judge) || !judge_threads(&judge) || !judge_handles(&judge, suspects) ||
        !judge_malloc(&judge) || !judge_gc_free(&judge) ||
        (keeps_rising(series, series->files, LEAST_FILES) &&
         !add(&judge, CAUSE_FILES, NULL, series->files)) ||
        (bytes_keep_rising(&judge, other, LEAST_OTHER) && !add(&judge, CAUSE_OTHER, other, NULL)))
        return false;
    for (size_t i = 0; i < findings->count; i++) {
        struct process_finding *finding = &findings->items[i];
        finding->growth_bytes = series_gain(series, finding->bytes);
        finding->growth_count = series_gain(series, finding->counts);
        finding->bytes_per_hour = finding->has_stopped
                                      ? UNMEASURED
                                      : leak_rate(series->inputs, series->count, finding->bytes);
    }
    if (findings->count)
        qsort(findings->items, findings->count, sizeof *findings->items, compare_weights);
    return true;
}

double process_findings_rate(const struct process_findings *findings)
{
    const struct process_series *series = &findings->series;
    if (series->count < 3)
        return 0;
    /* The GC uses its free space again before it passes its own limit. */
    bool is_gc_bounded = series->inputs[series->count - 1].snapshot->gc_limit_bytes != UNMEASURED;
    double sum = 0;
    for (size_t i = 0; i < findings->count; i++) {
        const struct process_finding *finding = &findings->items[i];
        if (finding->bytes_per_hour > 0 && !(finding->cause == CAUSE_GC_FREE && is_gc_bounded))
            sum += (double)finding->bytes_per_hour;
    }
    return sum;
}

static int64_t growth_within(const struct process_finding *finding, enum memory_part part)
{
    enum growth_cause cause = finding->cause;
    int64_t own = finding->growth_bytes - finding->malloc_bytes;
    switch (part) {
    case MEMORY_GC_FREE:
        return cause == CAUSE_GC_FREE ? own : 0;
    case MEMORY_MALLOC:
        return cause <= CAUSE_MALLOC_FREE ? own : finding->malloc_bytes;
    case MEMORY_MALLOC_USED:
        return cause <= CAUSE_MALLOC ? own : finding->malloc_bytes;
    case MEMORY_MALLOC_FREE:
        return cause == CAUSE_MALLOC_FREE || cause == CAUSE_MALLOC ? own : 0;
    case MEMORY_JIT_CODE:
    case MEMORY_LOADER_HEAPS:
        return cause == CAUSE_ASSEMBLIES || cause == CAUSE_CODE ? own : 0;
    case MEMORY_STACKS:
        return cause == CAUSE_THREADS ? own : 0;
    default:
        return part == MEMORY_OTHER && cause == CAUSE_OTHER ? own : 0;
    }
}

bool process_findings_cover(const struct process_findings *findings, enum memory_part part,
                            int64_t gain)
{
    int64_t explained = 0;
    for (size_t i = 0; i < findings->count; i++)
        explained += growth_within(&findings->items[i], part);
    /* A finding's snapshots may span only half of the time. */
    return explained >= gain / 4;
}
