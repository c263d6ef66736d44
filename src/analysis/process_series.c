#include "analysis/process_series.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/census_rows.h"
#include "base/array.h"

enum {
    ENOUGH_FOR_A_TREND = 3,
    MINOR_SIZE_RATIO = 20, /* a size that gained so many times less than the first is left out */
};

/* --- Which snapshots --- */

static void choose_compared(const struct leak_input *inputs, const struct leak_report *report,
                            struct process_series *series)
{
    series->is_compared = true;
    for (size_t i = 0; i < report->compared_count; i++) {
        if (inputs[report->compared[i]].snapshot->has_parts) {
            series->compared_at[series->count] = i;
            series->inputs[series->count++] = inputs[report->compared[i]];
        }
    }
}

/* The snapshots of `--every-gc` can be the best evidence for classes, and have no parts. */
static void choose_others(const struct leak_input *inputs, const struct leak_report *report,
                          struct process_series *series)
{
    size_t first = report->compared[0], last = report->compared[report->compared_count - 1];
    size_t passed = 0;
    for (size_t i = first; i <= last; i++)
        passed += inputs[i].snapshot->has_parts;
    if (passed <= series->count)
        return;
    size_t wanted = passed < LEAKS_MAX_SNAPSHOTS ? passed : LEAKS_MAX_SNAPSHOTS;
    series->is_compared = false;
    series->count = 0;
    for (size_t i = first, seen = 0; i <= last && series->count < wanted; i++)
        if (inputs[i].snapshot->has_parts && seen++ * (wanted - 1) >= series->count * (passed - 1))
            series->inputs[series->count++] = inputs[i];
}

static bool is_walked(const struct process_memory *memory)
{
    return memory->parts[MEMORY_MALLOC_USED] != UNMEASURED;
}

/* Leaves only those with malloc's chunks, if they show a trend over most of the time. The others
 * move behind them in `memories`. */
static void prefer_walked(struct process_series *series, struct process_memory *memories)
{
    size_t walked = 0;
    int64_t from = 0, to = 0;
    for (size_t i = 0; i < series->count; i++) {
        if (is_walked(&memories[i])) {
            to = series->inputs[i].unix_ns;
            from = walked++ ? from : to;
        }
    }
    int64_t span = series->inputs[series->count - 1].unix_ns - series->inputs[0].unix_ns;
    series->walked_count = walked;
    series->is_walked =
        walked == series->count || (walked >= ENOUGH_FOR_A_TREND && to - from >= span / 2);
    if (!series->is_walked)
        return;
    for (size_t i = 0, kept = 0; i < series->count; i++) {
        struct process_memory memory = memories[i];
        if (is_walked(&memory)) {
            memories[i] = memories[kept];
            memories[kept] = memory;
            series->compared_at[kept] = series->compared_at[i];
            series->inputs[kept++] = series->inputs[i];
        }
    }
    series->count = walked;
}

/* --- Their figures --- */

static void drop_if_partial(const struct process_series *series, int64_t *values)
{
    for (size_t i = 0; i < series->count; i++)
        if (values[i] < 0)
            memset(values, 0, series->count * sizeof *values);
}

static void copy_figures(struct process_series *series, const struct process_memory *memories)
{
    for (size_t i = 0; i < series->count; i++) {
        const struct process_figures *figures = &memories[i].figures;
        series->threads[i] = figures->thread_count;
        series->assemblies[i] = figures->assembly_count;
        series->dynamic_assemblies[i] = figures->dynamic_assembly_count;
        series->dynamic_methods[i] = figures->dynamic_method_count;
        series->handles[i] = figures->handle_count;
        series->files[i] = figures->fd_count;
        for (enum memory_part part = 0; part < MEMORY_PART_COUNT; part++)
            series->parts[part][i] = process_memory_part(&memories[i], part);
        for (size_t kind = 0; kind < GC_HANDLE_KIND_COUNT; kind++)
            series->handle_kinds[kind][i] = memories[i].handles[kind];
        for (size_t kind = 0; kind < OPEN_FILE_KIND_COUNT; kind++)
            series->file_kinds[kind][i] = memories[i].open_files[kind];
        if (*figures->malloc_note)
            series->malloc_note = label_of("%s", figures->malloc_note);
    }
    int64_t *counts[] = {series->threads,         series->assemblies, series->dynamic_assemblies,
                         series->dynamic_methods, series->handles,    series->files};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        drop_if_partial(series, counts[i]);
    for (size_t part = 0; part < MEMORY_PART_COUNT; part++)
        drop_if_partial(series, series->parts[part]);
    for (size_t kind = 0; kind < GC_HANDLE_KIND_COUNT; kind++)
        drop_if_partial(series, series->handle_kinds[kind]);
    for (size_t kind = 0; kind < OPEN_FILE_KIND_COUNT; kind++)
        drop_if_partial(series, series->file_kinds[kind]);
}

static bool count_weak_references(void *sum, const char *name, const struct class_stat *stat,
                                  struct error *error)
{
    static const char start[] = "System.WeakReference";
    (void)error;
    if (name && strncmp(name, start, strlen(start)) == 0 && !class_is_array(name) &&
        stat->live_count > 0)
        *(int64_t *)sum += stat->live_count;
    return true;
}

