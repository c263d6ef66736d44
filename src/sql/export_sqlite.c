#include "sql/export_sqlite.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/console.h"
#include "sql/sql.h"
#include "store/query.h"

enum { PROGRESS_STEP = 1 << 16 };

struct exported_table {
    const char *name;
    const char *rows;       /* a condition; ?1 is the snapshot and ?2 its recording */
    const char *key;        /* or NULL */
    const char *indexes[2]; /* or NULL */
    bool needs_objects, has_contents;
};

#define OF_SNAPSHOT "snapshot_id = ?1"
#define OF_RECORDING "recording_id = ?2"

static const struct exported_table tables[] = {
    {.name = "recordings", .rows = OF_RECORDING, .key = "recording_id"},
    {.name = "metadata", .rows = OF_RECORDING, .key = "key"},
    {.name = "checkpoints", .rows = OF_RECORDING},
    {.name = "snapshots", .rows = OF_SNAPSHOT, .key = "snapshot_id"},
    {.name = "classes", .rows = "1", .key = "class_id", .indexes = {"class"}},
    {.name = "class_stats", .rows = OF_SNAPSHOT, .key = "class_id", .indexes = {"class"}},
    {.name = "memory", .rows = OF_SNAPSHOT, .key = "part"},
    {.name = "images", .rows = OF_SNAPSHOT, .key = "path"},
    {.name = "gc_handles", .rows = OF_SNAPSHOT, .key = "kind"},
    {.name = "open_files", .rows = OF_SNAPSHOT, .key = "kind"},
    {.name = "malloc_sizes", .rows = OF_SNAPSHOT, .key = "size"},
    {.name = "native_owners", .rows = OF_SNAPSHOT, .key = "class_id"},
    {.name = "objects",
     .rows = OF_SNAPSHOT,
     .key = "object_id",
     .indexes = {"address", "class"},
     .needs_objects = true},
    {.name = "refs", .rows = OF_SNAPSHOT, .indexes = {"from_id", "to_id"}, .needs_objects = true},
    {.name = "roots", .rows = OF_SNAPSHOT, .indexes = {"object_id"}, .needs_objects = true},
    {.name = "strings",
     .rows = OF_SNAPSHOT,
     .key = "object_id",
     .needs_objects = true,
     .has_contents = true},
    {.name = "field_values",
     .rows = OF_SNAPSHOT,
     .indexes = {"object_id", "class"},
     .needs_objects = true,
     .has_contents = true},
    {.name = "delegates", .rows = OF_SNAPSHOT, .key = "object_id", .needs_objects = true},
    {.name = "retention",
     .rows = OF_SNAPSHOT,
     .key = "object_id",
     .indexes = {"dominator_id", "retained_bytes"},
     .needs_objects = true},
    {.name = "allocations", .rows = OF_RECORDING},
    {.name = "allocation_samples", .rows = OF_RECORDING, .indexes = {"stack_id", "class_id"}},
    {.name = "live_samples", .rows = OF_SNAPSHOT, .key = "object_id", .indexes = {"stack_id"}},
    {.name = "frames",
     .rows = "stack_id IN (SELECT stack_id FROM stacks WHERE " OF_RECORDING ")",
     .indexes = {"stack_id"}},
    {.name = "methods", .rows = OF_RECORDING, .key = "method_id"},
    {.name = "code_ranges", .rows = OF_RECORDING, .indexes = {"start", "method_id"}},
};

struct exporter {
    struct store *store;
    const struct snapshot *snapshot;
    const char *path;
    bool omits_contents;
    sqlite3 *out;
};

static bool fail_to_write(const struct exporter *exporter, const char *cause, struct error *error)
{
    return error_set(error, "cannot write %s: %s; check its folder and disk", exporter->path,
                     cause);
}

static bool check_output(const struct exporter *exporter, bool ok, struct error *error)
{
    return ok || fail_to_write(exporter, sqlite3_errmsg(exporter->out), error);
}

/* Frees `sql`, which may be NULL for lack of memory. */
static bool execute(const struct exporter *exporter, char *sql, struct error *error)
{
    if (!sql)
        return error_no_memory(error);
    int status = sqlite3_exec(exporter->out, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    return check_output(exporter, status == SQLITE_OK, error);
}

/* A computed column of a view has no declared type, which tools like DuckDB need. */
static const char *column_type(sqlite3_stmt *rows, int column)
{
    const char *declared = sqlite3_column_decltype(rows, column);
    const char *name = sqlite3_column_name(rows, column);
    if (declared && strcmp(declared, "BLOB") == 0 && strcmp(name, "value") == 0)
        return ""; /* each row has its own type */
    bool is_text = declared ? strcmp(declared, "TEXT") == 0
                            : strcmp(name, "kind") == 0 || strcmp(name, "name") == 0 ||
                                  strcmp(name, "part") == 0;
    return is_text ? "TEXT" : "INTEGER";
}

static bool create_table(const struct exporter *exporter, const struct exported_table *table,
                         sqlite3_stmt *rows, struct error *error)
{
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql, "CREATE TABLE %s (", table->name);
    for (int i = 0; i < sqlite3_column_count(rows); i++) {
        const char *name = sqlite3_column_name(rows, i);
        sqlite3_str_appendf(sql, "%s\"%w\" %s%s", i ? ", " : "", name, column_type(rows, i),
                            table->key && strcmp(name, table->key) == 0 ? " PRIMARY KEY" : "");
    }
    sqlite3_str_appendall(sql, ")");
    return execute(exporter, sqlite3_str_finish(sql), error);
}

