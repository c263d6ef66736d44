/* `allocs --live`: where the objects that a snapshot still holds were allocated. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/survivors.h"
#include "base/array.h"
#include "base/console.h"
#include "base/units.h"
#include "report/allocation_query.h"
#include "report/birthplace_words.h"
#include "store/query.h"

#define MODULES_WITH_LINES                                                                         \
    "(SELECT module FROM frames JOIN methods USING (method_id) WHERE line NOT NULL"                \
    " AND stack_id IN (SELECT stack_id FROM live_samples WHERE snapshot_id = ?1))"
/* The search for a line passes only over code without a PDB. An unknown frame might have had one,
 * and whoever completes a task did not call the waiters that it resumes, so both end it. */
#define ENDS_SEARCH                                                                                \
    " AND (f.line NOT NULL OR m.name IS NULL"                                                      \
    " OR NOT (m.is_wrapper OR m.is_dynamic) AND m.module IN " MODULES_WITH_LINES                   \
    " OR m.name GLOB 'System.Threading.Tasks.Task.RunContinuations*'"                              \
    " OR m.name GLOB 'System.Threading.Tasks.AwaitTaskContinuation.*'"                             \
    " OR m.name GLOB '*StateMachineBox<*>.MoveNext*')"
#define SOURCE(column) "(SELECT f." column " " SHOWN_FRAMES_WHERE(ENDS_SEARCH) " LIMIT 1)"
#define GROUPED(class, caller, file, line)                                                         \
    "SELECT " class ", " caller ", " file ", " line ", sum(count), sum(bytes), sum(samples),"      \
                    " total(byte_times) / total(bytes),"                                           \
                    " sum(sum(count)) OVER (), sum(sum(bytes)) OVER (), sum(sum(samples)) OVER "   \
                    "(), count(*) OVER ()"                                                         \
                    " FROM (SELECT survivor_class(object_id) AS class_id, stack_id, sum(count) "   \
                    "AS count,"                                                                    \
                    "  sum(bytes) AS bytes, count(*) AS samples, total(1.0 * bytes * time_ns) AS " \
                    "byte_times"                                                                   \
                    "  FROM live_samples WHERE snapshot_id = ?1 GROUP BY 1, 2) a"                  \
                    " JOIN classes c USING (class_id) WHERE " IS_CHOSEN                            \
                    " GROUP BY 1, 2, 3, 4 ORDER BY 6 DESC, 5 DESC, 1, 2, 3, 4"

enum {
    CLASS_AT,
    CALLER_AT,
    FILE_AT,
    LINE_AT,
    COUNT_AT,
    BYTES_AT,
    SAMPLES_AT,
    TIME_AT,
    ALL_COUNT_AT,
    ALL_BYTES_AT,
    ALL_SAMPLES_AT,
    ROWS_AT
};

static const char *const queries[] = {
    [BY_CLASS] = GROUPED(CLASS, "NULL", "NULL", "NULL"),
    [BY_METHOD] = GROUPED("NULL", METHOD, "NULL", "NULL"),
    [BY_STACK] = GROUPED(CLASS, STACK_WITH_LINES, "NULL", "NULL"),
    [BY_CLASS_AND_METHOD] = GROUPED(CLASS, METHOD, SOURCE("file"), SOURCE("line")),
};

struct live_report {
    FILE *out;
    const struct allocations_options *options;
    struct heap *heap;
    struct survivors survivors;
    bool has_lines;
    int64_t count, bytes, samples, rows; /* of all that was chosen */
};

/* NULL for an object that is no survivor. */
static void survivor_class(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    const struct live_report *report = sqlite3_user_data(context);
    int64_t object_id = sqlite3_value_int64(arguments[0]);
    if (survivors_include(&report->survivors, object_id))
        sqlite3_result_int64(context, report->heap->class_ids[object_id]);
}

static bool add_functions(struct live_report *report, struct error *error)
{
    sqlite3 *db = store_db(report->heap->store);
    return sqlite3_create_function(db, "survivor_class", 1, SQLITE_UTF8, report, survivor_class,
                                   NULL, NULL) == SQLITE_OK ||
           store_fail(report->heap->store, error);
}

static double share(const struct live_report *report, sqlite3_stmt *row)
{
    return report->bytes > 0 ? 100 * sqlite3_column_double(row, BYTES_AT) / (double)report->bytes
                             : 0;
}

/* The mean of its bytes. */
static int64_t age_ns(const struct live_report *report, sqlite3_stmt *row)
{
    double age = (double)report->heap->snapshot.time_ns - sqlite3_column_double(row, TIME_AT);
    return age > 0 && age < (double)INT64_MAX ? (int64_t)age : 0;
}

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static void add_row(const struct live_report *report, struct table *table, sqlite3_stmt *row)
{
    enum table_format format = report->options->format;
    const char *file = row_text(row, FILE_AT);
    int64_t line = row_figure(row, LINE_AT);
    table_integer(table, sqlite3_column_int64(row, BYTES_AT));
    table_real(table, share(report, row));
    table_integer(table, sqlite3_column_int64(row, COUNT_AT));
    table_integer(table, sqlite3_column_int64(row, SAMPLES_AT));
    table_integer(table, age_ns(report, row));
    table_text(table, allocation_query_name(row, CLASS_AT, format));
    table_text(table, allocation_query_name(row, CALLER_AT, format));
    table_text(table, file ? label_of("%s:%" PRId64, source_file_name(file), line).text : "");
    table_text(table, file);
    table_measured(table, line);
    table_integer(table, true);
}

