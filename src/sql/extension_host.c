/* The extension is made of the same objects as the command, but must use its host's SQLite, which
 * may be linked statically. So it links no SQLite, and these stand in for the functions it calls.
 */
#include "sql/extension_host.h"

const sqlite3_api_routines *extension_host;

typedef void (*destructor)(void *);
typedef void (*sql_function)(sqlite3_context *, int, sqlite3_value **);
typedef void (*sql_finisher)(sqlite3_context *);
typedef int (*row_callback)(void *, int, char **, char **);
typedef int (*authorizer)(void *, int, const char *, const char *, const char *, const char *);

#define FORWARD(type, name, parameters, ...)                                                       \
    type sqlite3_##name parameters                                                                 \
    {                                                                                              \
        return extension_host->name(__VA_ARGS__);                                                  \
    }
#define FORWARD_VOID(name, parameters, ...)                                                        \
    void sqlite3_##name parameters                                                                 \
    {                                                                                              \
        extension_host->name(__VA_ARGS__);                                                         \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
/* clang-format off */
FORWARD(int, bind_blob64,
        (sqlite3_stmt *a, int b, const void *c, sqlite3_uint64 d, destructor e), a, b, c, d, e)
FORWARD(int, bind_int, (sqlite3_stmt *a, int b, int c), a, b, c)
FORWARD(int, bind_int64, (sqlite3_stmt *a, int b, sqlite3_int64 c), a, b, c)
FORWARD(int, bind_null, (sqlite3_stmt *a, int b), a, b)
FORWARD(int, bind_text, (sqlite3_stmt *a, int b, const char *c, int d, destructor e), a, b, c, d, e)
FORWARD(int, busy_handler, (sqlite3 *a, int (*b)(void *, int), void *c), a, b, c)
FORWARD(int, changes, (sqlite3 *a), a)
FORWARD(int, clear_bindings, (sqlite3_stmt *a), a)
FORWARD(int, close, (sqlite3 *a), a)
FORWARD(int, close_v2, (sqlite3 *a), a)
FORWARD(const void *, column_blob, (sqlite3_stmt *a, int b), a, b)
FORWARD(int, column_bytes, (sqlite3_stmt *a, int b), a, b)
FORWARD(int, column_count, (sqlite3_stmt *a), a)
FORWARD(int, column_int, (sqlite3_stmt *a, int b), a, b)
FORWARD(sqlite3_int64, column_int64, (sqlite3_stmt *a, int b), a, b)
FORWARD(const char *, column_name, (sqlite3_stmt *a, int b), a, b)
FORWARD(const unsigned char *, column_text, (sqlite3_stmt *a, int b), a, b)
FORWARD(int, column_type, (sqlite3_stmt *a, int b), a, b)
FORWARD(sqlite3_value *, column_value, (sqlite3_stmt *a, int b), a, b)
FORWARD(int, create_function,
        (sqlite3 *a, const char *b, int c, int d, void *e, sql_function f, sql_function g,
        sql_finisher h), a, b, c, d, e, f, g, h)
FORWARD(int, create_function_v2,
        (sqlite3 *a, const char *b, int c, int d, void *e, sql_function f, sql_function g,
        sql_finisher h, destructor i), a, b, c, d, e, f, g, h, i)
FORWARD(int, create_module,
        (sqlite3 *a, const char *b, const sqlite3_module *c, void *d), a, b, c, d)
FORWARD(int, create_module_v2,
        (sqlite3 *a, const char *b, const sqlite3_module *c, void *d, destructor e), a, b, c, d, e)
FORWARD(int, data_count, (sqlite3_stmt *a), a)
FORWARD(const char *, db_filename, (sqlite3 *a, const char *b), a, b)
FORWARD(int, declare_vtab, (sqlite3 *a, const char *b), a, b)
FORWARD(int, errcode, (sqlite3 *a), a)
FORWARD(const char *, errmsg, (sqlite3 *a), a)
FORWARD(int, exec, (sqlite3 *a, const char *b, row_callback c, void *d, char **e), a, b, c, d, e)
FORWARD(int, extended_errcode, (sqlite3 *a), a)
FORWARD(int, file_control, (sqlite3 *a, const char *b, int c, void *d), a, b, c, d)
FORWARD(int, finalize, (sqlite3_stmt *a), a)
FORWARD(int, get_autocommit, (sqlite3 *a), a)
FORWARD(sqlite3_int64, last_insert_rowid, (sqlite3 *a), a)
FORWARD(void *, malloc, (int a), a)
FORWARD(void *, malloc64, (sqlite3_uint64 a), a)
FORWARD(int, open_v2, (const char *a, sqlite3 **b, int c, const char *d), a, b, c, d)
FORWARD(int, prepare_v2,
        (sqlite3 *a, const char *b, int c, sqlite3_stmt **d, const char **e), a, b, c, d, e)
FORWARD(int, reset, (sqlite3_stmt *a), a)
FORWARD(int, set_authorizer, (sqlite3 *a, authorizer b, void *c), a, b, c)
FORWARD(int, sleep, (int a), a)
FORWARD(int, step, (sqlite3_stmt *a), a)
FORWARD(char *, str_finish, (sqlite3_str *a), a)
FORWARD(sqlite3_str *, str_new, (sqlite3 *a), a)
FORWARD(int, stricmp, (const char *a, const char *b), a, b)
FORWARD(int, strnicmp, (const char *a, const char *b, int c), a, b, c)
FORWARD(int, system_errno, (sqlite3 *a), a)
FORWARD(void *, user_data, (sqlite3_context *a), a)
FORWARD(int, value_bytes, (sqlite3_value *a), a)
FORWARD(double, value_double, (sqlite3_value *a), a)
FORWARD(sqlite3_int64, value_int64, (sqlite3_value *a), a)
FORWARD(int, value_numeric_type, (sqlite3_value *a), a)
FORWARD(const unsigned char *, value_text, (sqlite3_value *a), a)
FORWARD(int, value_type, (sqlite3_value *a), a)
FORWARD(const char *, vtab_collation, (sqlite3_index_info *a, int b), a, b)
FORWARD(int, wal_checkpoint_v2, (sqlite3 *a, const char *b, int c, int *d, int *e), a, b, c, d, e)
FORWARD_VOID(free, (void *a), a)
FORWARD_VOID(result_error, (sqlite3_context *a, const char *b, int c), a, b, c)
FORWARD_VOID(result_int, (sqlite3_context *a, int b), a, b)
FORWARD_VOID(result_int64, (sqlite3_context *a, sqlite3_int64 b), a, b)
FORWARD_VOID(result_null, (sqlite3_context *a), a)
FORWARD_VOID(result_text, (sqlite3_context *a, const char *b, int c, destructor d), a, b, c, d)
FORWARD_VOID(result_value, (sqlite3_context *a, sqlite3_value *b), a, b)
FORWARD_VOID(str_appendall, (sqlite3_str *a, const char *b), a, b)
/* clang-format on */

char *sqlite3_mprintf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = extension_host->vmprintf(format, arguments);
    va_end(arguments);
    return text;
}

void sqlite3_str_appendf(sqlite3_str *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    extension_host->str_vappendf(text, format, arguments);
    va_end(arguments);
}

/* For the options that are switches. */
int sqlite3_db_config(sqlite3 *db, int option, ...)
{
    va_list arguments;
    va_start(arguments, option);
    int setting = va_arg(arguments, int);
    int *result = va_arg(arguments, int *);
    va_end(arguments);
    return extension_host->db_config(db, option, setting, result);
}

/* For the options that take no value. */
int sqlite3_vtab_config(sqlite3 *db, int option, ...)
{
    return extension_host->vtab_config(db, option);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
