#include "report/query_result.h"

#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/map.h"
#include "base/pattern.h"
#include "base/text.h"
#include "sql/quoted_addresses.h"
#include "sql/vocabulary.h"
#include "store/older.h"

enum { STEPS_BETWEEN_PROGRESS = 100000 };

static void suggest_name(struct store *store, bool is_table, struct error *error)
{
    char typed[128];
    const char *name = strchr(error->message, ':') + strlen(": ");
    snprintf(typed, sizeof typed, "%.100s", strrchr(name, '.') ? strrchr(name, '.') + 1 : name);
    struct suggestion suggestion = {.typed = typed};
    struct vocabulary vocabulary;
    struct error ignored;
    if (vocabulary_load(store, &vocabulary, &ignored)) {
        for (size_t i = 0; i < vocabulary.count; i++)
            suggestion_offer(&suggestion,
                             is_table ? vocabulary.items[i].table : vocabulary.items[i].column);
    }
    if (suggestion.best && strcmp(suggestion.best, typed) != 0)
        error_format(error, EXIT_FAILED, "%s; did you mean '%s'?", error->message, suggestion.best);
    else
        error_format(error, EXIT_FAILED, "%s; the query '%s' lists them", error->message,
                     is_table ? ".tables" : ".schema");
    vocabulary_free(&vocabulary);
}

static bool explain_failure(struct store *store, struct error *error)
{
    sqlite3 *db = store_db(store);
    int code = sqlite3_errcode(db) & 0xff;
    if (code == SQLITE_SCHEMA) /* what an unknown column gives before any table was read */
        code = SQLITE_ERROR;
    const char *message = sqlite3_errmsg(db);
    if (code == SQLITE_INTERRUPT)
        return error_set(error, "the query was stopped");
    if (code == SQLITE_READONLY || pattern_matches("*may not be modified", message) ||
        pattern_matches("cannot modify*", message))
        return error_set(error, "a query cannot change the recording; keep results with CREATE "
                                "TEMP TABLE");
    /* Our own tables and functions already give the cause and the cure. */
    if (code != SQLITE_ERROR && strstr(message, "; "))
        return error_set(error, "%s", message);
    if (code != SQLITE_ERROR)
        return store_fail(store, error);
    error_format(error, EXIT_FAILED, "%s", message);
    bool lacks_table = pattern_matches("no such table: *", message);
    if (lacks_table || pattern_matches("no such column: *", message))
        suggest_name(store, lacks_table, error);
    else if (pattern_matches("ambiguous column name: *", message))
        error_format(error, EXIT_FAILED, "%s; put its table's name and a dot before it", message);
    else if (!strstr(message, "; "))
        error_format(error, EXIT_FAILED, "bad SQL: %s; 'heapdb sql --help' has examples", message);
    return false;
}

static bool holds_addresses(const char *name)
{
    return sqlite3_stricmp(name, "address") == 0 || sqlite3_stricmp(name, "start") == 0 ||
           sqlite3_strlike("%\\_address", name, '\\') == 0 ||
           sqlite3_stricmp(name, "min(address)") == 0 || sqlite3_stricmp(name, "max(address)") == 0;
}

/* A repeated name gets a number, as in SQLite's own views, or JSON would lose a column. */
static bool add_unique_name(struct map *names, const char *name, struct error *error)
{
    if (!name)
        return error_no_memory(error);
    size_t known = names->count;
    for (int repeat = 0; names->count == known; repeat++) {
        char *unique = sqlite3_mprintf(repeat ? "%s:%d" : "%s", name, repeat);
        bool done = unique ? map_insert(names, unique, strlen(unique), error) != NULL
                           : error_no_memory(error);
        sqlite3_free(unique);
        if (!done)
            return false;
    }
    return true;
}

static bool describe_columns(sqlite3_stmt *statement, struct map *names, struct column *columns,
                             struct error *error)
{
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        if (!add_unique_name(names, sqlite3_column_name(statement, i), error))
            return false;
    }
    for (size_t i = 0; i < names->count; i++) {
        bool is_address = holds_addresses(sqlite3_column_name(statement, (int)i));
        columns[i] = (struct column){.key = map_key(names, i),
                                     .heading = map_key(names, i),
                                     .type = is_address ? COLUMN_ADDRESS : COLUMN_VALUE};
    }
    return true;
}

