#include "store/ring.h"

#include <sys/stat.h>

#include "base/array.h"
#include "store/profile_samples.h"
#include "store/snapshot.h"

/* Trimming starts at nine tenths of the limit and goes down to three quarters, so that it is rare.
 * Each step drops the oldest part of the time that is left. */
enum { STEPS_PER_SPAN = 16, MAX_LOG_BYTES = 4 << 20 };

struct ring {
    struct store *store;
    int64_t recording_id;
    int64_t file_bytes, used_bytes; /* with and without free pages */
};

static bool measure(struct ring *ring, struct error *error)
{
    struct query_row size, pages, free_pages;
    if (!query_numbers(ring->store, "PRAGMA main.page_size", NULL, &size, error) ||
        !query_numbers(ring->store, "PRAGMA main.page_count", NULL, &pages, error) ||
        !query_numbers(ring->store, "PRAGMA main.freelist_count", NULL, &free_pages, error))
        return false;
    ring->file_bytes = pages.values[0] * size.values[0];
    ring->used_bytes = ring->file_bytes - free_pages.values[0] * size.values[0];
    return true;
}

#define ORDINARY_SNAPSHOTS "FROM snapshots WHERE recording_id = ?1 AND trigger IS NOT 'memory'"
#define SAMPLES "FROM allocation_samples WHERE recording_id = ?1"
/* Code without a load time came from a rundown, and stays. */
#define DEAD_CODE "FROM code_ranges WHERE recording_id = ?1 AND loaded_ns IS NOT NULL"

/* A run at a time: from the oldest ordinary snapshot up to the next that was taken for memory. */
static bool drop_snapshots(struct ring *ring, int64_t cutoff_ns, struct error *error)
{
    for (;;) {
        struct query_row run;
        if (!query_numbers(ring->store,
                           "WITH old AS (SELECT snapshot_id " ORDINARY_SNAPSHOTS
                           " AND time_ns <= ?2)"
                           " SELECT min(snapshot_id), max(snapshot_id) FROM old WHERE snapshot_id <"
                           " (SELECT coalesce(min(snapshot_id), 1 << 62) FROM snapshots"
                           "  WHERE recording_id = ?1 AND trigger = 'memory'"
                           "  AND snapshot_id > (SELECT min(snapshot_id) FROM old))",
                           NUMBERS(ring->recording_id, cutoff_ns), &run, error))
            return false;
        if (run.values[0] == QUERY_NULL)
            return true;
        if (!snapshot_delete_range(ring->store, ring->recording_id, run.values[0], run.values[1],
                                   error))
            return false;
    }
}

static bool count_dropped_samples(struct ring *ring, int64_t cutoff_ns, struct error *error)
{
    struct query_row row;
    if (!query_numbers(ring->store,
                       "SELECT total(count), total(bytes) " SAMPLES " AND time_ns <= ?2",
                       NUMBERS(ring->recording_id, cutoff_ns), &row, error))
        return false;
    struct profile_loss loss = {
        .cause = "ring", .time_ns = cutoff_ns, .count = row.values[0], .bytes = row.values[1]};
    return samples_add_loss(ring->store, ring->recording_id, &loss, error);
}

/* A sample is younger than the load of its code and older than the unload, so one cutoff for both
 * keeps the code of every sample that stays. */
