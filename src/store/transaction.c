/* Nested transactions. */
#include "store/disk.h"
#include "store/internal.h"
#include "store/log.h"

/* A writer takes its lock at the start. A reader may be inside a borrowed transaction. */
static bool is_savepoint(const struct store *store, unsigned level)
{
    return level > 1 || store->mode == STORE_READ;
}

bool store_begin(struct store *store, struct error *error)
{
    const char *sql =
        is_savepoint(store, store->depth + 1) ? "SAVEPOINT nested" : "BEGIN IMMEDIATE";
    if (!store_run(store, sql, NO_VALUES, error))
        return false;
    if (store->depth++ == 0)
        store->begun_before = store->begun_count;
    return true;
}

bool store_commit(struct store *store, struct error *error)
{
    if (store->depth == 0)
        return error_set(error, "internal error: a commit without its begin");
    bool ok = is_savepoint(store, store->depth)
                  ? store_run(store, "RELEASE nested", NO_VALUES, error)
                  : disk_reserve(store, error) && store_run(store, "COMMIT", NO_VALUES, error);
    if (!ok) {
        store_rollback(store);
        return false;
    }
    store->depth--;
    /* Without the log, writing goes on, and readers wait for each commit. */
    if (store->depth == 0 && store->is_log_due)
        log_start(store, &(struct error){0});
    return true;
}

void store_rollback(struct store *store)
{
    if (store->depth == 0)
        return;
    store->census.recording_id = 0; /* its figures may be of rows that are now gone */
    store->is_migrated = false;
    /* Their ids are free again, and may go to another process's recordings. */
    if (store->depth == 1)
        store->begun_count = store->begun_before;
    const char *sql =
        is_savepoint(store, store->depth--) ? "ROLLBACK TO nested; RELEASE nested" : "ROLLBACK";
    if (!sqlite3_get_autocommit(store->db) &&
        sqlite3_exec(store->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
}

bool store_finish(struct store *store, bool ok, struct error *error)
{
    if (ok)
        return store_commit(store, error);
    store_rollback(store);
    return false;
}
