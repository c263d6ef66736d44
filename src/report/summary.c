#include "report/summary.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/reach.h"
#include "base/array.h"
#include "base/console.h"
#include "base/units.h"
#include "report/class_rows.h"
#include "report/provenance.h"
#include "store/process_memory.h"

enum {
    LIVE_BYTES,
    LIVE_COUNT,
    FREED_BYTES,
    FREED_COUNT,
    REACHABLE_BYTES,
    REACHABLE_COUNT,
    GARBAGE_BYTES,
    GARBAGE_COUNT
};
static const char *const figure_keys[] = {"live_bytes",    "live_count",      "freed_bytes",
                                          "freed_count",   "reachable_bytes", "reachable_count",
                                          "garbage_bytes", "garbage_count",   NULL};

/* What the snapshot tells of its garbage. */
struct garbage {
    struct class_garbage *by_class; /* NULL when it is not known */
    int64_t bytes;
};

/* Unasked, only where that is quick, as a report must not slow down with the heap's size. Nor does
 * it then fail for want of memory or for damaged objects. */
static bool find_garbage(struct store *store, const struct snapshot *snapshot, uint32_t class_limit,
                         bool insists, struct garbage *garbage, struct error *error)
{
    if (insists ? !reach_require(snapshot, error) : !reach_is_quick(snapshot))
        return !insists;
    if (!reach_garbage_by_class(store, snapshot, class_limit, &garbage->by_class, error))
        return !insists;
    for (uint32_t id = 0; id < class_limit; id++)
        if (__builtin_add_overflow(garbage->bytes, garbage->by_class[id].bytes, &garbage->bytes))
            garbage->bytes = INT64_MAX;
    return true;
}

static bool gather_rows(const struct class_catalog *catalog, const struct class_stat *stats,
                        size_t count, const struct garbage *garbage, const struct class_glob *glob,
                        struct class_rows *rows, struct error *error)
{
    for (const struct class_stat *stat = stats; count > 0; stat++, count--) {
        const struct class_name *class = class_catalog_name(catalog, stat->class_id);
        if (!class)
            return error_set(error, "the snapshot names a class that its file lacks; the file is "
                                    "damaged, so use another copy");
        struct class_row row = {.class = *class,
                                .class_id = stat->class_id,
                                .figures = {[LIVE_BYTES] = stat->live_bytes,
                                            [LIVE_COUNT] = stat->live_count,
                                            [FREED_BYTES] = stat->freed_bytes,
                                            [FREED_COUNT] = stat->freed_count}};
        if (garbage->by_class) {
            struct class_garbage dead = garbage->by_class[stat->class_id];
            row.figures[GARBAGE_BYTES] = dead.bytes;
            row.figures[GARBAGE_COUNT] = dead.count;
            row.figures[REACHABLE_BYTES] = stat->live_bytes - dead.bytes;
            row.figures[REACHABLE_COUNT] = stat->live_count - dead.count;
        }
        if (!class_rows_add(rows, &row, glob, error))
            return false;
    }
    return true;
}

static void add_split(struct table *table, bool knows_garbage, const struct class_row *row)
{
    static const int order[] = {REACHABLE_COUNT, REACHABLE_BYTES, GARBAGE_COUNT, GARBAGE_BYTES};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        table_measured(table, knows_garbage ? row->figures[order[i]] : UNMEASURED);
}

static void add_row(struct table *table, const struct snapshot *snapshot, bool knows_garbage,
                    const struct class_row *row)
{
    bool has_live = snapshot->total_bytes != UNMEASURED;
    table_text(table, row->class.name);
    table_measured(table, has_live ? row->figures[LIVE_COUNT] : UNMEASURED);
    table_measured(table, has_live ? row->figures[LIVE_BYTES] : UNMEASURED);
    if (snapshot->total_bytes > 0)
        table_real(table, 100.0 * (double)row->figures[LIVE_BYTES] / (double)snapshot->total_bytes);
    else
        table_null(table);
    table_measured(table, snapshot->has_freed ? row->figures[FREED_COUNT] : UNMEASURED);
    table_measured(table, snapshot->has_freed ? row->figures[FREED_BYTES] : UNMEASURED);
    add_split(table, knows_garbage, row); /* people see it before the name, programs last */
    class_row_add_name(table, row);
    table_integer(table, row->class_id);
    table_text(table, row->class.module);
    table_text(table, row->class.load_context);
    table_integer(table, snapshot->is_estimate);
    add_split(table, knows_garbage, row);
}