static void add_totals(const struct live_report *report, struct table *table)
{
    table_totals(table);
    table_integer(table, report->bytes);
    table_real(table, 100);
    table_integer(table, report->count);
    table_integer(table, report->samples);
    table_text(table, "");
    table_text(table, "total");
    table_text(table, report->options->by == BY_METHOD ? "total" : "");
    table_text(table, "");
    table_null(table);
    table_null(table);
    table_null(table);
}

static void print_stack(const struct live_report *report, sqlite3_stmt *row)
{
    int64_t samples = sqlite3_column_int64(row, SAMPLES_AT);
    console_line(report->out, "%s (%.1f%%) in %s x %s, %s old; from %s sample%s",
                 units_size(sqlite3_column_int64(row, BYTES_AT)).text, share(report, row),
                 units_count(sqlite3_column_int64(row, COUNT_AT)).text,
                 allocation_query_name(row, CLASS_AT, FORMAT_TABLE),
                 units_duration(age_ns(report, row)).text, units_count(samples).text,
                 plural(samples));
    allocation_query_print_stack(report->out, allocation_query_name(row, CALLER_AT, FORMAT_TABLE));
}

static bool step(struct live_report *report, sqlite3_stmt *rows, int *status)
{
    *status = sqlite3_step(rows);
    if (*status != SQLITE_ROW)
        return false;
    report->count = sqlite3_column_int64(rows, ALL_COUNT_AT);
    report->bytes = sqlite3_column_int64(rows, ALL_BYTES_AT);
    report->samples = sqlite3_column_int64(rows, ALL_SAMPLES_AT);
    report->rows = sqlite3_column_int64(rows, ROWS_AT);
    return true;
}

static bool print_rows(struct live_report *report, sqlite3_stmt *rows, struct error *error)
{
    enum allocations_grouping by = report->options->by;
    const char *class = by == BY_METHOD ? NULL : "class";
    const char *caller = by == BY_CLASS ? NULL : by == BY_STACK ? "stack" : "method";
    bool has_source = by == BY_CLASS_AND_METHOD;
    const struct column columns[] = {
        {"bytes", "bytes", COLUMN_BYTES},
        {NULL, "share", COLUMN_PERCENT},
        {"count", "count", COLUMN_COUNT},
        {"samples", "samples", COLUMN_COUNT},
        {"age_ns", "age", COLUMN_DURATION},
        {class, class, COLUMN_NAME},
        {caller, caller, COLUMN_NAME},
        {NULL, has_source && report->has_lines ? "nearest line" : NULL, COLUMN_TEXT},
        {has_source ? "file" : NULL, NULL, COLUMN_TEXT},
        {has_source ? "line" : NULL, NULL, COLUMN_INTEGER},
        {"is_estimate", NULL, COLUMN_FLAG},
    };
    bool is_tall = by == BY_STACK && report->options->format == FORMAT_TABLE;
    struct table *table =
        is_tall ? NULL
                : table_begin(report->out, report->options->format, columns, COUNT_OF(columns));
    int status = SQLITE_DONE;
    for (size_t shown = 0; shown < report->options->top && step(report, rows, &status); shown++) {
        if (is_tall)
            print_stack(report, rows);
        else
            add_row(report, table, rows);
    }
    if (status != SQLITE_ROW && status != SQLITE_DONE) {
        table_abandon(table);
        return store_fail(report->heap->store, error);
    }
    if (!is_tall && report->rows)
        add_totals(report, table);
    return is_tall || table_end(table, error);
}

struct reachable {
    int64_t count, bytes;
};

/* Of the chosen classes, sampled or not. */
static bool count_reachable(const struct live_report *report, struct reachable *reachable,
                            struct error *error)
{
    const struct heap *heap = report->heap;
    const struct class_glob *glob = report->options->class_glob;
    uint32_t limit = class_catalog_limit(heap->catalog);
    uint64_t *chosen = bits_new(limit);
    if (!chosen)
        return error_no_memory(error);
    for (uint32_t id = 1; id < limit; id++)
        if (!glob || class_glob_matches(glob, heap_class_name(heap, id)))
            bits_set(chosen, id);
    uint64_t bytes = 0;
    for (uint32_t id = 1; id <= heap->object_count; id++) {
        if (heap_is_alive(heap, id) && bits_get(chosen, heap->class_ids[id])) {
            reachable->count++;
            bytes += heap_size_of(heap, id);
        }
    }
    reachable->bytes = bytes < INT64_MAX ? (int64_t)bytes : INT64_MAX;
    free(chosen);
    return true;
}

