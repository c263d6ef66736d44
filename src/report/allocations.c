#include "report/allocations.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/console.h"
#include "base/units.h"
#include "report/allocation_query.h"
#include "store/profile_query.h"
#include "store/query.h"

#define STACK STACK_WITH("''")
#define GROUPED(class, caller)                                                                     \
    "SELECT " class ", " caller ", sum(count), sum(bytes), max(is_estimate),"                      \
                    "  sum(sum(count)) OVER (), sum(sum(bytes)) OVER (), count(*) OVER ()"         \
                    " FROM (SELECT class_id, stack_id, sum(count) AS count, sum(bytes) AS bytes,"  \
                    "        max(is_estimate) AS is_estimate"                                      \
                    "       FROM allocation_samples WHERE recording_id = ?1 GROUP BY class_id, "   \
                    "stack_id) a"                                                                  \
                    " LEFT JOIN classes c USING (class_id)"                                        \
                    " WHERE " IS_CHOSEN " GROUP BY 1, 2 ORDER BY 4 DESC, 3 DESC, 1, 2"

enum { CLASS_AT, CALLER_AT, COUNT_AT, BYTES_AT, ESTIMATE_AT, ALL_COUNT_AT, ALL_BYTES_AT, ROWS_AT };

static const struct grouping {
    const char *sql;
    bool has_class;
    const char *caller; /* the name of that column, or NULL */
} groupings[] = {
    [BY_CLASS] = {GROUPED(CLASS, "NULL"), true, NULL},
    [BY_METHOD] = {GROUPED("NULL", METHOD), false, "method"},
    [BY_STACK] = {GROUPED(CLASS, STACK), true, "stack"},
    [BY_CLASS_AND_METHOD] = {GROUPED(CLASS, METHOD), true, "method"},
};

struct totals {
    int64_t count, bytes, rows;
};

static bool choose_recording(struct store *store, int64_t wanted, int64_t *recording_id,
                             bool *is_exact, struct error *error)
{
    struct query_row row;
    if (!query_numbers(store,
                       "SELECT recording_id, value = 'exact', count(*) OVER () FROM metadata"
                       " WHERE key = 'profile.allocations' AND ?1 IN (0, recording_id)"
                       " ORDER BY recording_id DESC LIMIT 1",
                       NUMBERS(wanted), &row, error))
        return false;
    const char *path = store_path(store);
    if (!row.found && wanted)
        return error_set(error,
                         "%s has no recording %" PRId64 " with allocations; `heapdb info` lists "
                         "its recordings",
                         path, wanted);
    if (!row.found)
        return error_set(error, "%s holds no allocations; make it with `heapdb record --alloc`",
                         path);
    if (row.values[2] > 1)
        console_note("showing recording %" PRId64 ", the latest of %" PRId64 " with allocations; "
                     "--recording picks another",
                     row.values[0], row.values[2]);
    *recording_id = row.values[0];
    *is_exact = row.values[1] == 1;
    return true;
}

static bool read_loss(struct store *store, int64_t recording_id, const char *cause,
                      struct query_row *loss, struct error *error)
{
    return query_values(store,
                        "SELECT count, bytes, code_events, time_ns FROM profile_losses"
                        " WHERE recording_id = ? AND cause = ?",
                        VALUES(sql_integer(recording_id), sql_text(cause)), loss, error);
}