static bool print_rows(FILE *out, const struct snapshot *snapshot, bool knows_garbage,
                       const struct class_rows *rows, const struct summary_options *options,
                       struct error *error)
{
    bool is_split = knows_garbage && !reach_is_collected(snapshot);
    bool has_counts = is_split && class_rows_have_room(out);
    const struct column columns[] = {
        {"class", NULL, COLUMN_TEXT},
        {"live_count", snapshot->is_estimate ? "~Objects" : "Objects", COLUMN_COUNT},
        {"live_bytes", snapshot->is_estimate ? "~Size" : "Size", COLUMN_BYTES},
        {NULL, "Share", COLUMN_PERCENT},
        {"freed_count", snapshot->has_freed ? "Freed" : NULL, COLUMN_COUNT},
        {"freed_bytes", snapshot->has_freed ? "Freed size" : NULL, COLUMN_BYTES},
        {NULL, has_counts ? "Reachable" : NULL, COLUMN_COUNT},
        {NULL,
         has_counts ? "Reachable size"
         : is_split ? "Reachable"
                    : NULL,
         COLUMN_BYTES},
        {NULL, has_counts ? "Garbage" : NULL, COLUMN_COUNT},
        {NULL,
         has_counts ? "Garbage size"
         : is_split ? "Garbage"
                    : NULL,
         COLUMN_BYTES},
        {NULL, "Class", COLUMN_NAME},
        {"class_id", NULL, COLUMN_INTEGER},
        {"module", NULL, COLUMN_TEXT},
        {"load_context", NULL, COLUMN_TEXT},
        {"is_estimate", NULL, COLUMN_FLAG},
        {"reachable_count", NULL, COLUMN_COUNT},
        {"reachable_bytes", NULL, COLUMN_BYTES},
        {"garbage_count", NULL, COLUMN_COUNT},
        {"garbage_bytes", NULL, COLUMN_BYTES},
    };
    struct table *table = table_begin(out, options->format, columns, COUNT_OF(columns));
    size_t shown = rows->count < options->top ? rows->count : options->top;
    for (size_t i = 0; i < shown; i++)
        add_row(table, snapshot, knows_garbage, &rows->items[i]);
    if (options->format == FORMAT_TABLE) {
        struct class_sum sum;
        if (shown < rows->count) {
            class_rows_sum(rows, shown, rows->count, "(", "more ", ")", &sum);
            add_row(table, snapshot, knows_garbage, &sum.row);
        }
        class_rows_sum(rows, 0, rows->count, "total of ", options->class_glob ? "matching " : "",
                       "", &sum);
        table_totals(table);
        add_row(table, snapshot, knows_garbage, &sum.row);
    }
    return table_end(table, error);
}

static void explain_counted(FILE *out, const struct snapshot *snapshot,
                            const struct provenance *provenance, const struct garbage *garbage)
{
    const char *counted = snapshot->is_estimate ? "a sample of the objects, scaled up (~ marks "
                                                  "the estimates)"
                                                : "every object on the managed heap";
    if (snapshot->total_bytes == UNMEASURED)
        console_paragraph(out, "Live objects were not counted at this collection.");
    else if (snapshot->after_full_gc)
        console_paragraph(out, "Counted: %s, right after a full GC, so garbage is not included.",
                          counted);
    else if (garbage->by_class)
        console_paragraph(out,
                          "Counted: %s. This is not after a full GC: %s of the heap's %s is "
                          "garbage, which no root reaches, and %s is reachable.",
                          counted, units_size(garbage->bytes).text,
                          units_size(snapshot->total_bytes).text,
                          units_size(snapshot->total_bytes - garbage->bytes).text);
    else
        console_paragraph(out,
                          "Counted: %s. This is not after a full GC, so garbage may be included; "
                          "%s.",
                          counted,
                          reach_can_tell(snapshot) ? "'heapdb report --reachable' shows how much"
                                                   : provenance_garbage_cure(provenance, snapshot));
}

