#include "analysis/leaks.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/holders/verdict.h"
#include "analysis/leak_classes.h"
#include "analysis/process_findings.h"
#include "base/array.h"

#define HOUR_NS 3600e9

enum { NOTABLE_NATIVE_GROWTH = 16 << 20 }; /* less comes and goes with the JIT and the threads */

static const struct memory_change unknown = {UNMEASURED, UNMEASURED};

typedef bool snapshot_test(const struct snapshot *snapshot);

static bool has_all_roots(const struct snapshot *snapshot)
{
    return snapshot->is_full && snapshot->has_all_roots;
}

static bool is_full(const struct snapshot *snapshot)
{
    return snapshot->is_full;
}

static bool is_collected(const struct snapshot *snapshot)
{
    return snapshot->after_full_gc && snapshot->total_bytes != UNMEASURED;
}

static bool is_any(const struct snapshot *snapshot)
{
    (void)snapshot;
    return true;
}

/* The best evidence first. It takes three snapshots to tell a trend. */
static const struct choice {
    snapshot_test *test;
    size_t least;
    enum leak_evidence evidence;
} choices[] = {
    {has_all_roots, 3, EVIDENCE_PATHS},  {is_full, 3, EVIDENCE_PATHS}, {is_full, 2, EVIDENCE_PATHS},
    {is_collected, 2, EVIDENCE_CLASSES}, {is_any, 2, EVIDENCE_NONE},
};

static bool choose(const struct leak_input *inputs, size_t input_count, const struct choice *choice,
                   struct leak_report *report)
{
    size_t passed = 0;
    for (size_t i = 0; i < input_count; i++)
        passed += choice->test(inputs[i].snapshot);
    if (passed < choice->least)
        return false;
    size_t wanted = passed < LEAKS_MAX_SNAPSHOTS ? passed : LEAKS_MAX_SNAPSHOTS;
    for (size_t i = 0, seen = 0; i < input_count && report->compared_count < wanted; i++)
        if (choice->test(inputs[i].snapshot) &&
            seen++ * (wanted - 1) >= report->compared_count * (passed - 1))
            report->compared[report->compared_count++] = i;
    report->evidence = choice->evidence;
    return true;
}

static struct memory_change change_of(int64_t before, int64_t after)
{
    return before < 0 || after < 0 ? unknown : (struct memory_change){before, after};
}

static int64_t native_bytes(const struct snapshot *snapshot)
{
    if (snapshot->working_set_bytes == UNMEASURED)
        return UNMEASURED;
    if (snapshot->gc_resident_bytes != UNMEASURED)
        return snapshot->working_set_bytes - snapshot->gc_resident_bytes;
    if (snapshot->total_bytes == UNMEASURED || snapshot->free_bytes == UNMEASURED)
        return UNMEASURED;
    return snapshot->working_set_bytes - snapshot->total_bytes - snapshot->free_bytes;
}

static void compare_parts(const struct process_memory *first, const struct process_memory *last,
                          struct leak_report *report)
{
    for (enum memory_part part = 0; part < MEMORY_PART_COUNT; part++)
        report->parts[part] =
            change_of(process_memory_part(first, part), process_memory_part(last, part));
    if (report->parts[MEMORY_MALLOC_USED].before != UNMEASURED)
        report->parts[MEMORY_MALLOC] = unknown;
    report->has_parts = report->parts[MEMORY_OTHER].before != UNMEASURED;
}

static bool read_parts(const struct leak_input *input, struct process_memory *memory,
                       struct error *error)
{
    return !input->snapshot->has_parts ||
           snapshot_memory(input->store, input->snapshot->snapshot_id, memory, error);
}

static bool split_by_part(const struct leak_input *first, const struct leak_input *last,
                          struct leak_report *report, struct error *error)
{
    struct process_memory before = process_memory_blank(), after = before;
    bool ok = read_parts(first, &before, error) && read_parts(last, &after, error);
    compare_parts(&before, &after, report);
    report->gc_free = change_of(snapshot_gc_free_bytes(first->snapshot, &before),
                                snapshot_gc_free_bytes(last->snapshot, &after));
    process_memory_clear(&before);
    process_memory_clear(&after);
    return ok;
}

