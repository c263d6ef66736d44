#include "report/timeline.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/console.h"
#include "base/units.h"
#include "report/class_rows.h"
#include "report/memory_lines.h"
#include "report/provenance.h"
#include "report/sparkline.h"
#include "store/census_sweep.h"

enum { MOST_SINGLE_ROWS = 60, GROUPS = 30, WIDTH_FOR_ALL_COLUMNS = 110 };
#define DAY_NS (INT64_C(86400) * 1000000000)

/* A snapshot's parts of memory, and then these. */
enum { THREADS = MEMORY_PART_COUNT, ASSEMBLIES, HANDLES, DESCRIPTORS, PROCESS_FIGURE_COUNT };

struct point {
    const struct snapshot *snapshot;
    int64_t *process_figures; /* NULL when it has no parts */
    int64_t unix_ns, pid;
    bool starts_process; /* another than that of the point before */
};

struct timeline {
    FILE *out;
    const struct timeline_options *options;
    struct point *points;
    size_t count, class_count;
    struct provenance first_process;
    enum time_style time_style;
    bool has_several_processes, has_freed, has_collections, has_labels, has_estimates;
    bool has_parts, has_unsplit_malloc;
};

static bool load_parts(struct timeline *timeline, struct store *store, struct point *point,
                       struct error *error)
{
    struct process_memory memory;
    int64_t *figures = point->process_figures = calloc(PROCESS_FIGURE_COUNT, sizeof *figures);
    if (!figures)
        return error_no_memory(error);
    if (!snapshot_memory_unless_dropped(store, point->snapshot->snapshot_id, &memory, error))
        return false;
    for (enum memory_part part = 0; part < MEMORY_PART_COUNT; part++)
        figures[part] = process_memory_part(&memory, part);
    figures[THREADS] = memory.figures.thread_count;
    figures[ASSEMBLIES] = memory.figures.assembly_count;
    figures[HANDLES] = memory.figures.handle_count;
    figures[DESCRIPTORS] = memory.figures.fd_count;
    timeline->has_parts = true;
    timeline->has_unsplit_malloc |= memory.parts[MEMORY_MALLOC] != UNMEASURED;
    process_memory_clear(&memory);
    return true;
}

static int64_t process_figure_of(const struct point *point, int figure)
{
    return point->process_figures ? point->process_figures[figure] : UNMEASURED;
}

static bool load_points(struct timeline *timeline, struct store *store,
                        struct snapshot *const *snapshots, struct error *error)
{
    struct provenance provenance = {0};
    for (size_t i = 0; i < timeline->count; i++) {
        const struct snapshot *snapshot = snapshots[i];
        struct point *point = &timeline->points[i];
        if (snapshot->recording_id != provenance.recording_id) {
            struct provenance previous = provenance;
            if (!provenance_load(store, snapshot->recording_id, &provenance, error))
                return false;
            point->starts_process =
                i > 0 && !provenance_may_be_same_process(&previous, &provenance);
        }
        if (i == 0)
            timeline->first_process = provenance;
        point->snapshot = snapshot;
        point->unix_ns = provenance_unix_ns(&provenance, snapshot->time_ns);
        point->pid = provenance.pid;
        timeline->has_several_processes |= point->starts_process;
        timeline->has_freed |= snapshot->has_freed;
        timeline->has_collections |= snapshot->gc_generation >= 0 || snapshot->after_full_gc;
        timeline->has_labels |= snapshot->label[0] != '\0';
        timeline->has_estimates |= snapshot->is_estimate;
        if (snapshot->has_parts && !load_parts(timeline, store, point, error))
            return false;
    }
    bool is_one_day = timeline->points[0].unix_ns / DAY_NS ==
                      timeline->points[timeline->count - 1].unix_ns / DAY_NS;
    timeline->time_style = is_one_day ? TIME_CLOCK : TIME_DAY_AND_CLOCK;
    return true;
}

