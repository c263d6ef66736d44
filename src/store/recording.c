#include "store/recording.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "store/internal.h"

bool recording_begin(struct store *store, const struct recording *recording, int64_t *recording_id,
                     struct error *error)
{
    if (!array_reserve(&store->begun, &store->begun_capacity, store->begun_count + 1, error) ||
        !store_run(store,
                   "INSERT INTO recordings (pid, process_key, started_at, clock_origin_ns,"
                   " clock_frequency, started_unix_ns) VALUES (?1, ?2,"
                   " strftime('%Y-%m-%dT%H:%M:%fZ', ?4 / 1000000 / 1000.0, 'unixepoch'),"
                   " ?3, 1000000000, ?4)",
                   VALUES(sql_figure(recording->pid), sql_text(recording->process_key),
                          sql_figure(recording->clock_origin_ns),
                          sql_integer(recording->started_unix_ns)),
                   error))
        return false;
    *recording_id = store->begun[store->begun_count++] = sqlite3_last_insert_rowid(store->db);
    return true;
}

bool recording_end(struct store *store, int64_t recording_id, const char *ended_by,
                   struct error *error)
{
    return store_run(store, "UPDATE recordings SET ended_by = ?2 WHERE recording_id = ?1",
                     VALUES(sql_integer(recording_id), sql_text(ended_by)), error);
}

bool recording_discard(struct store *store, int64_t recording_id, struct error *error)
{
    census_forget(&store->census);
    return store_run(store, "DELETE FROM recordings WHERE recording_id = ?1",
                     VALUES(sql_integer(recording_id)), error);
}

bool recording_set_metadata(struct store *store, int64_t recording_id, const char *key,
                            const char *value, struct error *error)
{
    return store_run(
        store, "INSERT OR REPLACE INTO metadata (recording_id, key, value) VALUES (?1, ?2, ?3)",
        VALUES(sql_integer(recording_id), sql_text(key), sql_text(value)), error);
}

static bool copy_value(void *context, sqlite3_stmt *row, struct error *error)
{
    char **value = context;
    const char *text = row_text(row, 0);
    return !text || *value || (*value = strdup(text)) || error_no_memory(error);
}

bool recording_get_metadata(struct store *store, int64_t recording_id, const char *key,
                            char **value, struct error *error)
{
    *value = NULL;
    if (store_each(store, "SELECT value FROM metadata WHERE recording_id = ?1 AND key = ?2",
                   VALUES(sql_integer(recording_id), sql_text(key)), copy_value, value, error))
        return true;
    free(*value);
    *value = NULL;
    return false;
}

bool recording_add_checkpoint(struct store *store, int64_t recording_id, const char *name,
                              int64_t time_ns, struct error *error)
{
    return store_run(
        store, "INSERT INTO checkpoints (recording_id, name, time_ns) VALUES (?1, ?2, ?3)",
        VALUES(sql_integer(recording_id), sql_text(name), sql_integer(time_ns)), error);
}