static void split_memory(const struct snapshot *first, const struct snapshot *last,
                         struct leak_report *report)
{
    report->process = change_of(first->working_set_bytes, last->working_set_bytes);
    report->objects = change_of(first->total_bytes, last->total_bytes);
    report->native = change_of(native_bytes(first), native_bytes(last));
    int64_t process = report->process.after - report->process.before;
    int64_t rest = report->native.after - report->native.before;
    if (report->native.before == UNMEASURED && report->objects.before != UNMEASURED)
        rest = process - (report->objects.after - report->objects.before);
    report->is_mostly_native =
        process >= NOTABLE_NATIVE_GROWTH && rest >= NOTABLE_NATIVE_GROWTH && rest > process / 2;
}

static int64_t per_hour(const struct leak_input *compared, const int64_t *bytes, size_t from,
                        size_t to)
{
    double hours = (double)(compared[to].unix_ns - compared[from].unix_ns) / HOUR_NS;
    double rate = hours > 0 ? (double)(bytes[to] - bytes[from]) / hours : 0;
    return rate > 0 && rate < 0x1p62 ? (int64_t)rate : UNMEASURED;
}

/* Leaves out a first rise that is far steeper than the rest: that was a warm-up. */
int64_t leak_rate(const struct leak_input *compared, size_t count, const int64_t *bytes)
{
    size_t last = count - 1;
    int64_t whole = per_hour(compared, bytes, 0, last), later = per_hour(compared, bytes, 1, last);
    return later != UNMEASURED && later < whole / 2 ? later : whole;
}

void leak_list_count(struct leak_list *list, const struct leak_input *compared, size_t count,
                     const int64_t *bytes)
{
    int64_t rate = leak_rate(compared, count, bytes);
    list->growth_bytes += bytes[count - 1] - bytes[0];
    list->bytes_per_hour += rate == UNMEASURED ? 0 : (double)rate;
}

static void consider_limit(struct leak_forecast *forecast, int64_t limit, int64_t used,
                           double bytes_per_hour, bool is_gc_limit)
{
    if (bytes_per_hour <= 0)
        return;
    double left_ns = (double)(limit > used ? limit - used : 0) / bytes_per_hour * HOUR_NS;
    if (limit != UNMEASURED && used != UNMEASURED && left_ns < 0x1p62 &&
        (forecast->limit_bytes == UNMEASURED || (int64_t)left_ns < forecast->left_ns))
        *forecast = (struct leak_forecast){limit, is_gc_limit, (int64_t)left_ns};
}

static void forecast(const struct leak_input *compared, struct leak_report *report)
{
    size_t last = report->compared_count - 1;
    const struct snapshot *snapshot = compared[last].snapshot;
    double total = report->suspects.bytes_per_hour;
    for (size_t i = 0; i < report->suspects.count; i++) {
        struct leak_suspect *suspect = &report->suspects.items[i];
        suspect->bytes_per_hour = leak_rate(compared, last + 1, suspect->bytes);
    }
    if (last < 2)
        return;
    /* The GC collects all garbage before it gives up. */
    bool knows_garbage = report->evidence == EVIDENCE_PATHS && !report->lacks_roots;
    consider_limit(&report->forecast, snapshot->gc_limit_bytes,
                   knows_garbage ? report->reachable.after : snapshot->total_bytes, total, true);
    consider_limit(&report->forecast, snapshot->memory_limit_bytes, snapshot->working_set_bytes,
                   total + process_findings_rate(report->findings), false);
}

static void clear_suspect(struct leak_suspect *suspect)
{
    free(suspect->class);
    free(suspect->birthplace_class);
    birthplace_free(&suspect->birthplace);
    path_free(&suspect->path);
    path_free(&suspect->trunk);
    async_stack_free(&suspect->calls.stack);
}

static void shorten_list(struct leak_list *list, size_t count)
{
    while (list->count > count)
        clear_suspect(&list->items[--list->count]);
}