/* By name, as ids differ between files. */
static bool add_owners(struct process_series *series, size_t at,
                       const struct process_memory *memory, struct error *error)
{
    const struct leak_input *input = &series->inputs[at];
    struct class_catalog *catalog;
    if (!class_catalog_load(input->store, input->snapshot->recording_id, &catalog, error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < memory->owner_count; i++) {
        const struct class_name *class = class_catalog_name(catalog, memory->owners[i].class_id);
        uint32_t row;
        ok = heap_number_label(&series->owner_names, class ? class->name : "<unknown>", &row,
                               error) &&
             array_reserve(&series->owners, &series->owner_capacity, row + (size_t)1, error);
        if (ok) {
            series->owners[row].bytes[at] += memory->owners[i].bytes;
            series->owners[row].counts[at] += memory->owners[i].count;
            series->unowned[at] -= memory->owners[i].bytes;
        }
    }
    class_catalog_free(catalog);
    return ok;
}

static int64_t unowned_count(const struct process_series *series, const struct malloc_size *size)
{
    return series->has_owners ? size->unowned_count : size->count;
}

/* A damaged file must not make it overflow. */
static int64_t chunk_bytes(int64_t size, int64_t count)
{
    return size > 0 && count > MAX_MEMORY_FIGURE / size ? MAX_MEMORY_FIGURE : size * count;
}

static void offer_size(struct process_series *series, struct size_gain gain)
{
    for (struct size_gain *kept = series->sizes; kept < series->sizes + SERIES_MAX_SIZES; kept++) {
        if (chunk_bytes(gain.size, gain.count) > chunk_bytes(kept->size, kept->count)) {
            struct size_gain displaced = *kept;
            *kept = gain;
            gain = displaced;
        }
    }
}

static bool find_sizes(struct process_series *series, const struct process_memory *first,
                       const struct process_memory *last, struct error *error)
{
    struct map before = {0};
    for (size_t i = 0; i < first->size_count; i++) {
        int64_t *count = map_insert(&before, &first->sizes[i].size, sizeof(int64_t), error);
        if (!count) {
            map_free(&before);
            return false;
        }
        *count = unowned_count(series, &first->sizes[i]);
    }
    for (size_t i = 0; i < last->size_count; i++) {
        const int64_t *count = map_find(&before, &last->sizes[i].size, sizeof(int64_t));
        int64_t more = unowned_count(series, &last->sizes[i]) - (count ? *count : 0);
        if (more > 0)
            offer_size(series, (struct size_gain){last->sizes[i].size, more});
    }
    map_free(&before);
    int64_t least = chunk_bytes(series->sizes[0].size, series->sizes[0].count) / MINOR_SIZE_RATIO;
    for (size_t i = 1; i < SERIES_MAX_SIZES; i++)
        if (chunk_bytes(series->sizes[i].size, series->sizes[i].count) < least)
            series->sizes[i].count = 0;
    return true;
}

static bool add_chunks(struct process_series *series, const struct process_memory *memories,
                       struct error *error)
{
    series->has_owners = true;
    for (size_t i = 0; i < series->count; i++)
        series->has_owners &= memories[i].size_count && memories[i].sizes[0].unowned_count >= 0;
    for (size_t i = 0; i < series->count; i++) {
        series->unowned[i] = series->parts[MEMORY_MALLOC_USED][i];
        if (series->has_owners && !add_owners(series, i, &memories[i], error))
            return false;
        if (series->unowned[i] < 0)
            series->unowned[i] = 0;
    }
    return find_sizes(series, memories, &memories[series->count - 1], error);
}

static bool read_figures(struct process_series *series, struct process_memory *memories,
                         struct error *error)
{
    for (size_t i = 0; i < series->count; i++)
        if (!snapshot_memory(series->inputs[i].store, series->inputs[i].snapshot->snapshot_id,
                             &memories[i], error))
            return false;
    prefer_walked(series, memories);
    copy_figures(series, memories);
    for (size_t i = 0; i < series->count && series_gain(series, series->handles) > 0; i++)
        if (!census_rows_visit(series->inputs[i].store, series->inputs[i].snapshot,
                               count_weak_references, &series->weak_references[i], error))
            return false;
    return !series->is_walked || add_chunks(series, memories, error);
}

bool process_series_load(const struct leak_input *inputs, const struct leak_report *report,
                         struct process_series *series, struct error *error)
{
    *series = (struct process_series){0};
    choose_compared(inputs, report, series);
    if (series->count < ENOUGH_FOR_A_TREND && series->count < report->compared_count)
        choose_others(inputs, report, series);
    if (series->count < 2) {
        series->count = 0;
        return true;
    }
    struct process_memory memories[LEAKS_MAX_SNAPSHOTS] = {0};
    bool ok = read_figures(series, memories, error);
    for (size_t i = 0; i < COUNT_OF(memories); i++)
        process_memory_clear(&memories[i]);
    return ok;
}

void process_series_free(struct process_series *series)
{
    map_free(&series->owner_names);
    free(series->owners);
}
