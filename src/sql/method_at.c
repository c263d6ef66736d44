/* SELECT method_at(1, 0x7f3a5c0214f0, time_ns) FROM checkpoints WHERE name = 'crash';
 *
 * The method whose code was at an address at a time, or NULL when that cannot be known.
 * as_address('0x7f3a5c0214f0') is the number that it takes such text for. */
#include "base/units.h"
#include "store/profile_code.h"

bool method_at_register(struct store *store, struct error *error);

/* Addresses are printed as text, so they are accepted as text too. */
static bool read_address(sqlite3_value *value, int64_t *address, struct error *error)
{
    if (sqlite3_value_numeric_type(value) != SQLITE_TEXT) {
        *address = sqlite3_value_int64(value);
        return true;
    }
    uint64_t parsed;
    const char *text = (const char *)sqlite3_value_text(value);
    if (!units_parse_address(text ? text : "", &parsed, error))
        return false;
    *address = (int64_t)parsed;
    return true;
}

static bool give_name(void *context, sqlite3_stmt *row, struct error *error)
{
    (void)error;
    sqlite3_result_value(context, sqlite3_column_value(row, 0));
    return true;
}

static void method_at(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    for (int i = 0; i < count; i++) {
        if (sqlite3_value_type(arguments[i]) == SQLITE_NULL)
            return;
    }
    struct store *store = sqlite3_user_data(context);
    struct error error;
    struct code_match match;
    int64_t address;
    bool ok = read_address(arguments[1], &address, &error) &&
              code_map_find(store, sqlite3_value_int64(arguments[0]), address,
                            sqlite3_value_int64(arguments[2]), &match, &error) &&
              store_each(store, "SELECT name FROM methods WHERE method_id = ?",
                         VALUES(sql_nullable(match.method_id)), give_name, context, &error);
    if (!ok)
        sqlite3_result_error(context, error.message, -1);
}

static void as_address(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    struct error error;
    int64_t address;
    if (sqlite3_value_type(arguments[0]) == SQLITE_NULL)
        return;
    if (read_address(arguments[0], &address, &error))
        sqlite3_result_int64(context, address);
    else
        sqlite3_result_error(context, error.message, -1);
}

bool method_at_register(struct store *store, struct error *error)
{
    sqlite3 *db = store_db(store);
    return (sqlite3_create_function(db, "method_at", 3, SQLITE_UTF8, store, method_at, NULL,
                                    NULL) == SQLITE_OK &&
            sqlite3_create_function(db, "as_address", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
                                    as_address, NULL, NULL) == SQLITE_OK) ||
           store_fail(store, error);
}
