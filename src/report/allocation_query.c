#include "report/allocation_query.h"

#include <stdarg.h>
#include <string.h>

#include "base/console.h"
#include "report/birthplace_words.h"
#include "report/class_rows.h"
#include "store/profile_query.h"

static void is_chosen(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    const char *name = (const char *)sqlite3_value_text(arguments[0]);
    sqlite3_result_int(context, name && class_glob_matches(sqlite3_user_data(context), name));
}

static void file_name(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    const char *path = (const char *)sqlite3_value_text(arguments[0]);
    sqlite3_result_text(context, path ? source_file_name(path) : NULL, -1, SQLITE_TRANSIENT);
}

static bool add_functions(struct store *store, const struct class_glob *glob, struct error *error)
{
    sqlite3 *db = store_db(store);
    return (sqlite3_create_function(db, "is_chosen", 1, SQLITE_UTF8, (void *)glob, is_chosen, NULL,
                                    NULL) == SQLITE_OK &&
            sqlite3_create_function(db, "file_name", 1, SQLITE_UTF8, NULL, file_name, NULL, NULL) ==
                SQLITE_OK) ||
           store_fail(store, error);
}

bool allocation_query_prepare(struct store *store, const char *sql, int64_t id,
                              const struct allocations_options *options, sqlite3_stmt **rows,
                              struct error *error)
{
    if (!query_add_patterns(store, error) || !add_functions(store, options->class_glob, error) ||
        !store_prepare(store, sql, rows, error))
        return false;
    sqlite3_bind_int64(*rows, 1, id);
    sqlite3_bind_int(*rows, 2, options->show_wrappers);
    sqlite3_bind_text(*rows, 3, options->class_glob ? options->class_glob->typed : NULL, -1,
                      SQLITE_STATIC);
    sqlite3_bind_text(*rows, 4, options->method_glob, -1, SQLITE_STATIC);
    if (options->class_glob && !options->class_glob->is_known)
        class_glob_warn_unmatched(options->class_glob);
    return true;
}

const char *allocation_query_name(sqlite3_stmt *row, int column, enum table_format format)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text || format != FORMAT_TABLE ? text : UNKNOWN;
}

void allocation_query_print_stack(FILE *out, const char *stack)
{
    for (const char *frame = stack; *frame;) {
        size_t size = strcspn(frame, "\n");
        console_line(out, "    at %.*s", (int)size, frame);
        frame += size + (frame[size] != '\0');
    }
    fputc('\n', out);
}

void allocation_query_warn(FILE *out, const char *format, ...)
{
    char text[256];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    if (out)
        console_line(out, "%s", text);
    else
        console_warn("%s", text);
}

/* These runtimes sample at fixed distances, with which a regular pattern can keep step. And they
 * pick the object that fetches a thread's next 8 KB, while an uninitialized array (there are none
 * under 2 KB) fetches only its own size. Its share shows as a fifth, so a small one counts. */
bool allocation_query_warn_of_skew(FILE *out, struct store *store, int64_t recording_id,
                                   struct error *error)
{
    struct query_row row;
    if (!query_numbers(store,
                       "SELECT total(bytes * (bytes / max(count, 1) BETWEEN 8192 AND 84999))"
                       "  > total(bytes) / 20,"
                       " total(bytes * (bytes / max(count, 1) BETWEEN 2048 AND 8191"
                       "  AND class LIKE '%[]')) > total(bytes) / 500"
                       " FROM allocation_samples LEFT JOIN classes USING (class_id)"
                       " WHERE recording_id = ?1 AND is_estimate AND 2 = (SELECT count(*)"
                       "  FROM metadata WHERE recording_id = ?1"
                       "  AND (key = 'runtime.flavor' AND value = 'coreclr'"
                       "   OR key = 'runtime.version' AND CAST(value AS INTEGER) < 10))",
                       NUMBERS(recording_id), &row, error))
        return false;
    if (row.values[0] == 1)
        allocation_query_warn(
            out, "before .NET 10, objects of 8 to 85 KB that come in a regular pattern can "
                 "skew the estimates; check with --alloc=exact");
    if (row.values[1] == 1)
        allocation_query_warn(
            out, "before .NET 10, arrays of 2 to 8 KB from GC.AllocateUninitializedArray or "
                 "ArrayPool can show as a fifth of their bytes, and other sites get the rest; "
                 "check with --alloc=exact");
    return true;
}