static bool add_blob(struct table *table, const uint8_t *bytes, size_t size)
{
    char *text = malloc(2 * size + 1);
    if (!text)
        return false;
    for (size_t i = 0; i < size; i++) {
        text[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
        text[2 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
    }
    table_text_sized(table, text, 2 * size);
    free(text);
    return true;
}

/* False without memory. */
static bool add_value(struct table *table, sqlite3_stmt *row, int column)
{
    int type = sqlite3_column_type(row, column);
    if (type == SQLITE_INTEGER) {
        table_integer(table, sqlite3_column_int64(row, column));
    } else if (type == SQLITE_FLOAT) {
        table_real(table, sqlite3_column_double(row, column));
    } else if (type == SQLITE_TEXT) {
        const char *text = (const char *)sqlite3_column_text(row, column);
        table_text_sized(table, text, (size_t)sqlite3_column_bytes(row, column));
        return text != NULL;
    } else if (type == SQLITE_BLOB) {
        const void *bytes = sqlite3_column_blob(row, column);
        return add_blob(table, bytes, (size_t)sqlite3_column_bytes(row, column));
    } else {
        table_null(table);
    }
    return true;
}

static bool add_rows(struct table *table, struct store *store, sqlite3_stmt *statement,
                     struct error *error)
{
    int status = SQLITE_DONE;
    while (!table_has_failed(table) && (status = sqlite3_step(statement)) == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(statement); i++) {
            if (!add_value(table, statement, i))
                return error_no_memory(error);
        }
    }
    return status == SQLITE_DONE || status == SQLITE_ROW || explain_failure(store, error);
}

static bool is_vacuum(sqlite3_stmt *statement)
{
    enum { OPCODE_COLUMN = 1 };
    if (sqlite3_strlike("%vacuum%", sqlite3_sql(statement), 0) != 0)
        return false;
    /* The word may be in a string or a comment. */
    char *explanation = sqlite3_mprintf("EXPLAIN %s", sqlite3_sql(statement));
    sqlite3_stmt *steps = NULL;
    bool found = false;
    if (explanation)
        sqlite3_prepare_v2(sqlite3_db_handle(statement), explanation, -1, &steps, NULL);
    while (steps && !found && sqlite3_step(steps) == SQLITE_ROW)
        found =
            sqlite3_stricmp((const char *)sqlite3_column_text(steps, OPCODE_COLUMN), "Vacuum") == 0;
    sqlite3_finalize(steps);
    sqlite3_free(explanation);
    return found;
}

static bool run_without_rows(struct store *store, sqlite3_stmt *statement, struct error *error)
{
    bool needs_tables = is_vacuum(statement);
    bool done = (!needs_tables || older_uncover_tables(store, error)) &&
                (sqlite3_step(statement) == SQLITE_DONE || explain_failure(store, error));
    return (!needs_tables || older_cover_tables(store, done ? error : &(struct error){0})) && done;
}

static bool run_statement(FILE *out, struct store *store, sqlite3_stmt *statement,
                          enum table_format format, struct error *error)
{
    size_t count = (size_t)sqlite3_column_count(statement);
    if (count == 0)
        return run_without_rows(store, statement, error);
    struct map names = {0};
    struct column *columns = calloc(count, sizeof *columns);
    bool done =
        columns ? describe_columns(statement, &names, columns, error) : error_no_memory(error);
    if (done) {
        struct table *table = table_begin(out, format, columns, count);
        done = add_rows(table, store, statement, error);
        if (done)
            done = table_end(table, error);
        else
            table_abandon(table);
    }
    free(columns);
    map_free(&names);
    return done;
}

static int show_progress(void *context)
{
    (void)context;
    console_progress("running the query", 0, 0);
    return 0;
}

bool query_result_print(FILE *out, struct store *store, const char *sql, enum table_format format,
                        struct error *error)
{
    sqlite3 *db = store_db(store);
    /* CSV and JSON go out as they come, and would be drawn over. */
    if (format == FORMAT_TABLE || console_width(out) == SIZE_MAX)
        sqlite3_progress_handler(db, STEPS_BETWEEN_PROGRESS, show_progress, NULL);
    char *copy = strdup(sql);
    bool done = copy || error_no_memory(error);
    for (const char *rest = copy; done && *rest;) {
        sqlite3_stmt *statement = NULL;
        if (!quoted_addresses_unquote(store, copy + (rest - copy), error))
            done = false;
        else if (sqlite3_prepare_v2(db, rest, -1, &statement, &rest) != SQLITE_OK)
            done = explain_failure(store, error);
        else if (statement)
            done = run_statement(out, store, statement, format, error);
        sqlite3_finalize(statement);
    }
    free(copy);
    sqlite3_progress_handler(db, 0, NULL, NULL);
    console_progress_end();
    return done;
}
