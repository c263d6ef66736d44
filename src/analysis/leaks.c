#include "analysis/leaks.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/growth.h"
#include "analysis/leak_holders.h"
#include "analysis/ranking.h"
#include "base/array.h"
#include "base/map.h"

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

/* The GC's resident memory can be less than its objects, as untouched arrays take no pages. */
static int64_t gc_free_bytes(const struct snapshot *snapshot)
{
    if (snapshot->gc_resident_bytes == UNMEASURED || snapshot->total_bytes == UNMEASURED ||
        snapshot->gc_resident_bytes < snapshot->total_bytes)
        return snapshot->free_bytes;
    return snapshot->gc_resident_bytes - snapshot->total_bytes;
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

static void split_memory(const struct snapshot *first, const struct snapshot *last,
                         struct leak_report *report)
{
    report->process = change_of(first->working_set_bytes, last->working_set_bytes);
    report->objects = change_of(first->total_bytes, last->total_bytes);
    report->gc_free = change_of(gc_free_bytes(first), gc_free_bytes(last));
    report->native = change_of(native_bytes(first), native_bytes(last));
    int64_t process = report->process.after - report->process.before;
    int64_t rest = report->native.after - report->native.before;
    if (report->native.before == UNMEASURED && report->objects.before != UNMEASURED)
        rest = process - (report->objects.after - report->objects.before);
    report->is_mostly_native =
        process >= NOTABLE_NATIVE_GROWTH && rest >= NOTABLE_NATIVE_GROWTH && rest > process / 2;
}

/* Classes by name, as ids differ between files; a suspect's figures for each. */
struct class_series {
    struct map names;
    struct leak_suspect *rows;
    size_t capacity;
};

static bool add_stat(struct class_series *series, size_t at, const char *name,
                     const struct class_stat *stat, struct error *error)
{
    int64_t *number = map_insert(&series->names, name, strlen(name), error);
    if (!number || !array_reserve(&series->rows, &series->capacity, series->names.count, error))
        return false;
    if (*number == 0)
        *number = (int64_t)series->names.count;
    series->rows[*number - 1].bytes[at] += stat->live_bytes;
    series->rows[*number - 1].counts[at] += stat->live_count;
    return true;
}

static bool add_census(struct class_series *series, size_t at, const struct leak_input *input,
                       struct error *error)
{
    struct class_catalog *catalog;
    if (!class_catalog_load(input->store, input->snapshot->recording_id, &catalog, error))
        return false;
    struct class_stat *stats = NULL;
    size_t count = 0;
    bool ok =
        snapshot_class_stats(input->store, input->snapshot->snapshot_id, &stats, &count, error);
    for (size_t i = 0; ok && i < count; i++) {
        const struct class_name *class = class_catalog_name(catalog, stats[i].class_id);
        ok = !class || add_stat(series, at, class->name, &stats[i], error);
    }
    free(stats);
    class_catalog_free(catalog);
    return ok;
}

static bool find_classes(const struct leak_input *inputs, int64_t min_growth, size_t top,
                         struct leak_report *report, struct error *error)
{
    struct class_series series = {0};
    struct ranking ranking = {.top = top};
    size_t last = report->compared_count - 1;
    bool ok = true;
    for (size_t i = 0; ok && i <= last; i++)
        ok = add_census(&series, i, &inputs[i], error);
    for (uint32_t id = 0; ok && series.rows && id < series.names.count; id++) {
        struct leak_suspect *row = &series.rows[id];
        row->growth_bytes = row->bytes[last] - row->bytes[0];
        row->growth_count = row->counts[last] - row->counts[0];
        if (keeps_growing(row->bytes, last + 1, min_growth))
            ok = ranking_offer(&ranking, id, (uint64_t)row->growth_bytes, error);
    }
    ranking_settle(&ranking);
    report->left_out = ranking.offered - ranking.count;
    ok = ok && array_reserve(&report->suspects, &report->suspect_capacity, ranking.count, error);
    for (size_t i = 0; ok && series.rows && i < ranking.count; i++) {
        struct leak_suspect *suspect = &report->suspects[report->suspect_count++];
        *suspect = series.rows[ranking.items[i].id];
        suspect->class = strdup(map_key(&series.names, ranking.items[i].id));
        ok = suspect->class || error_no_memory(error);
    }
    free(ranking.items);
    free(series.rows);
    map_free(&series.names);
    return ok;
}

bool leaks_find(const struct leak_input *inputs, size_t input_count, int64_t min_growth, size_t top,
                struct leak_report *report, struct error *error)
{
    *report = (struct leak_report){.undecided = unknown};
    size_t choice = 0;
    while (choice < COUNT_OF(choices) && !choose(inputs, input_count, &choices[choice], report))
        choice++;
    if (report->compared_count < 2)
        return error_set(error, "growth takes two or more snapshots of one process; add more with "
                                "collect --full, some time apart");
    struct leak_input compared[LEAKS_MAX_SNAPSHOTS];
    for (size_t i = 0; i < report->compared_count; i++)
        compared[i] = inputs[report->compared[i]];
    split_memory(compared[0].snapshot, compared[report->compared_count - 1].snapshot, report);
    bool ok = true;
    if (report->evidence == EVIDENCE_PATHS)
        ok = leak_holders_find(compared, min_growth, top, report, error);
    else if (report->evidence == EVIDENCE_CLASSES)
        ok = find_classes(compared, min_growth, top, report, error);
    if (!ok)
        leak_report_free(report);
    return ok;
}

void leak_report_free(struct leak_report *report)
{
    for (size_t i = 0; i < report->suspect_count; i++) {
        free(report->suspects[i].class);
        free(report->suspects[i].field);
        path_free(&report->suspects[i].path);
    }
    free(report->suspects);
    *report = (struct leak_report){0};
}

const char *leak_verdict(const struct leak_report *report)
{
    return report->compared_count > 2 ? "keeps growing" : "grew";
}