static bool drop_until(struct ring *ring, int64_t cutoff_ns, struct error *error)
{
    static const char *const steps[] = {
        ("DELETE " SAMPLES " AND time_ns <= ?2"),
        ("DELETE FROM stacks WHERE recording_id = ?1"
         " AND stack_id NOT IN (SELECT stack_id " SAMPLES " AND time_ns > ?2)"
         " AND stack_id NOT IN (SELECT stack_id FROM live_samples)"),
        ("DELETE " DEAD_CODE " AND known_until_ns <= ?2"),
        ("DELETE FROM methods WHERE recording_id = ?1 AND ended_ns <= ?2"
         " AND NOT EXISTS (SELECT 1 FROM code_ranges r WHERE r.method_id = methods.method_id)"
         " AND method_id NOT IN (SELECT method_id FROM frames WHERE method_id IS NOT NULL)"),
    };
    if (!drop_snapshots(ring, cutoff_ns, error) || !count_dropped_samples(ring, cutoff_ns, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (!query_numbers(ring->store, steps[i], NUMBERS(ring->recording_id, cutoff_ns), NULL,
                           error))
            return false;
    }
    return measure(ring, error);
}

/* Goes down to `comfortable_bytes` while that spares the newest snapshot, and the code that samples
 * still in the agent may need; after that only as far as `limit_bytes`. */
static bool drop_oldest(struct ring *ring, int64_t comfortable_bytes, int64_t limit_bytes,
                        struct error *error)
{
    const struct query_numbers *recording = NUMBERS(ring->recording_id);
    struct query_row spared;
    if (!query_numbers(ring->store,
                       "SELECT min(t) FROM (SELECT max(time_ns) AS t " ORDINARY_SNAPSHOTS
                       " UNION ALL SELECT max(time_ns) " SAMPLES ")",
                       recording, &spared, error))
        return false;
    int64_t spared_ns = spared.values[0] == QUERY_NULL ? INT64_MAX : spared.values[0];
    while (ring->used_bytes > comfortable_bytes) {
        struct query_row span;
        if (!query_numbers(ring->store,
                           "SELECT min(t), max(t) FROM (SELECT time_ns AS t " ORDINARY_SNAPSHOTS
                           " UNION ALL SELECT time_ns " SAMPLES
                           " UNION ALL SELECT known_until_ns " DEAD_CODE ")",
                           recording, &span, error))
            return false;
        int64_t oldest_ns = span.values[0], newest_ns = span.values[1];
        bool is_spared = oldest_ns >= spared_ns;
        if (oldest_ns == QUERY_NULL || (is_spared && ring->used_bytes <= limit_bytes))
            break;
        int64_t cutoff_ns = oldest_ns + (newest_ns / STEPS_PER_SPAN - oldest_ns / STEPS_PER_SPAN);
        if (!is_spared && cutoff_ns >= spared_ns)
            cutoff_ns = spared_ns - 1;
        if (!drop_until(ring, cutoff_ns, error))
            return false;
    }
    return true;
}

static bool drop_memory_snapshots(struct ring *ring, int64_t limit_bytes, struct error *error)
{
    while (ring->used_bytes > limit_bytes) {
        struct query_row row;
        if (!query_numbers(ring->store,
                           "SELECT snapshot_id FROM snapshots WHERE recording_id = ?"
                           " ORDER BY snapshot_id LIMIT 1",
                           NUMBERS(ring->recording_id), &row, error))
            return false;
        if (!row.found)
            break;
        if (!snapshot_delete(ring->store, row.values[0], error) || !measure(ring, error))
            return false;
    }
    return true;
}

static bool trim(struct ring *ring, int64_t limit_bytes, struct error *error)
{
    struct store *store = ring->store;
    if (!store_begin(store, error))
        return false;
    if (drop_oldest(ring, limit_bytes / 4 * 3, limit_bytes, error) &&
        drop_memory_snapshots(ring, limit_bytes, error) &&
        store_execute(store, "DELETE FROM image_paths WHERE path NOT IN (SELECT path FROM images)",
                      error) &&
        store_execute(store, "PRAGMA main.incremental_vacuum", error) && measure(ring, error))
        return store_commit(store, error);
    store_rollback(store);
    return false;
}

/* New pages reach the file only when the write-ahead log is copied into it. Doing that here alone,
 * after trimming, keeps the file under its limit at every moment. */
static bool settle_log(struct store *store, int64_t limit_bytes, struct error *error)
{
    sqlite3 *db = store_db(store);
    sqlite3_wal_autocheckpoint(db, 0);
    const char *path = sqlite3_db_filename(db, "main");
    struct stat log;
    if (!path || !*path || !sqlite3_get_autocommit(db) || stat(sqlite3_filename_wal(path), &log) ||
        (log.st_size < limit_bytes / 10 && log.st_size < MAX_LOG_BYTES))
        return true;
    return store_execute(
        store, "PRAGMA main.journal_size_limit = 0; PRAGMA main.wal_checkpoint(PASSIVE)", error);
}

bool ring_trim(struct store *store, int64_t recording_id, int64_t limit_bytes, bool *fits,
               struct error *error)
{
    struct ring ring = {.store = store, .recording_id = recording_id};
    bool ok = measure(&ring, error) &&
              (ring.file_bytes <= limit_bytes / 10 * 9 || trim(&ring, limit_bytes, error));
    *fits = ring.file_bytes <= limit_bytes;
    return ok && settle_log(store, limit_bytes, error);
}