static void print_doubts(const struct live_report *report)
{
    const struct survivors *survivors = &report->survivors;
    if (report->options->class_glob || report->options->method_glob)
        return;
    if (survivors->conservative_bytes > report->bytes / 100)
        console_line(report->out, "%s of it is reached only from stack words, which may be stale.",
                     units_size(survivors->conservative_bytes).text);
    if (survivors->stack_word_bytes > report->bytes / 100)
        console_line(report->out, "Left out: %s that only a stack word points at.",
                     units_size(survivors->stack_word_bytes).text);
    if (survivors->finalizing_bytes > report->bytes / 100)
        console_line(report->out, "Left out: %s that waits for the finalizer.",
                     units_size(survivors->finalizing_bytes).text);
}

static bool print_footer(const struct live_report *report, struct error *error)
{
    const struct allocations_options *options = report->options;
    const struct snapshot *snapshot = &report->heap->snapshot;
    struct reachable reachable = {0};
    if (!count_reachable(report, &reachable, error))
        return false;
    if (options->by != BY_STACK)
        fputc('\n', report->out);
    if ((uint64_t)report->rows > options->top)
        console_line(report->out, "The largest %zu of %s are shown; --top 0 shows all.",
                     options->top, units_count(report->rows).text);
    console_line(report->out, "Snapshot %" PRId64 " has %s reachable object%s%s (%s).",
                 snapshot->snapshot_id, units_count(reachable.count).text, plural(reachable.count),
                 options->class_glob ? " of the chosen classes" : "",
                 units_size(reachable.bytes).text);
    if (report->samples)
        console_line(report->out,
                     "Estimated from %s sample%s of those made while recording. A row of 100 is "
                     "good to about 20%%.",
                     units_count(report->samples).text, plural(report->samples));
    else if (reachable.count)
        console_line(report->out,
                     "None%s was sampled. Only objects made while recording can be, about one in "
                     "100 KiB; record for longer.",
                     options->method_glob ? " from that method" : "");
    print_doubts(report);
    if (!snapshot->has_all_roots && !snapshot->after_full_gc)
        console_line(report->out,
                     "It lacks some roots, and what only they hold is left out; --gc has all.");
    return true;
}

static bool find_lines(struct live_report *report, struct error *error)
{
    int64_t found;
    bool ok = store_number(report->heap->store,
                           "SELECT 1 FROM frames WHERE line NOT NULL AND stack_id IN"
                           " (SELECT stack_id FROM live_samples WHERE snapshot_id = ?1) LIMIT 1",
                           VALUES(sql_integer(report->heap->snapshot.snapshot_id)), &found, error);
    report->has_lines = ok && found == 1;
    return ok;
}

bool live_allocations_print(FILE *out, struct store *store, const struct snapshot *snapshot,
                            const struct allocations_options *options, struct error *error)
{
    struct live_report report = {.out = out, .options = options};
    if (!allocation_query_warn_of_skew(NULL, store, snapshot->recording_id, error) ||
        !heap_open(store, snapshot, HEAP_OBJECTS, &report.heap, error))
        return false;
    sqlite3_stmt *rows = NULL;
    bool ok = survivors_load(report.heap, &report.survivors, error) && find_lines(&report, error) &&
              add_functions(&report, error) &&
              allocation_query_prepare(store, queries[options->by], snapshot->snapshot_id, options,
                                       &rows, error) &&
              print_rows(&report, rows, error) &&
              (options->format != FORMAT_TABLE || print_footer(&report, error));
    sqlite3_finalize(rows);
    free(report.survivors.samples);
    heap_close(report.heap);
    return ok;
}

bool live_allocations_visit(struct heap *heap, enum allocations_grouping by,
                            allocation_visitor *visit, void *context, struct error *error)
{
    struct live_report report = {.heap = heap, .options = &(struct allocations_options){.by = by}};
    sqlite3_stmt *rows = NULL;
    bool ok = survivors_load(heap, &report.survivors, error) && add_functions(&report, error) &&
              allocation_query_prepare(heap->store, queries[by], heap->snapshot.snapshot_id,
                                       report.options, &rows, error);
    int status = SQLITE_DONE;
    while (ok && step(&report, rows, &status))
        visit(context, &(struct allocation_row){.class = row_text(rows, CLASS_AT),
                                                .method = row_text(rows, CALLER_AT),
                                                .file = row_text(rows, FILE_AT),
                                                .count = sqlite3_column_int64(rows, COUNT_AT),
                                                .bytes = sqlite3_column_int64(rows, BYTES_AT),
                                                .line = row_figure(rows, LINE_AT),
                                                .samples = sqlite3_column_int64(rows, SAMPLES_AT),
                                                .age_ns = age_ns(&report, rows)});
    ok = ok && (status == SQLITE_DONE || store_fail(heap->store, error));
    sqlite3_finalize(rows);
    free(report.survivors.samples);
    return ok;
}
