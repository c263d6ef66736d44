#include "store/query.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "store/internal.h"

enum { NOTICE_AFTER_MS = 3000, RETRY_MS = 5 };

void store_format_damage(const struct store *store, const char *what, struct error *error)
{
    error_format(error, EXIT_FAILED,
                 "%s is damaged (%s); copy it again from its source, or record anew", store->path,
                 what);
}

int store_wait_for_lock(void *context, int tries)
{
    const struct store *store = context;
    if (tries >= store->patience_ms / RETRY_MS)
        return false;
    if (tries == NOTICE_AFTER_MS / RETRY_MS)
        console_note("waiting for another process that is using %s", store->path);
    sqlite3_sleep(RETRY_MS);
    return true;
}

static int last_errno(sqlite3 *db, int which_file)
{
    sqlite3_file *file = NULL;
    int cause = 0;
    if (sqlite3_file_control(db, "main", which_file, &file) == SQLITE_OK && file && file->pMethods)
        file->pMethods->xFileControl(file, SQLITE_FCNTL_LAST_ERRNO, &cause);
    return cause;
}

bool store_fail_for(const struct store *store, int cause, struct error *error)
{
    const char *verb = store->mode == STORE_READ ? "read" : "write";
    if (cause == ENOSPC)
        return error_set(error, "cannot %s %s: the disk is full; free some space or use another",
                         verb, store->path);
    return error_set(error, "cannot %s %s: %s; check its disk, quota and permissions", verb,
                     store->path, cause ? strerror(cause) : sqlite3_errmsg(store->db));
}

static bool fail_on_disk(const struct store *store, struct error *error)
{
    int cause = last_errno(store->db, SQLITE_FCNTL_JOURNAL_POINTER);
    if (!cause)
        cause = last_errno(store->db, SQLITE_FCNTL_FILE_POINTER);
    if (!cause)
        cause = sqlite3_system_errno(store->db);
    return store_fail_for(store, cause, error);
}

bool store_fail(const struct store *store, struct error *error)
{
    const char *path = store->path;
    switch (sqlite3_errcode(store->db) & 0xff) {
    case SQLITE_NOMEM:
        return error_no_memory(error);
    case SQLITE_FULL:
        return store_fail_for(store, ENOSPC, error);
    case SQLITE_CORRUPT:
        return store_damaged(store, sqlite3_errmsg(store->db), error);
    case SQLITE_NOTADB:
        return error_set(error, "%s is not a heapdb file; check the name", path);
    case SQLITE_BUSY:
        return error_set(error, "%s is locked by another process; try again when it has finished",
                         path);
    case SQLITE_READONLY:
        if (store->mode == STORE_READ)
            return error_set(error, "%s is open for reading only; change a copy of it", path);
        return error_set(error, "cannot write %s: it or its folder is read-only; use another file",
                         path);
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        return fail_on_disk(store, error);
    default:
        return error_set(error, "%s: %s", path, sqlite3_errmsg(store->db));
    }
}

bool store_compile(struct store *store, const char *sql, sqlite3_stmt **statement,
                   struct error *error)
{
    return sqlite3_prepare_v2(store->db, sql, -1, statement, NULL) == SQLITE_OK ||
           store_fail(store, error);
}

bool store_execute(struct store *store, const char *sql, struct error *error)
{
    return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK || store_fail(store, error);
}

/* A kept statement leaves the list while it runs, so a visitor may run the same SQL. */
static sqlite3_stmt *take_statement(struct store *store, const char *sql)
{
    for (size_t i = 0; i < store->kept_count; i++) {
        if (store->kept[i].sql == sql) {
            sqlite3_stmt *statement = store->kept[i].statement;
            store->kept[i] = store->kept[--store->kept_count];
            return statement;
        }
    }
    return NULL;
}

static void keep_statement(struct store *store, const char *sql, sqlite3_stmt *statement)
{
    /* A statement left on a borrowed connection would keep its owner from closing it. */
    if (store->is_borrowed || store->kept_count == KEPT_STATEMENT_CAPACITY) {
        sqlite3_finalize(statement);
        return;
    }
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    store->kept[store->kept_count++] = (struct kept_statement){sql, statement};
}

void store_forget_statements(struct store *store)
{
    while (store->kept_count > 0)
        sqlite3_finalize(store->kept[--store->kept_count].statement);
}

static int bind_value(sqlite3_stmt *statement, int position, const struct sql_value *value)
{
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, position, value->number);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, position, value->bytes, -1, SQLITE_STATIC);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, position, value->bytes, value->size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, position);
    }
}

static bool step_all(struct store *store, sqlite3_stmt *statement, struct sql_values values,
                     row_visitor *visit, void *context, struct error *error)
{
    for (size_t i = 0; i < values.count; i++)
        if (bind_value(statement, (int)i + 1, &values.items[i]) != SQLITE_OK)
            return store_fail(store, error);
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW)
        if (visit && !visit(context, statement, error))
            return false;
    return status == SQLITE_DONE || store_fail(store, error);
}

/* SQLite rolls back the whole transaction by itself on some failures, such as a full disk.
 * What follows must not then be committed piece by piece. */
static bool check_not_rolled_back(struct store *store, struct error *error)
{
    if (store->depth > 0 && sqlite3_get_autocommit(store->db))
        return error_set(error, "cannot write %s: an earlier write failed; check its disk",
                         store->path);
    return true;
}

bool store_each(struct store *store, const char *sql, struct sql_values values, row_visitor *visit,
                void *context, struct error *error)
{
    if (!check_not_rolled_back(store, error))
        return false;
    sqlite3_stmt *statement = take_statement(store, sql);
    if (!statement && !store_compile(store, sql, &statement, error))
        return false;
    bool ok = step_all(store, statement, values, visit, context, error);
    keep_statement(store, sql, statement);
    return ok;
}

bool store_run(struct store *store, const char *sql, struct sql_values values, struct error *error)
{
    return store_each(store, sql, values, NULL, NULL, error);
}

bool row_has_figures(sqlite3_stmt *row, int column_count)
{
    for (int i = 0; i < column_count; i++) {
        int type = sqlite3_column_type(row, i);
        if (type != SQLITE_NULL && (type != SQLITE_INTEGER || sqlite3_column_int64(row, i) < 0))
            return false;
    }
    return true;
}

static bool read_number(void *number, sqlite3_stmt *row, struct error *error)
{
    (void)error;
    *(int64_t *)number = row_figure(row, 0);
    return true;
}

bool store_number(struct store *store, const char *sql, struct sql_values values, int64_t *number,
                  struct error *error)
{
    *number = UNMEASURED;
    return store_each(store, sql, values, read_number, number, error);
}

char *store_insert_sql(const char *table, const char *const *columns, size_t count)
{
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql, "INSERT INTO %s (", table);
    for (size_t i = 0; i < count; i++)
        sqlite3_str_appendf(sql, "%s\"%w\"", i ? ", " : "", columns[i]);
    sqlite3_str_appendall(sql, ") VALUES (?");
    for (size_t i = 1; i < count; i++)
        sqlite3_str_appendall(sql, ", ?");
    sqlite3_str_appendall(sql, ")");
    return sqlite3_str_finish(sql);
}

char *store_insert_sql_for(const char *table, sqlite3_stmt *rows)
{
    int count = sqlite3_column_count(rows);
    const char **columns = calloc((size_t)count, sizeof *columns);
    if (!columns)
        return NULL;
    for (int i = 0; i < count; i++)
        columns[i] = sqlite3_column_name(rows, i);
    char *sql = store_insert_sql(table, columns, (size_t)count);
    free(columns);
    return sql;
}