static bool prepare_insert(const struct exporter *exporter, const char *table, sqlite3_stmt *rows,
                           sqlite3_stmt **insert, struct error *error)
{
    char *sql = store_insert_sql_for(table, rows);
    if (!sql)
        return error_no_memory(error);
    int status = sqlite3_prepare_v2(exporter->out, sql, -1, insert, NULL);
    sqlite3_free(sql);
    return check_output(exporter, status == SQLITE_OK, error);
}

static bool copy_rows(const struct exporter *exporter, const char *table, sqlite3_stmt *rows,
                      sqlite3_stmt *insert, struct error *error)
{
    char activity[64];
    snprintf(activity, sizeof activity, "exporting %s", table);
    int status, column_count = sqlite3_column_count(rows);
    sqlite3_bind_int64(rows, 1, exporter->snapshot->snapshot_id);
    sqlite3_bind_int64(rows, 2, exporter->snapshot->recording_id);
    for (uint64_t done = 1; (status = sqlite3_step(rows)) == SQLITE_ROW; done++) {
        for (int i = 0; i < column_count; i++)
            if (sqlite3_bind_value(insert, i + 1, sqlite3_column_value(rows, i)) != SQLITE_OK)
                return error_no_memory(error);
        if (!check_output(exporter, sqlite3_step(insert) == SQLITE_DONE, error))
            return false;
        sqlite3_reset(insert);
        if (done % PROGRESS_STEP == 0)
            console_progress(activity, done, 0);
    }
    return status == SQLITE_DONE || store_fail(exporter->store, error);
}

static bool export_table(const struct exporter *exporter, const struct exported_table *table,
                         struct error *error)
{
    char query[256];
    bool is_empty = (table->needs_objects && !exporter->snapshot->is_full) ||
                    (table->has_contents && exporter->omits_contents);
    snprintf(query, sizeof query, "SELECT * FROM %s WHERE (?1 OR ?2) AND %s", table->name,
             is_empty ? "0" : table->rows);
    sqlite3_stmt *rows = NULL, *insert = NULL;
    bool ok = store_prepare(exporter->store, query, &rows, error) &&
              create_table(exporter, table, rows, error) &&
              prepare_insert(exporter, table->name, rows, &insert, error) &&
              copy_rows(exporter, table->name, rows, insert, error);
    sqlite3_finalize(rows);
    sqlite3_finalize(insert);
    for (size_t i = 0; ok && i < COUNT_OF(table->indexes) && table->indexes[i]; i++)
        ok = execute(exporter,
                     sqlite3_mprintf("CREATE INDEX %s_by_%s ON %s (%s)", table->name,
                                     table->indexes[i], table->name, table->indexes[i]),
                     error);
    return ok;
}

static bool export_tables(struct exporter *exporter, const char *file, struct error *error)
{
    int status = sqlite3_open_v2(file, &exporter->out, SQLITE_OPEN_READWRITE, NULL);
    bool ok = check_output(exporter, status == SQLITE_OK, error) &&
              execute(exporter,
                      sqlite3_mprintf("PRAGMA journal_mode = OFF; PRAGMA cache_size = -65536;"
                                      "PRAGMA analysis_limit = 1000; BEGIN"),
                      error);
    for (size_t i = 0; ok && i < COUNT_OF(tables); i++)
        ok = export_table(exporter, &tables[i], error);
    ok = ok && execute(exporter,
                       sqlite3_mprintf("CREATE INDEX objects_by_class_id ON objects (class_id);"
                                       "ALTER TABLE classes DROP checksum; ANALYZE; COMMIT"),
                       error);
    console_progress_end();
    sqlite3_close(exporter->out);
    return ok;
}

bool export_sqlite(struct store *store, const struct snapshot *snapshot, const char *path,
                   bool wants_values, struct error *error)
{
    struct exporter exporter = {.store = store,
                                .snapshot = snapshot,
                                .path = path,
                                .omits_contents = snapshot->has_values && !wants_values};
    char file[PATH_MAX]; /* absolute, so that SQLite cannot take it for a URI */
    struct stat status;
    if (!realpath(path, file) || stat(file, &status) != 0)
        return fail_to_write(&exporter, strerror(errno), error);
    if (status.st_size > 0)
        return error_set(error, "%s is not empty; export to another name", path);
    if (exporter.omits_contents)
        console_note(
            "field values and strings are left out, as they may be secret; --values adds them");
    return sql_register(store, error) && store_begin(store, error) &&
           store_finish(store, export_tables(&exporter, file, error), error);
}