static void explain_left_out(FILE *out, const struct snapshot *snapshot, int64_t gc_free_bytes)
{
    char free_space[48] = "", working_set[80] = "", gaps[80] = "";
    if (gc_free_bytes != UNMEASURED)
        snprintf(free_space, sizeof free_space, " (%s)", units_size(gc_free_bytes).text);
    if (snapshot->working_set_bytes != UNMEASURED)
        snprintf(working_set, sizeof working_set, "; the process's working set was %s",
                 units_size(snapshot->working_set_bytes).text);
    if (snapshot->free_bytes != UNMEASURED)
        snprintf(gaps, sizeof gaps, " The gaps between objects come to %s.",
                 units_size(snapshot->free_bytes).text);
    console_paragraph(out, "Left out: free space in the GC heap%s and native memory%s%s.%s",
                      free_space, working_set,
                      snapshot->has_parts ? ", which 'heapdb memory' explains" : "", gaps);
}

static void explain(FILE *out, const struct snapshot *snapshot, const struct provenance *provenance,
                    const struct garbage *garbage, int64_t gc_free_bytes)
{
    fputc('\n', out);
    explain_counted(out, snapshot, provenance, garbage);
    if (snapshot->total_bytes != UNMEASURED)
        explain_left_out(out, snapshot, gc_free_bytes);
    if (snapshot->has_freed && snapshot->gc_generation != UNMEASURED)
        console_paragraph(out, "Freed: what this one %sgeneration %d collection reclaimed.",
                          snapshot->is_background_gc ? "background " : "",
                          (int)snapshot->gc_generation);
    if (snapshot->note[0])
        console_paragraph(out, "Note: %s", snapshot->note);
}

static bool print(FILE *out, struct store *store, const struct snapshot *snapshot,
                  const struct garbage *garbage, const struct class_rows *rows,
                  const struct summary_options *options, struct error *error)
{
    bool knows_garbage = garbage->by_class != NULL;
    if (options->format != FORMAT_TABLE)
        return print_rows(out, snapshot, knows_garbage, rows, options, error);
    struct provenance provenance;
    struct process_memory memory;
    if (!provenance_load(store, snapshot->recording_id, &provenance, error) ||
        !snapshot_memory(store, snapshot->snapshot_id, &memory, error))
        return false;
    int64_t gc_free_bytes = snapshot_gc_free_bytes(snapshot, &memory);
    process_memory_clear(&memory);
    provenance_print_title(out, "", store, snapshot, &provenance);
    fputc('\n', out);
    if (!print_rows(out, snapshot, knows_garbage, rows, options, error))
        return false;
    explain(out, snapshot, &provenance, garbage, gc_free_bytes);
    return true;
}

bool summary_print(FILE *out, struct store *store, const struct snapshot *snapshot,
                   const struct summary_options *options, struct error *error)
{
    int figure = LIVE_BYTES;
    if (options->sort_column &&
        !class_rows_find_figure(figure_keys, options->sort_column, &figure, error))
        return false;
    if ((figure == FREED_BYTES || figure == FREED_COUNT) && !snapshot->has_freed)
        return error_set(error, "this snapshot has no freed figures to sort by; 'heapdb record "
                                "--every-gc' measures them");
    struct class_stat *stats = NULL;
    size_t count = 0;
    struct class_catalog *catalog = NULL;
    struct class_rows rows = {0};
    struct garbage garbage = {0};
    bool insists = options->insists_on_reach || figure >= REACHABLE_BYTES;
    bool done =
        snapshot_class_stats(store, snapshot->snapshot_id, &stats, &count, error) &&
        class_catalog_load(store, snapshot->recording_id, &catalog, error) &&
        find_garbage(store, snapshot, class_catalog_limit(catalog), insists, &garbage, error) &&
        gather_rows(catalog, stats, count, &garbage, options->class_glob, &rows, error);
    if (done) {
        if (options->class_glob && rows.count == 0)
            class_glob_warn_unmatched(options->class_glob);
        class_rows_sort(&rows, figure, figure == LIVE_BYTES ? FREED_BYTES : LIVE_BYTES);
        done = print(out, store, snapshot, &garbage, &rows, options, error);
    }
    free(rows.items);
    free(garbage.by_class);
    free(stats);
    if (catalog)
        class_catalog_free(catalog);
    return done;
}