/* `out` is as for `allocation_query_warn`. */
static bool report_losses(FILE *out, struct store *store, int64_t recording_id, bool *is_whole,
                          struct error *error)
{
    struct query_row overflow, ring, cut_off, unheard;
    if (!read_loss(store, recording_id, "overflow", &overflow, error) ||
        !read_loss(store, recording_id, "ring", &ring, error) ||
        !read_loss(store, recording_id, "cut-off", &cut_off, error) ||
        !read_loss(store, recording_id, "unheard", &unheard, error))
        return false;
    *is_whole = overflow.values[1] <= 0 && ring.values[1] <= 0 && !cut_off.found && !unheard.found;
    if (unheard.found)
        allocation_query_warn(out, "the runtime stopped telling the agent of allocations, so an "
                                   "unknown part of them is missing");
    if (cut_off.found)
        allocation_query_warn(out,
                              "the recording was cut off, so its last allocations are missing");
    if (overflow.values[1] > 0)
        allocation_query_warn(out, "%s allocations (%s) are missing, as the recorder fell behind",
                              units_count(overflow.values[0]).text,
                              units_size(overflow.values[1]).text);
    if (overflow.values[2] > 0)
        allocation_query_warn(
            out,
            "%s code events were dropped as the recorder fell behind, so more methods "
            "are unknown",
            units_count(overflow.values[2]).text);
    if (ring.values[1] <= 0)
        return true;
    struct label dropped =
        label_of("--ring dropped the first %s, with %s allocations (%s)",
                 units_duration(ring.values[3]).text, units_count(ring.values[0]).text,
                 units_size(ring.values[1]).text);
    if (out)
        console_line(out, "%s", dropped.text);
    else
        console_note("%s", dropped.text);
    return true;
}

static const char *accuracy(bool is_exact, bool is_whole)
{
    return !is_exact  ? "Estimated from samples: good to about 10% above 100 MB, and rougher below."
           : is_whole ? "Every allocation was counted."
                      : "Counted one by one, but some are missing.";
}

bool allocations_print_losses(FILE *out, struct store *store, int64_t recording_id, bool is_exact,
                              const char **how_accurate, struct error *error)
{
    bool is_whole = false;
    bool ok = report_losses(out, store, recording_id, &is_whole, error);
    *how_accurate = accuracy(is_exact, is_whole);
    return ok;
}

static double share(int64_t bytes, const struct totals *totals)
{
    return totals->bytes > 0 ? 100.0 * (double)bytes / (double)totals->bytes : 0;
}

static void add_row(struct table *table, sqlite3_stmt *row, enum table_format format,
                    const struct totals *totals)
{
    table_integer(table, sqlite3_column_int64(row, BYTES_AT));
    table_real(table, share(sqlite3_column_int64(row, BYTES_AT), totals));
    table_integer(table, sqlite3_column_int64(row, COUNT_AT));
    table_text(table, allocation_query_name(row, CLASS_AT, format));
    table_text(table, allocation_query_name(row, CALLER_AT, format));
    table_integer(table, sqlite3_column_int64(row, ESTIMATE_AT));
}

static void add_totals(struct table *table, const struct grouping *grouping,
                       const struct totals *totals)
{
    table_totals(table);
    table_integer(table, totals->bytes);
    table_real(table, 100);
    table_integer(table, totals->count);
    table_text(table, "total");
    table_text(table, grouping->has_class ? "" : "total");
    table_null(table);
}

/* A stack is too tall for a table's cell. */
static void print_stack(FILE *out, sqlite3_stmt *row, const struct totals *totals)
{
    int64_t bytes = sqlite3_column_int64(row, BYTES_AT),
            count = sqlite3_column_int64(row, COUNT_AT);
    console_line(out, "%s (%.1f%%) in %s x %s", units_size(bytes).text, share(bytes, totals),
                 units_count(count).text, allocation_query_name(row, CLASS_AT, FORMAT_TABLE));
    allocation_query_print_stack(out, allocation_query_name(row, CALLER_AT, FORMAT_TABLE));
}