static bool print_single_rows(const struct timeline *timeline, struct error *error)
{
    bool is_wide = console_width(timeline->out) >= WIDTH_FOR_ALL_COLUMNS;
    bool has_glob = timeline->options->class_glob, has_freed = timeline->has_freed;
    const struct column columns[] = {
        {"snapshot_id", "ID", COLUMN_INTEGER},
        {"recording_id", NULL, COLUMN_INTEGER},
        {"pid", timeline->has_several_processes ? "PID" : NULL, COLUMN_INTEGER},
        {"taken_at", NULL, COLUMN_TEXT},
        {NULL, "Time (UTC)", COLUMN_TEXT},
        {"time_ns", NULL, COLUMN_DURATION},
        {"trigger", is_wide || !timeline->has_collections ? "Trigger" : NULL, COLUMN_TEXT},
        {NULL, timeline->has_collections ? "After" : NULL, COLUMN_TEXT},
        {"gc_generation", NULL, COLUMN_INTEGER},
        {"after_full_gc", NULL, COLUMN_FLAG},
        {has_glob ? "live_count" : "object_count",
         is_wide || has_glob || !has_freed ? "Objects" : NULL, COLUMN_COUNT},
        {has_glob ? "live_bytes" : "total_bytes", has_glob ? "Size" : "Heap", COLUMN_BYTES},
        {"freed_count", has_freed && (is_wide || has_glob) ? "Freed" : NULL, COLUMN_COUNT},
        {"freed_bytes", has_freed ? "Freed size" : NULL, COLUMN_BYTES},
        {"working_set_bytes", is_wide || !has_glob ? "Working set" : NULL, COLUMN_BYTES},
        {"pause_ns", is_wide || !has_glob ? "Pause" : NULL, COLUMN_DURATION},
        {"label", timeline->has_labels ? "Label" : NULL, COLUMN_NAME},
        {"is_estimate", NULL, COLUMN_FLAG},
        {"objects_bytes", NULL, COLUMN_BYTES},
        {"gc_free_bytes", NULL, COLUMN_BYTES},
        {"gc_bookkeeping_bytes", NULL, COLUMN_BYTES},
        {"malloc_bytes", NULL, COLUMN_BYTES},
        {"malloc_used_bytes", NULL, COLUMN_BYTES},
        {"malloc_free_bytes", NULL, COLUMN_BYTES},
        {"jit_code_bytes", NULL, COLUMN_BYTES},
        {"loader_heaps_bytes", NULL, COLUMN_BYTES},
        {"stacks_bytes", NULL, COLUMN_BYTES},
        {"images_bytes", NULL, COLUMN_BYTES},
        {"other_bytes", NULL, COLUMN_BYTES},
        {"thread_count", NULL, COLUMN_COUNT},
        {"assembly_count", NULL, COLUMN_COUNT},
        {"handle_count", NULL, COLUMN_COUNT},
        {"fd_count", NULL, COLUMN_COUNT},
    };
    enum table_format format = timeline->options->format;
    struct table *table = table_begin(timeline->out, format, columns, COUNT_OF(columns));
    size_t shown =
        timeline->count < timeline->options->top ? timeline->count : timeline->options->top;
    for (size_t i = 0; i < shown && !table_has_failed(table); i++) {
        const struct point *point = &timeline->points[i];
        const struct snapshot *snapshot = point->snapshot;
        struct provenance_text time = provenance_time(
            point->unix_ns, format == FORMAT_TABLE ? timeline->time_style : TIME_ISO);
        table_integer(table, snapshot->snapshot_id);
        table_integer(table, snapshot->recording_id);
        table_measured(table, point->pid);
        table_text(table, time.text);
        table_text(table, time.text);
        table_integer(table, snapshot->time_ns);
        table_text(table, snapshot->trigger[0] ? snapshot->trigger : NULL);
        table_text(table, provenance_collection(snapshot).text);
        table_measured(table, snapshot->gc_generation);
        table_integer(table, snapshot->after_full_gc);
        table_measured(table, snapshot->object_count);
        table_measured(table, snapshot->total_bytes);
        table_measured(table, snapshot->freed_count);
        table_measured(table, snapshot->freed_bytes);
        table_measured(table, snapshot->working_set_bytes);
        table_measured(table, snapshot->pause_ns);
        table_text(table, snapshot->label[0] ? snapshot->label : NULL);
        table_integer(table, snapshot->is_estimate);
        for (int figure = 0; figure < PROCESS_FIGURE_COUNT; figure++)
            table_measured(table, process_figure_of(point, figure));
    }
    return table_end(table, error);
}

/* Of the points that have the figure; all UNMEASURED when none has. */
struct spread {
    int64_t lowest, highest, sum;
};

#define FIGURE(member) offsetof(struct snapshot, member)

static int64_t figure_of(const struct point *point, size_t figure)
{
    return *(const int64_t *)((const char *)point->snapshot + figure);
}

static struct spread spread_of(const struct point *points, size_t count, size_t figure)
{
    struct spread spread = {UNMEASURED, UNMEASURED, UNMEASURED};
    for (size_t i = 0; i < count; i++) {
        int64_t value = figure_of(&points[i], figure);
        if (value < 0)
            continue;
        if (spread.sum == UNMEASURED)
            spread = (struct spread){.lowest = value};
        spread.lowest = value < spread.lowest ? value : spread.lowest;
        spread.highest = value > spread.highest ? value : spread.highest;
        if (__builtin_add_overflow(spread.sum, value, &spread.sum))
            spread.sum = INT64_MAX;
    }
    return spread;
}

