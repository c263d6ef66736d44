#include "store/log.h"

#include <errno.h>

#include "store/disk.h"
#include "store/internal.h"

/* SQLite does not wait by itself for the lock that a change of journal mode needs. */
static bool set_journal_mode(struct store *store, const char *sql, int patience_ms)
{
    int status, tries = 0;
    store->patience_ms = patience_ms;
    sqlite3_busy_handler(store->db, NULL, NULL);
    do
        status = sqlite3_exec(store->db, sql, NULL, NULL, NULL);
    while (status == SQLITE_BUSY && store_wait_for_lock(store, tries++));
    sqlite3_busy_handler(store->db, store_wait_for_lock, store);
    return status == SQLITE_OK;
}

bool log_start(struct store *store, struct error *error)
{
    store->is_log_due = false;
    if (!disk_can_map_index(store->path))
        return store_fail_for(store, ENOSPC, error);
    if (!set_journal_mode(store, "PRAGMA journal_mode = WAL", WRITER_PATIENCE_MS))
        return store_fail(store, error);
    /* The last reads the file, and so opens the log. */
    if (!store_execute(store,
                       "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4194304;"
                       "PRAGMA schema_version",
                       error))
        return false;
    disk_fill_index(store);
    return true;
}

bool log_end(struct store *store)
{
    return set_journal_mode(store, "PRAGMA journal_mode = DELETE", CLOSING_PATIENCE_MS);
}

static enum folding fold_log(struct store *store, int mode, struct error *error)
{
    int logged = 0, copied = 0;
    if (!disk_reserve(store, error))
        return FAILED;
    int status = sqlite3_wal_checkpoint_v2(store->db, "main", mode, &logged, &copied);
    if (status != SQLITE_OK && status != SQLITE_BUSY) {
        store_fail(store, error);
        return FAILED;
    }
    /* Both counts are -1 without a log, and while another process is copying it. */
    return copied == logged && (status == SQLITE_OK || logged >= 0) ? FOLDED : HELD_UP;
}

/* Other writers are in the way only for a moment. */
enum folding log_fold_patiently(struct store *store, struct error *error)
{
    enum folding folding = fold_log(store, SQLITE_CHECKPOINT_TRUNCATE, error);
    store->patience_ms = FOLDING_PATIENCE_MS;
    for (int tries = 0; folding == HELD_UP && store_wait_for_lock(store, tries); tries++)
        folding = fold_log(store, SQLITE_CHECKPOINT_PASSIVE, error);
    return folding;
}

void store_fold_log(struct store *store)
{
    fold_log(store, SQLITE_CHECKPOINT_PASSIVE, &(struct error){0});
}
