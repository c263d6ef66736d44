/* The virtual tables and functions as a loadable extension, for a connection to a heapdb file:
 *   sqlite3 shop.heapdb '.load /usr/lib/heapdb/heapdb' 'SELECT count(*) FROM objects' */
#include <stddef.h>

#include "sql/extension_host.h"
#include "sql/sql.h"

SQLITE_EXTENSION_INIT1

enum { OLDEST_SQLITE = 3037000 };

__attribute__((visibility("default"))) int sqlite3_heapdb_init(sqlite3 *db, char **message,
                                                               const sqlite3_api_routines *api);

static void give_version(sqlite3_context *result, int argc, sqlite3_value **argv)
{
    (void)argc, (void)argv;
    sqlite3_result_text(result, PACKAGE_VERSION, -1, SQLITE_STATIC);
}

static void close_store(void *store)
{
    store_close(store, &(struct error){0});
}

static bool is_loaded(sqlite3 *db)
{
    return sqlite3_exec(db, "SELECT heapdb_version()", NULL, NULL, NULL) == SQLITE_OK;
}

int sqlite3_heapdb_init(sqlite3 *db, char **message, const sqlite3_api_routines *api)
{
    SQLITE_EXTENSION_INIT2(api)
    if (sqlite3_libversion_number() < OLDEST_SQLITE) {
        *message =
            sqlite3_mprintf("heapdb needs SQLite 3.37 or later, not %s", sqlite3_libversion());
        return SQLITE_ERROR;
    }
    if (is_loaded(db))
        return SQLITE_OK;
    struct store *store;
    struct error error;
    if (!store_borrow(db, &store, &error) || !sql_register(store, &error)) {
        close_store(store);
        *message = sqlite3_mprintf("%s", error.message);
        return SQLITE_ERROR;
    }
    /* The function also ties the store's life to the connection's. */
    return sqlite3_create_function_v2(db, "heapdb_version", 0, SQLITE_UTF8 | SQLITE_INNOCUOUS,
                                      store, give_version, NULL, NULL, close_store);
}