static void add_group(struct table *table, const struct timeline *timeline,
                      const struct point *points, size_t count)
{
    struct spread heap = spread_of(points, count, FIGURE(total_bytes));
    table_integer(table, points[0].snapshot->snapshot_id);
    table_measured(table, points[0].pid);
    table_text(table, provenance_time(points[0].unix_ns, timeline->time_style).text);
    table_measured(table, heap.lowest);
    table_measured(table, heap.highest);
    table_measured(table, spread_of(points, count, FIGURE(freed_bytes)).sum);
    table_measured(table, spread_of(points, count, FIGURE(working_set_bytes)).highest);
    table_measured(table, spread_of(points, count, FIGURE(pause_ns)).highest);
}

/* Takes the points of processes that ran side by side apart, keeping each one's in order. */
static int compare_by_pid(const void *left, const void *right)
{
    const struct point *a = left, *b = right;
    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;
    return (a->unix_ns > b->unix_ns) - (a->unix_ns < b->unix_ns);
}

static bool print_groups(const struct timeline *timeline, struct error *error)
{
    bool has_glob = timeline->options->class_glob;
    const struct column columns[] = {
        {NULL, "From ID", COLUMN_INTEGER},
        {NULL, timeline->has_several_processes ? "PID" : NULL, COLUMN_INTEGER},
        {NULL, "Time (UTC)", COLUMN_TEXT},
        {NULL, has_glob ? "Size low" : "Heap low", COLUMN_BYTES},
        {NULL, "High", COLUMN_BYTES},
        {NULL, timeline->has_freed ? "Freed" : NULL, COLUMN_BYTES},
        {NULL, "Working set", COLUMN_BYTES},
        {NULL, "Pause", COLUMN_DURATION},
    };
    struct table *table = table_begin(timeline->out, FORMAT_TABLE, columns, COUNT_OF(columns));
    const struct point *points = timeline->points;
    size_t group_size = (timeline->count + GROUPS - 1) / GROUPS;
    for (size_t first = 0, size; first < timeline->count; first += size) {
        size = 1;
        while (size < group_size && first + size < timeline->count &&
               !points[first + size].starts_process)
            size++;
        add_group(table, timeline, points + first, size);
    }
    if (!table_end(table, error))
        return false;
    fputc('\n', timeline->out);
    console_paragraph(timeline->out,
                      "A row stands for up to %s snapshots, with their highest working set and "
                      "longest pause. '--top 0' shows each one; '--since' narrows them.",
                      units_count((int64_t)group_size).text);
    return true;
}

static void print_sparkline(const struct timeline *timeline, const char *title, size_t figure)
{
    int64_t *bytes = calloc(timeline->count, sizeof *bytes);
    if (!bytes)
        return;
    for (size_t i = 0; i < timeline->count; i++)
        bytes[i] = figure_of(&timeline->points[i], figure);
    enum sparkline_kind kind = figure == FIGURE(freed_bytes) ? SPARKLINE_MEANS : SPARKLINE_PEAKS;
    sparkline_print(timeline->out, title, kind, bytes, timeline->count,
                    console_width(timeline->out));
    free(bytes);
}

static void print_part_sparklines(const struct timeline *timeline)
{
    int64_t *bytes = calloc(timeline->count, sizeof *bytes);
    for (enum memory_part part = 0; bytes && part < MEMORY_PART_COUNT; part++) {
        if (!memory_part_is_shown(part, !timeline->has_unsplit_malloc))
            continue;
        char title[32];
        snprintf(title, sizeof title, "  %s", memory_part_name(part));
        for (size_t i = 0; i < timeline->count; i++)
            bytes[i] = process_figure_of(&timeline->points[i], (int)part);
        sparkline_print(timeline->out, title, SPARKLINE_PEAKS, bytes, timeline->count,
                        console_width(timeline->out));
    }
    free(bytes);
}

static void print_title(const struct timeline *timeline, const struct store *store)
{
    FILE *out = timeline->out;
    console_heading(out, "%s: %s, %s snapshot%s from %s UTC", store_path(store),
                    timeline->has_several_processes
                        ? "several processes"
                        : provenance_process(&timeline->first_process).text,
                    units_count((int64_t)timeline->count).text, timeline->count == 1 ? "" : "s",
                    provenance_time(timeline->points[0].unix_ns, TIME_DATE_AND_CLOCK).text);
    if (timeline->options->class_glob)
        console_paragraph(out, "Only '%s': %s class%s.", timeline->options->class_glob->typed,
                          units_count((int64_t)timeline->class_count).text,
                          timeline->class_count == 1 ? "" : "es");
    fputc('\n', out);
}

