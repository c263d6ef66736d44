#include "report/checkpoints.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/console.h"
#include "store/profile_query.h"

/* In both, ?1 is the recording or 0, and ?2 the method pattern. */
static const char list_sql[] =
    "SELECT recording_id, name, time_ns,"
    "  time_ns - min(CASE name WHEN 'RuntimeInit' THEN time_ns END)"
    "    OVER (PARTITION BY recording_id),"
    "  time_ns - lag(time_ns) OVER (PARTITION BY recording_id ORDER BY time_ns),"
    "  strftime('%Y-%m-%dT%H:%M:%fZ', started_at, printf('%+.3f seconds', time_ns / 1e9))"
    " FROM checkpoints JOIN recordings USING (recording_id)"
    " WHERE ?1 IN (0, recording_id) ORDER BY recording_id, time_ns";

static const struct column list_columns[] = {
    {"recording_id", "recording", COLUMN_INTEGER},
    {"name", "checkpoint", COLUMN_NAME},
    {"time_ns", NULL, COLUMN_DURATION},
    {"since_init_ns", "since init", COLUMN_DURATION},
    {"since_previous_ns", "since previous", COLUMN_DURATION},
    {"wall_time", "wall time", COLUMN_TEXT},
};

/* A method with code from before the recording has no known first load. */
static const char start_up_sql[] =
    "WITH loads AS (SELECT m.recording_id, m.name, min(r.loaded_ns) AS loaded_ns"
    "  FROM methods m JOIN code_ranges r USING (method_id)"
    "  WHERE ?1 IN (0, m.recording_id) AND pattern_matches(?2, m.name)"
    "  GROUP BY 1, 2 HAVING count(r.loaded_ns) = count(*)),"
    " holds AS MATERIALIZED (SELECT recording_id, time_ns AS from_ns,"
    "  (SELECT min(time_ns) FROM checkpoints r WHERE r.recording_id = s.recording_id"
    "   AND r.name = 'RuntimeResumed' AND r.time_ns >= s.time_ns) AS until_ns"
    "  FROM checkpoints s WHERE name = 'RuntimeSuspend'),"
    " timed AS (SELECT l.*, init_ns,"
    "  (SELECT coalesce(sum(min(until_ns, loaded_ns) - from_ns), 0) FROM holds h"
    "   WHERE h.recording_id = l.recording_id AND from_ns < loaded_ns) AS suspended_ns"
    "  FROM loads l JOIN (SELECT recording_id, min(time_ns) AS init_ns FROM checkpoints"
    "   WHERE name = 'RuntimeInit' GROUP BY 1) USING (recording_id))"
    "SELECT recording_id, loaded_ns - init_ns - suspended_ns, suspended_ns, loaded_ns, name"
    " FROM timed ORDER BY recording_id, loaded_ns";

static const struct column start_up_columns[] = {
    {"recording_id", "recording", COLUMN_INTEGER},
    {"startup_ns", "from init", COLUMN_DURATION},
    {"suspended_ns", "suspended, not counted", COLUMN_DURATION},
    {"loaded_ns", NULL, COLUMN_DURATION},
    {"method", "method", COLUMN_NAME},
};

static void add_row(struct table *table, sqlite3_stmt *row, const struct column *columns)
{
    for (int i = 0; i < sqlite3_column_count(row); i++) {
        if (sqlite3_column_type(row, i) == SQLITE_NULL)
            table_null(table);
        else if (columns[i].type == COLUMN_NAME || columns[i].type == COLUMN_TEXT)
            table_text(table, (const char *)sqlite3_column_text(row, i));
        else
            table_integer(table, sqlite3_column_int64(row, i));
    }
}

static bool explain_no_load(struct store *store, const struct checkpoints_options *options,
                            struct error *error)
{
    struct sql_values values =
        VALUES(sql_integer(options->recording_id), sql_text(options->method_glob));
    struct query_row row;
    if (!query_values(store,
                      "SELECT count(*), total(pattern_matches(?2, name)) FROM methods"
                      " WHERE ?1 IN (0, recording_id)",
                      values, &row, error))
        return false;
    if (row.values[0] == 0)
        return error_set(error,
                         "%s holds no code map; make it with `heapdb record --rundown start -- "
                         "COMMAND`",
                         store_path(store));
    if (row.values[1] == 0)
        return error_set(error,
                         "no loaded method matches '%s'; names read Namespace.Class.Method, so try "
                         "a pattern such as '*.Main'",
                         options->method_glob);
    return error_set(error,
                     "the load of '%s' was not seen; record from the start with `heapdb record "
                     "--rundown start -- COMMAND`",
                     options->method_glob);
}

static bool print_rows(FILE *out, struct store *store, sqlite3_stmt *rows,
                       const struct checkpoints_options *options, struct error *error)
{
    const char *glob = options->method_glob;
    int status = sqlite3_step(rows);
    if (status == SQLITE_DONE && glob)
        return explain_no_load(store, options, error);
    const struct column *columns = glob ? start_up_columns : list_columns;
    struct table *table = table_begin(out, options->format, columns,
                                      glob ? COUNT_OF(start_up_columns) : COUNT_OF(list_columns));
    for (size_t shown = 0; status == SQLITE_ROW && shown < options->top; shown++) {
        add_row(table, rows, columns);
        status = sqlite3_step(rows);
    }
    if (status != SQLITE_ROW && status != SQLITE_DONE) {
        table_abandon(table);
        return store_fail(store, error);
    }
    if (!table_end(table, error))
        return false;
    if (status == SQLITE_ROW && options->format == FORMAT_TABLE)
        console_line(out, "The first %zu are shown; --top 0 shows all.", options->top);
    return true;
}

static bool check_recording(struct store *store, int64_t recording_id, struct error *error)
{
    struct query_row row;
    if (!query_numbers(store, "SELECT 1 FROM recordings WHERE recording_id = ?",
                       NUMBERS(recording_id), &row, error))
        return false;
    return row.found || recording_id == 0 ||
           error_set(error, "%s has no recording %" PRId64 "; `heapdb info` lists its recordings",
                     store_path(store), recording_id);
}

bool checkpoints_print(FILE *out, struct store *store, const struct checkpoints_options *options,
                       struct error *error)
{
    sqlite3_stmt *rows = NULL;
    bool ok = check_recording(store, options->recording_id, error) &&
              query_add_patterns(store, error) &&
              store_prepare(store, options->method_glob ? start_up_sql : list_sql, &rows, error);
    if (ok) {
        sqlite3_bind_int64(rows, 1, options->recording_id);
        if (options->method_glob)
            sqlite3_bind_text(rows, 2, options->method_glob, -1, SQLITE_STATIC);
        ok = print_rows(out, store, rows, options, error);
    }
    sqlite3_finalize(rows);
    return ok;
}