/* Small mentions only account for a rise that nothing else explains. */
static void drop_trifles(struct leak_list *mentions, int64_t min_growth)
{
    size_t count = 0;
    mentions->growth_bytes = 0;
    while (count < mentions->count && mentions->items[count].growth_bytes >= min_growth)
        mentions->growth_bytes += mentions->items[count++].growth_bytes;
    shorten_list(mentions, count);
    mentions->left_out = 0;
}

static bool find_among(const struct leak_input *inputs, size_t input_count, int64_t min_growth,
                       size_t top, struct leak_report *report, struct error *error)
{
    *report = (struct leak_report){
        .top = top, .reachable = unknown, .undecided = unknown, .forecast.limit_bytes = UNMEASURED};
    size_t choice = 0;
    while (choice < COUNT_OF(choices) && !choose(inputs, input_count, &choices[choice], report))
        choice++;
    if (report->compared_count < 2)
        return error_set(error, "growth takes two or more snapshots of one process; add more with "
                                "collect --full, some time apart");
    struct leak_input compared[LEAKS_MAX_SNAPSHOTS];
    size_t last = report->compared_count - 1;
    for (size_t i = 0; i <= last; i++)
        compared[i] = inputs[report->compared[i]];
    report->span_ns = compared[last].unix_ns - compared[0].unix_ns;
    split_memory(compared[0].snapshot, compared[last].snapshot, report);
    report->findings = calloc(1, sizeof *report->findings);
    if (!report->findings)
        return error_no_memory(error);
    bool ok = split_by_part(compared, &compared[last], report, error) &&
              process_series_load(inputs, report, &report->findings->series, error);
    if (ok && report->evidence == EVIDENCE_PATHS)
        ok = verdict_find(compared, min_growth, top, report, error);
    else if (ok && report->evidence == EVIDENCE_CLASSES)
        ok = leak_classes_find(compared, min_growth, top, report, error);
    ok = ok && process_findings_judge(report->findings, &report->suspects, min_growth, error);
    if (ok && report->findings->count && !report->suspects.count)
        drop_trifles(&report->mentions, min_growth);
    if (ok)
        forecast(compared, report);
    else
        leak_report_free(report);
    return ok;
}

static size_t precise_count(const struct leak_list *suspects)
{
    return suspects->count + suspects->left_out - suspects->conservative_count;
}

bool leaks_find(const struct leak_input *inputs, size_t input_count, int64_t min_growth, size_t top,
                struct leak_report *report, struct error *error)
{
    if (input_count <= 3 || strcmp(inputs[input_count - 1].snapshot->trigger, "exit") != 0)
        return find_among(inputs, input_count, min_growth, top, report, error);
    /* A program that ends lets go of much, its leak too, so first look without that snapshot. */
    if (!find_among(inputs, input_count - 1, min_growth, top, report, error))
        return false;
    report->omits_exit =
        (report->suspects.count || report->findings->count) && report->compared_count > 2;
    if (report->omits_exit && precise_count(&report->suspects))
        return true;
    struct leak_report whole;
    bool ok = find_among(inputs, input_count, min_growth, top, &whole, error);
    if (ok && report->omits_exit && !precise_count(&whole.suspects)) {
        leak_report_free(&whole);
    } else {
        leak_report_free(report);
        *report = whole;
    }
    return ok;
}

static void free_findings(struct process_findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        if (findings->items[i].holder)
            clear_suspect(findings->items[i].holder);
        free(findings->items[i].holder);
    }
    process_series_free(&findings->series);
    free(findings->items);
    free(findings);
}

static void free_list(struct leak_list *list)
{
    shorten_list(list, 0);
    free(list->items);
}

void leak_report_drop_conservative(struct leak_report *report)
{
    struct leak_list *suspects = &report->suspects;
    size_t count = precise_count(suspects);
    shorten_list(suspects, count);
    suspects->left_out = count - suspects->count;
}

void leak_report_free(struct leak_report *report)
{
    free_list(&report->suspects);
    free_list(&report->mentions);
    if (report->findings)
        free_findings(report->findings);
    *report = (struct leak_report){0};
}

const char *leak_verdict(const struct leak_report *report)
{
    return report->compared_count > 2 ? "keeps growing" : "grew";
}