static void print_remarks(const struct timeline *timeline)
{
    size_t gaps = 0, with_garbage = 0;
    const char *cause = "";
    for (size_t i = 0; i < timeline->count; i++) {
        const struct snapshot *snapshot = timeline->points[i].snapshot;
        with_garbage += !snapshot->after_full_gc;
        if (snapshot->total_bytes == UNMEASURED ||
            (strcmp(snapshot->trigger, "gc") == 0 && snapshot->freed_bytes == UNMEASURED)) {
            gaps++;
            cause = snapshot->note[0] ? snapshot->note : cause;
        }
    }
    if (with_garbage > 0)
        console_paragraph(timeline->out, "Sizes may include garbage, except after a full GC.");
    else
        console_paragraph(timeline->out, "Each snapshot is after a full GC, without garbage.");
    if (timeline->has_parts && !timeline->options->class_glob)
        console_paragraph(timeline->out, "'heapdb memory' splits the working set into its parts.");
    if (timeline->has_estimates)
        console_paragraph(timeline->out, "Some figures are estimates; 'heapdb list' shows which.");
    if (gaps > 0)
        console_paragraph(timeline->out, "Figures are missing at %s snapshot%s%s%s",
                          units_count((int64_t)gaps).text, gaps == 1 ? "" : "s",
                          *cause ? ": " : ".", cause);
}

/* Whether a process comes back after another one's snapshot. */
static bool processes_overlap(const struct timeline *timeline)
{
    int64_t seen[GROUPS];
    size_t seen_count = 0;
    for (size_t i = 1; i < timeline->count; i++) {
        const struct point *point = &timeline->points[i];
        if (point->pid == point[-1].pid)
            continue;
        seen[seen_count++ % GROUPS] = point[-1].pid;
        for (size_t j = 0; j < seen_count && j < GROUPS; j++) {
            if (seen[j] == point->pid)
                return true;
        }
    }
    return false;
}

static bool print_for_people(struct timeline *timeline, const struct store *store,
                             struct error *error)
{
    print_title(timeline, store);
    bool overlaps = processes_overlap(timeline);
    if (!timeline->options->may_group || timeline->count <= MOST_SINGLE_ROWS) {
        if (!print_single_rows(timeline, error))
            return false;
        fputc('\n', timeline->out);
    } else {
        if (overlaps) {
            qsort(timeline->points, timeline->count, sizeof *timeline->points, compare_by_pid);
            for (size_t i = 1; i < timeline->count; i++)
                timeline->points[i].starts_process =
                    timeline->points[i].pid != timeline->points[i - 1].pid;
        }
        if (!print_groups(timeline, error))
            return false;
    }
    print_remarks(timeline);
    if (console_width(timeline->out) != SIZE_MAX && timeline->count > 1 && !overlaps) {
        fputc('\n', timeline->out);
        print_sparkline(timeline, timeline->options->class_glob ? "Size" : "Heap",
                        FIGURE(total_bytes));
        print_sparkline(timeline, "Freed", FIGURE(freed_bytes));
        print_sparkline(timeline, "Working set", FIGURE(working_set_bytes));
        if (timeline->has_parts && !timeline->options->class_glob)
            print_part_sparklines(timeline);
    }
    return true;
}

static bool narrow_to_classes(struct timeline *timeline, struct store *store,
                              struct snapshot *const *snapshots, struct error *error)
{
    const struct class_glob *glob = timeline->options->class_glob;
    struct snapshot **copy = calloc(timeline->count, sizeof(struct snapshot *));
    if (!copy)
        return error_no_memory(error);
    memcpy(copy, snapshots, timeline->count * sizeof(struct snapshot *));
    bool done = census_sweep(store, glob, copy, timeline->count, &timeline->class_count, error);
    free(copy);
    if (done && timeline->class_count == 0)
        class_glob_warn_unmatched(glob);
    return done;
}

bool timeline_print(FILE *out, struct store *store, struct snapshot *const *snapshots, size_t count,
                    const struct timeline_options *options, struct error *error)
{
    struct timeline timeline = {.out = out, .options = options, .count = count};
    timeline.points = calloc(count, sizeof *timeline.points);
    if (!timeline.points)
        return error_no_memory(error);
    bool done = (!options->class_glob || narrow_to_classes(&timeline, store, snapshots, error)) &&
                load_points(&timeline, store, snapshots, error) &&
                (options->format == FORMAT_TABLE ? print_for_people(&timeline, store, error)
                                                 : print_single_rows(&timeline, error));
    for (size_t i = 0; i < count; i++)
        free(timeline.points[i].process_figures);
    free(timeline.points);
    return done;
}