static bool print_rows(FILE *out, struct store *store, sqlite3_stmt *rows,
                       const struct allocations_options *options, struct totals *totals,
                       struct error *error)
{
    const struct grouping *grouping = &groupings[options->by];
    const char *class = grouping->has_class ? "class" : NULL;
    const struct column columns[] = {
        {"bytes", "bytes", COLUMN_BYTES},
        {NULL, "share", COLUMN_PERCENT},
        {"count", "count", COLUMN_COUNT},
        {class, class, COLUMN_NAME},
        {grouping->caller, grouping->caller, COLUMN_NAME},
        {"is_estimate", NULL, COLUMN_FLAG},
    };
    bool is_tall = options->by == BY_STACK && options->format == FORMAT_TABLE;
    struct table *table =
        is_tall ? NULL : table_begin(out, options->format, columns, COUNT_OF(columns));
    int status = SQLITE_DONE;
    for (size_t shown = 0; shown < options->top; shown++) {
        status = sqlite3_step(rows);
        if (status != SQLITE_ROW)
            break;
        *totals = (struct totals){sqlite3_column_int64(rows, ALL_COUNT_AT),
                                  sqlite3_column_int64(rows, ALL_BYTES_AT),
                                  sqlite3_column_int64(rows, ROWS_AT)};
        if (is_tall)
            print_stack(out, rows, totals);
        else
            add_row(table, rows, options->format, totals);
    }
    if (status != SQLITE_ROW && status != SQLITE_DONE) {
        table_abandon(table);
        return store_fail(store, error);
    }
    if (is_tall)
        return true;
    if (totals->rows)
        add_totals(table, grouping, totals);
    return table_end(table, error);
}

static void print_footer(FILE *out, const struct allocations_options *options,
                         const struct totals *totals, bool is_exact, bool is_whole)
{
    if (options->by != BY_STACK)
        fputc('\n', out);
    if (totals->rows == 0 && !is_exact) {
        console_line(out,
                     "No sample %s. About one in 100 KiB is taken, so what is rarely allocated may "
                     "get none; record for longer, or count with --alloc=exact.",
                     options->class_glob || options->method_glob ? "matches" : "was taken");
        return;
    }
    if (totals->rows == 0) {
        console_line(out, "No allocations %s.",
                     options->class_glob || options->method_glob ? "match" : "were seen");
        return;
    }
    if ((uint64_t)totals->rows > options->top)
        console_line(out, "The largest %zu of %s are shown; --top 0 shows all.", options->top,
                     units_count(totals->rows).text);
    console_line(out, "%s", accuracy(is_exact, is_whole));
}

bool allocations_print(FILE *out, struct store *store, const struct allocations_options *options,
                       struct error *error)
{
    int64_t recording_id = 0;
    bool is_exact = false, is_whole = false;
    bool ok = choose_recording(store, options->recording_id, &recording_id, &is_exact, error) &&
              report_losses(NULL, store, recording_id, &is_whole, error) &&
              allocation_query_warn_of_skew(NULL, store, recording_id, error);
    sqlite3_stmt *rows;
    /* Scripts take each line of a stack in CSV or JSON for a method's name. */
    const char *sql = options->by == BY_STACK && options->format == FORMAT_TABLE
                          ? GROUPED(CLASS, STACK_WITH_LINES)
                          : groupings[options->by].sql;
    if (!ok || !allocation_query_prepare(store, sql, recording_id, options, &rows, error))
        return false;
    struct totals totals = {0};
    ok = print_rows(out, store, rows, options, &totals, error);
    sqlite3_finalize(rows);
    if (ok && options->format == FORMAT_TABLE)
        print_footer(out, options, &totals, is_exact, is_whole);
    return ok;
}

bool allocations_visit(struct store *store, int64_t recording_id, enum allocations_grouping by,
                       allocation_visitor *visit, void *context, struct error *error)
{
    sqlite3_stmt *rows;
    if (!allocation_query_prepare(store, groupings[by].sql, recording_id,
                                  &(struct allocations_options){.by = by}, &rows, error))
        return false;
    int status;
    while ((status = sqlite3_step(rows)) == SQLITE_ROW)
        visit(context, &(struct allocation_row){.class = row_text(rows, CLASS_AT),
                                                .method = row_text(rows, CALLER_AT),
                                                .count = sqlite3_column_int64(rows, COUNT_AT),
                                                .bytes = sqlite3_column_int64(rows, BYTES_AT),
                                                .line = UNMEASURED,
                                                .samples = UNMEASURED,
                                                .age_ns = UNMEASURED});
    bool ok = status == SQLITE_DONE || store_fail(store, error);
    sqlite3_finalize(rows);
    return ok;
}
